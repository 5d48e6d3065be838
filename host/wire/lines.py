"""Messages as lines of text on a serial port, among boot noise and tracebacks."""

import base64
import binascii

from host.wire.messages import MAX_MESSAGE_BYTES

PREFIX = b"@SL:"
_LONGEST_LINE = 2 * MAX_MESSAGE_BYTES


class LineReader:
    """Takes a stream in any pieces. A damaged line comes out as bytes that fail authentication, to be counted there."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, piece: bytes) -> list[bytes]:
        *lines, unfinished = (self._unfinished + piece).split(b"\n")
        self._unfinished = unfinished[-_LONGEST_LINE:]
        # A line that was cut runs straight into the next one's prefix.
        return [_decode(text) for line in lines for text in line.split(PREFIX)[1:]]


def _decode(text: bytes) -> bytes:
    try:
        return base64.b64decode(text.strip(), validate=True)
    except binascii.Error:
        return b""
