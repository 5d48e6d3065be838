"""The real firmware in the real MicroPython interpreter, on a pretend board with a pretend radio."""
