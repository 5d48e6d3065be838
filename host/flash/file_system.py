"""A board's files as a LittleFS image."""

from collections.abc import Mapping

from littlefs import LittleFS

from host.flash.images import FILE_SYSTEM

_BLOCK_BYTES = 4096
_WRITTEN_BLOCKS = 64


def file_system_image(files: Mapping[str, bytes], flash_bytes: int) -> bytes:
    """The start of a file system that fills the flash. What lies after it need not be erased."""
    littlefs = LittleFS(
        block_size=_BLOCK_BYTES,
        block_count=_WRITTEN_BLOCKS,
        read_size=32,
        prog_size=32,
        lookahead_size=32,
        name_max=255,
    )
    for name, content in files.items():
        with littlefs.open(name, "wb") as file:
            file.write(content)
    # MicroPython mounts only the exact block count. Growing last keeps every file in the first blocks.
    littlefs.fs_grow((flash_bytes - FILE_SYSTEM) // _BLOCK_BYTES)
    littlefs.unmount()
    return bytes(littlefs.context.buffer[: _WRITTEN_BLOCKS * _BLOCK_BYTES])
