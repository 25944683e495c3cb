"""Update a folder that fbnapp shares with its user: whole or not at all, and at no cost to the user's files.

A hidden manifest lists what fbnapp wrote there, with digests. Nothing else, and nothing that has
changed since, is ever removed unasked. New files are made in a draft beside the folder. Once the draft
is marked as whole they are moved in, and the next job finishes a move that was cut off.
"""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from fbnapp.derivatives.storage import digest, write_json, writing
from fbnapp.inputs.files import read_json, reading

logger = logging.getLogger(__name__)
Digests = dict[str, str | None]
"""By path within the folder. ``None`` matches no file."""

MANIFEST = ".written.json"
_MOVE = ".move.json"
_FOR_EDITING = ("methods.", "figures/")
"""An author's version of these stays in its place, and the new one is put beside it."""


def file_digest(path: Path) -> str | None:
    """Return the digest of a plain file, or ``None`` for a link, a folder or nothing."""
    if path.is_symlink() or not path.is_file():
        return None
    with reading(path):
        return digest(path.read_bytes())


def read_manifest(folder: Path) -> Digests | None:
    """Return what fbnapp wrote in a folder, if it has a manifest."""
    return read_json(folder / MANIFEST) if (folder / MANIFEST).exists() else None


@contextmanager
def updating(folder: Path, written: Digests, outdated: set[str], overwrite: bool) -> Iterator[Path]:
    """Yield an empty draft, whose files go into the folder if the block ends well. The caller holds the lock.

    ``written`` is what fbnapp has written there before, and the ``outdated`` among it go. Those that
    were edited since go only with ``overwrite``.
    """
    finish_update(folder)
    draft = _draft_of(folder)
    try:
        with writing(folder):
            draft.mkdir(parents=True)
        yield draft
        removable = {name: file_digest(folder / name) if overwrite else written[name] for name in outdated}
        for name in _files_in(draft):
            if name.startswith(_FOR_EDITING) and _is_in_the_way(folder, name, removable, draft):
                beside = (draft / name).rename(_marked(draft / name, "new"))
                logger.warning("%s was changed, so it is kept. The new one is %s", folder / name, beside.name)
        new = {name: file_digest(draft / name) for name in _files_in(draft)}
        manifest = {name: written[name] for name in written.keys() - outdated} | new
        write_json(draft / _MOVE, {"removable": removable, "new": sorted(new), "manifest": manifest})
        finish_update(folder)
    except BaseException:
        finish_update(folder)
        raise


def finish_update(folder: Path) -> None:
    """Move a whole draft into its folder, and discard an unfinished one. Any step may be cut off and done again."""
    draft = _draft_of(folder)
    if is_being_updated(folder):
        move = read_json(draft / _MOVE)
        with writing(folder):
            for name in move["new"]:
                if (draft / name).exists():
                    _move_in(folder, name, move["removable"], draft)
            for name, known in move["removable"].items():
                if name not in move["new"] and _is_unchanged(folder, name, known):
                    (folder / name).unlink()
        write_json(folder / MANIFEST, move["manifest"])
        (draft / _MOVE).unlink()
    shutil.rmtree(draft, ignore_errors=True)


def is_being_updated(folder: Path) -> bool:
    """Whether a whole draft waits to be moved in."""
    return (_draft_of(folder) / _MOVE).exists()


def _draft_of(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.draft")


def _is_unchanged(folder: Path, name: str, known: str | None) -> bool:
    inside = not Path(name).is_absolute() and ".." not in Path(name).parts
    return inside and known is not None and file_digest(folder / name) == known


def _is_in_the_way(folder: Path, name: str, removable: Digests, draft: Path) -> bool:
    """Whether something would be lost if the draft's file took this name."""
    if not os.path.lexists(folder / name) or _is_unchanged(folder, name, removable.get(name)):
        return False
    return file_digest(folder / name) != file_digest(draft / name)


def _move_in(folder: Path, name: str, removable: Digests, draft: Path) -> None:
    target = folder / name
    if _is_in_the_way(folder, name, removable, draft):
        names = (_marked(target, f"edited{number if number > 1 else ''}") for number in count(1))
        aside = target.rename(next(path for path in names if not os.path.lexists(path)))
        logger.warning("%s was changed, so it is kept as %s", target, aside.name)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(draft / name, target)  # a rename, unless the user has linked the folder to another disk


def _files_in(draft: Path) -> list[str]:
    return sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())


def _marked(path: Path, mark: str) -> Path:
    return path.with_name(f"{path.stem}.{mark}{path.suffix}")
