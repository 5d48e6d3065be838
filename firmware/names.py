"""Looks a host's name up on a thread of its own, as a failed look-up blocks for five seconds or more."""

import _thread
import socket


class Name:
    def __init__(self, host, port):
        self.address = None  # the last one found
        self.failed = False
        self._place = (host, port)
        self._looking = False

    def look_up(self):
        if not self._looking:
            self._looking = True
            try:
                _thread.start_new_thread(self._resolve, ())
            except Exception:
                self._looking = False
                raise

    def _resolve(self):
        try:
            self.address = socket.getaddrinfo(self._place[0], self._place[1], socket.AF_INET)[0][-1]
            self.failed = False
        except (OSError, IndexError):
            self.failed = True
        finally:
            self._looking = False
