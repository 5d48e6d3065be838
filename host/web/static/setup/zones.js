// Drawing zones, and saying who may enter them.

import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { contains, drawZones } from "../map/ground.js";
import { ACCENT } from "../map/pen.js";
import { touched } from "../map/tags.js";
import {
  added,
  altered,
  byName,
  called,
  currentFloor,
  freshId,
  nameOf,
  removed,
  save,
  shared,
  zonesOn,
} from "../site.js";
import { button, empty, input, list, notice, primary, quiet, row, small, tick } from "../widgets.js";

export function zonesStep(page) {
  let corners = null; // of the zone being drawn
  let reshaped = null; // a zone as it would be if its corner were dropped now

  const outline = () => (corners.length === 2 ? rectangle(...corners) : corners);
  const finish = page.does(() => {
    const zone = { name: "", floor: currentFloor().id, polygon: outline(), restricted: false, allowed: [] };
    const submit = async (form) => {
      await save(added("zones", { ...zone, id: freshId("zones", form.get("name")), ...valuesIn(form) }));
      corners = null;
    };
    return ask({ title: "New zone", fields: fieldsOf(zone), submit });
  });
  const edit = page.does((zone) =>
    ask({
      title: `Zone ${called(zone)}`,
      fields: fieldsOf(zone),
      submit: (form) => save(altered("zones", zone, valuesIn(form))),
      remove: {
        label: `Remove ${called(zone)}`,
        warning: "Visits to it stay in the history.",
        run: () => save(removed("zones", zone)),
      },
    }),
  );

  function grab(point) {
    const handles = zonesOn(currentFloor()).flatMap((zone) => zone.polygon.map((corner) => ({ zone, corner })));
    const { zone, corner } = touched(page.map, point, handles, (handle) => handle.corner) ?? {};
    const polygonWith = (to) => zone.polygon.map((other) => (other === corner ? to : other));
    const drop = (to) => save(altered("zones", zone, { polygon: polygonWith(to) })).finally(() => (reshaped = null));
    return zone && { move: (to) => (reshaped = { ...zone, polygon: polygonWith(to) }), drop: page.does(drop) };
  }

  function drawing() {
    const closes = (point) => corners.length > 2 && touched(page.map, point, [corners[0]], (corner) => corner);
    const still = (pen) => {
      drawZones(pen);
      pen.line(outline(), { closed: true, fill: `${ACCENT}30`, stroke: ACCENT, width: 2 });
      for (const corner of corners) pen.dot(corner, 5, ACCENT);
    };
    const panel = [
      notice("info", "Tap two opposite corners for a rectangle, or each corner in turn for any other shape."),
      row(
        primary("Finish zone", finish, { disabled: corners.length < 2 }),
        button(
          "Undo corner",
          page.does(() => corners.pop()),
          { disabled: !corners.length },
        ),
        button(
          "Cancel",
          page.does(() => (corners = null)),
        ),
      ),
    ];
    const tap = page.does((point) => (closes(point) ? finish() : corners.push(point)));
    return { panel, busy: true, scene: { still, tap, aiming: true, floorIsFixed: true } };
  }

  return () => {
    if (corners) return drawing();
    const zones = zonesOn(currentFloor());
    const draw = primary(
      "Draw a zone",
      page.does(() => (corners = [])),
    );
    const item = (zone) => ({
      key: zone.id,
      name: called(zone),
      detail: rule(zone),
      end: icon("more"),
      onclick: () => edit(zone),
    });
    const panel = zones.length
      ? [row(draw), quiet("Drag a corner to reshape a zone."), list("Zones", [...zones].sort(byName), item)]
      : empty(
          "setup",
          "No zones on this floor",
          "A zone names a room or an area, counts who is in it, and can raise an alert.",
          draw,
        );
    const still = (pen) => {
      const shown = zones.map((zone) => (zone.id === reshaped?.id ? reshaped : zone));
      drawZones(pen, { zones: shown });
      for (const corner of shown.flatMap((zone) => zone.polygon)) pen.dot(corner, 3, ACCENT);
    };
    const tap = (point) => {
      const zone = zones.filter((one) => contains(one.polygon, point)).at(-1);
      if (zone) edit(zone);
    };
    return { panel, scene: { still, tap, grab } };
  };
}

const rectangle = ([x1, y1], [x2, y2]) => [
  [x1, y1],
  [x2, y1],
  [x2, y2],
  [x1, y2],
];
const valuesIn = (form) => ({
  name: form.get("name"),
  restricted: form.has("restricted"),
  allowed: form.getAll("allowed"),
});

function rule({ restricted, allowed }) {
  if (!restricted) return null;
  return allowed.length ? `Only ${allowed.map((id) => nameOf("tags", id)).join(", ")}` : "No tag may enter";
}

function fieldsOf(zone) {
  const tags = [...shared.site.tags].sort(byName);
  const groups = [...new Set(tags.flatMap((tag) => tag.groups))].sort();
  const choices = new Map([
    ...groups.map((group) => [group, `Group: ${group}`]),
    ...tags.map((tag) => [tag.id, called(tag)]),
  ]);
  for (const id of zone.allowed) if (!choices.has(id)) choices.set(id, id);
  const ticks = [...choices].map(([value, label]) =>
    tick(label, { name: "allowed", value, checked: zone.allowed.includes(value) }),
  );
  const none = small("Enrol tags and give them groups, then choose them here.");
  const allowed = h(
    "fieldset",
    { class: "stack", hidden: !zone.restricted },
    h("legend", {}, "Allowed in"),
    ticks.length ? ticks : none,
  );
  const onchange = (event) => (allowed.hidden = !event.target.checked);
  return [
    input("Name", { name: "name", value: zone.name, required: !zone.id, placeholder: zone.id }),
    tick("Restricted: raise an alert when a tag enters", { name: "restricted", checked: zone.restricted, onchange }),
    allowed,
  ];
}
