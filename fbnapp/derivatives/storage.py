"""Write files so that a killed job, or one running beside it, never leaves half of one."""

import errno
import fcntl
import hashlib
import io
import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from filelock import FileLock, SoftFileLock, Timeout

from fbnapp.errors import InputError

logger = logging.getLogger(__name__)
PARTIAL = ".partial"
_DIGEST_LENGTH = 32
_SECONDS_TO_WAIT_WITHOUT_FLOCK = 30
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_REMEDIES = {
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Delete some of your files or ask for a larger quota",
    errno.EACCES: "Get permission to write there",
    errno.EPERM: "Get permission to write there",
    errno.EROFS: "Mount it so that it can be written",
    errno.ENOTDIR: "Move the file that stands where a folder is needed",
    errno.EEXIST: "Move the file or link that stands where a folder is needed",
    errno.EISDIR: "Move the folder that has this file's name",
    errno.ENOENT: "Check that its folder is there and that no link on the way is broken",
    errno.ELOOP: "Mend the links on the way, which form a loop",
    errno.ENAMETOOLONG: "Use shorter names",
    errno.EFBIG: "Raise the limit on a file's size (ulimit -f)",
}


def write_problem(path: Path, error: OSError, place: str = "folder") -> str:
    """Say why something could not be written, and what helps against that cause."""
    remedy = _REMEDIES.get(error.errno or 0, "Try again")
    return f"{path}: cannot write here ({error.strerror or error}). {remedy}, or choose another {place}."


@contextmanager
def writing(path: Path, place: str = "folder") -> Iterator[None]:
    """Turn a full disk or an unwritable folder into an error that names the place."""
    try:
        yield
    except OSError as error:
        raise InputError(write_problem(path, error, place)) from error


def digest(content: bytes) -> str:
    """Return a short text that changes whenever the content does."""
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def partial_path(path: Path) -> Path:
    """Return a hidden name, unique to this writer, under which to build something."""
    return path.with_name(f".{uuid4().hex[:12]}{PARTIAL}")


def write(path: Path, content: str | bytes) -> None:
    """Create or replace a file in one step."""
    partial = partial_path(path)
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(content.encode() if isinstance(content, str) else content)
            os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


def write_json(path: Path, content: Any) -> None:
    """Write JSON, with paths as text."""
    write(path, json.dumps(content, indent=2, default=str, allow_nan=False) + "\n")


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write an ``.npz`` archive, which holds no pickle."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    write(path, buffer.getvalue())


def set_aside(output_dir: Path, path: Path) -> None:
    """Move a file that someone may have edited to where nothing replaces it."""
    with writing(path):
        kept = output_dir / "logs" / "replaced" / f"{path.name}.{digest(path.read_bytes())[:8]}"
        write(kept, path.read_bytes())
        path.unlink()
    logger.warning("%s is out of date or has been changed, so it is made again. The old one is now %s", path.name, kept)


@contextmanager
def locked(output_dir: Path, name: str) -> Iterator[None]:
    """Keep other jobs from changing one part of the outputs."""
    folder = output_dir / ".locks"
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        # The system releases a flock when its job dies. Without one, the lock is a file that a killed job leaves.
        if _has_flock(folder / f"{name}.probe"):
            lock: FileLock | SoftFileLock = FileLock(folder / name)
        else:
            lock = SoftFileLock(folder / f"{name}.held", timeout=_SECONDS_TO_WAIT_WITHOUT_FLOCK)
        _acquire(lock)
    try:
        yield
    finally:
        lock.release()


def _has_flock(path: Path) -> bool:
    with path.open("a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return error.errno not in _NO_FLOCK
    return True


def _acquire(lock: FileLock | SoftFileLock) -> None:
    with suppress(Timeout):
        lock.acquire(blocking=False)
        return
    logger.info("Waiting for another job to release the lock %s", lock.lock_file)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(
            f"{lock.lock_file}: another job holds this lock, or was killed and left it, as happens on a file system "
            "without flock. Try again when that job has ended. If none is running, delete this file."
        ) from error
