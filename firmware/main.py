"""Runs at every start. Whatever goes wrong ends in a restart, except a person's Ctrl-C."""

import gc
import json
import sys
import time

import machine

watchdog = machine.WDT(timeout=30_000)
try:
    # Compiling leaves the heap in pieces, unless garbage is collected often. The largest file and its table go first.
    gc.threshold(1024)
    from beacons import Beacons

    with open("settings.json") as file:
        settings = json.load(file)
    beacons = Beacons(bytes.fromhex(settings.pop("macs")), bytes.fromhex(settings.pop("uuids")))

    from receiver import Receiver

    receiver = Receiver(settings, beacons)
    gc.threshold(-1)
    while True:
        watchdog.feed()
        time.sleep_ms(receiver.step())
except KeyboardInterrupt:
    # A watchdog cannot be stopped, only given longer.
    machine.WDT(timeout=600_000)
except Exception as error:
    sys.print_exception(error)
    time.sleep_ms(5000)
    machine.reset()
