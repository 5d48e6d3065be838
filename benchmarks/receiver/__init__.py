"""The firmware in MicroPython, on a pretend board."""
