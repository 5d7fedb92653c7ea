"""Writing a file so that only its contents change, and a failure leaves the old ones."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import sys
import uuid
from contextlib import suppress
from pathlib import Path

# Names for a file that is already open, whose holder would not see a replacement.
_DESCRIPTORS = ("/dev/fd/", "/dev/stdout", "/dev/stderr", "/proc/")
# A read-only folder, an owner that we may not give a file to, or a file that is a mount point.
_IRREPLACEABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EINVAL, errno.ENOTSUP, errno.EBUSY)


def write(path: str | os.PathLike[str], contents: bytes) -> None:
    """Write wherever ``open(path, "wb")`` would. An error names `path`."""
    try:
        _write(Path(path), contents)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), os.fspath(path)) from error


def _write(path: Path, contents: bytes) -> None:
    try:
        old = path.stat()
    except FileNotFoundError:
        _replace(path, contents, None)
        return
    if not stat.S_ISREG(old.st_mode) or os.path.abspath(path).startswith(_DESCRIPTORS):
        path.write_bytes(contents)
        return
    os.close(os.open(path, os.O_WRONLY))  # a rename would not ask for the file's permission
    if old.st_nlink == 1:
        try:
            _replace(path, contents, old)
            return
        except OSError as error:
            if error.errno not in _IRREPLACEABLE:
                raise
    _overwrite(path, contents)


def _replace(path: Path, contents: bytes, old: os.stat_result | None) -> None:
    """Rename a finished draft over the file, with the old one's owner and permissions."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    mode = 0o666 if old is None else 0o600
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old is not None:
                if sys.platform != "win32":
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                shutil.copystat(target, draft)  # before the write, which sets the time anew
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _overwrite(path: Path, contents: bytes) -> None:
    """Write in place, and put the old contents back after a failure."""

    def put(data: bytes) -> None:
        # The file keeps its space until the data are safe, so a full disk cannot stop the undoing.
        with open(
            path, "wb", opener=lambda name, flags: os.open(name, flags & ~os.O_TRUNC)
        ) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            file.truncate()

    before = path.read_bytes() if os.access(path, os.R_OK) else None
    try:
        put(contents)
    except BaseException:
        if before is not None:
            with suppress(OSError):
                put(before)
        raise
