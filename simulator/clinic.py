"""The demo's clinic: the default building with named rooms, and the staff and equipment that move through it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from simulator.building import Building
from simulator.people import Journey, wander
from simulator.site_folder import room_polygon, write_site

CLINIC = Building()

_JOURNEY_S = 3600
_UNDER_WAY_S = 300  # or everyone would set off at once
_ROOMS = {  # bay, row
    "Reception": (1, 0),
    "Waiting": (0, 0),
    "Triage": (1, 1),
    "Exam 1": (3, 0),
    "Exam 2": (4, 0),
    "X-ray": (5, 0),
    "Office": (0, 1),
    "Imaging": (3, 1),
    "Therapy": (1, 2),
    "Kitchen": (1, 3),
    "Ward D": (4, 2),
    "Ward E": (5, 2),
    "Lab": (4, 1),
    "Pharmacy": (5, 1),
    "Staff room": (0, 2),
    "Store": (0, 3),
    "Station": (3, 2),
    "Ward A": (3, 3),
    "Ward B": (4, 3),
    "Ward C": (5, 3),
}
_STAFF_ONLY = ("Pharmacy",)
_KINDS = {  # how many, their group, and how long they stay in a room
    "Nurse": (3, "staff", (5, 40)),
    "Doctor": (2, "staff", (20, 80)),
    "Wheelchair": (2, "equipment", (40, 180)),
    "Visitor": (2, "visitors", (15, 70)),
}


def write_clinic(site_dir: Path) -> dict[str, Journey]:
    """Write its site folder, and return each tag's journey."""
    rng, tags, journeys = np.random.default_rng(CLINIC.seed), [], dict[str, Journey]()
    for kind, (count, group, stay_s) in _KINDS.items():
        for number in range(1, count + 1):
            tag = f"0201{len(journeys):08x}"
            tags.append({"id": tag, "name": f"{kind} {number}", "groups": [group]})
            journey = wander(CLINIC, _JOURNEY_S, rng, stay_s=stay_s)
            journeys[tag] = replace(journey, time=journey.time - _UNDER_WAY_S)
    zones = [
        {"id": name.lower().replace(" ", "-"), "name": name, "polygon": room_polygon(*room)}
        | ({"restricted": True, "allowed": ["staff"]} if name in _STAFF_ONLY else {})
        for name, room in _ROOMS.items()
    ]
    write_site(CLINIC, site_dir, tags=tags, zones=zones, gateway={"trust_clock": True})
    return journeys
