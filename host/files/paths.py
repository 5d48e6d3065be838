"""What a path says of its file."""

from pathlib import Path, PurePosixPath, PureWindowsPath


def leaves_its_folder(name: str) -> bool:
    """On any system, as a site moves between them."""
    return any(path.anchor or ".." in path.parts for path in (PurePosixPath(name), PureWindowsPath(name)))


def version_of(path: Path) -> tuple[int, ...] | None:
    """Differs once the file has been written or replaced. None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
