"""Write files so that a killed job, or one running beside it, never leaves half of one."""

import hashlib
import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from filelock import FileLock

from fbnapp.errors import InputError

PARTIAL = ".partial"
_DIGEST_LENGTH = 32


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or an unwritable folder into an error that names the place."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot write here ({error.strerror}). Free some space, or choose another folder."
        ) from error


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


@contextmanager
def locked(output_dir: Path, name: str) -> Iterator[None]:
    """Keep other jobs from changing one part of the outputs. The system releases the lock if this job dies."""
    lock = FileLock(output_dir / ".locks" / name)
    with writing(output_dir):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
