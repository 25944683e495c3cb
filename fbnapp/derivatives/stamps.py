"""Tell whether an input file is still the one that was read, without reading it where that can be avoided."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import Self

from isal.isal_zlib import crc32

_BLOCK_BYTES = 2**18
_GZIP_TAIL_BYTES = 2**16
_QUICK_TO_READ_BYTES = 2**23


class State(Enum):
    """What has become of a file."""

    SAME = auto()
    CHANGED = auto()
    GONE = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Stamp:
    """A file at one moment. Times are in nanoseconds. Format 1 has only the first two fields."""

    size: int
    modified: int
    touched: int | None = None
    """The system's ``ctime``, which no program can set back, as ``cp -p`` does with the time of modification."""
    checksum: int | None = None

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """Stamp a file without reading it."""
        try:
            status = path.stat()
        except OSError:
            return None  # reading it will say what is wrong
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def is_untouched(self, now: "Stamp | None") -> bool:
        """Whether the size and the times alone show that it is the same file."""
        return now is not None and (self.size, self.modified, self.touched) == (now.size, now.modified, now.touched)

    def with_checksum(self, path: Path) -> Self:
        """Add the checksum, unless the file has been touched since it was stamped."""
        with suppress(OSError):
            checksum = _checksum(path, self)
            if self.is_untouched(Stamp.of(path)):
                return replace(self, checksum=checksum)
        return self

    def is_slow_to_check(self, path: Path) -> bool:
        """Whether its checksum needs a large file to be read."""
        return self.size > _QUICK_TO_READ_BYTES and path.suffix != ".gz"


def state_of(path: Path, then: Stamp | None, *, quickly: bool = False) -> State:
    """Compare a file with its stamp. With ``quickly``, a file that is slow to check is not read."""
    now = Stamp.of(path)
    if now is None:
        return State.GONE if _is_gone(path) else State.UNKNOWN
    if then is None or then.size != now.size:
        return State.CHANGED
    if then.is_untouched(now):
        return State.SAME
    if then.checksum is None:
        return State.SAME if then.touched is None and then.modified == now.modified else State.UNKNOWN
    if quickly and now.is_slow_to_check(path):
        return State.UNKNOWN
    checksum = now.with_checksum(path).checksum
    if checksum is None:
        return State.UNKNOWN
    return State.SAME if checksum == then.checksum else State.CHANGED


def _is_gone(path: Path) -> bool:
    """A link whose content DataLad has dropped is not gone, and neither is a file in a private folder."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


@lru_cache(maxsize=256)
def _checksum(path: Path, stamp: Stamp) -> int:
    """The cache serves an image's other atlases."""
    checksum = 0
    with path.open("rb") as file:
        if path.suffix == ".gz" and stamp.size > _GZIP_TAIL_BYTES:
            file.seek(-_GZIP_TAIL_BYTES, os.SEEK_END)  # gzip ends with a checksum of all its content
        while block := file.read(_BLOCK_BYTES):
            checksum = crc32(block, checksum)
    return checksum


@dataclass(frozen=True)
class Origin:
    """Which folder a dataset is. Its path cannot tell, since containers mount every study in the same place."""

    folder: int
    """Its inode number, which the system may give to a new folder once this one is deleted."""
    landmark: str | None
    """The inode number and ``ctime`` of its description or table, which no other file has."""

    @classmethod
    def of(cls, root: Path) -> Self:
        """Look at a dataset's folder."""
        for name in ("dataset_description.json", "participants.tsv"):
            with suppress(OSError):
                status = (root / name).lstat()
                return cls(root.stat().st_ino, f"{status.st_ino}:{status.st_ctime_ns}")
        return cls(root.stat().st_ino, None)
