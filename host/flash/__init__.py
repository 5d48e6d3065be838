"""Puts MicroPython, the firmware and a key on a board, and adds it to the site."""
