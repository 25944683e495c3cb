"""Notice that a user has edited a report, a figure or a citation, before it is made again."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fbnapp.derivatives.folders import MANIFEST, Digests, file_digest, read_manifest
from fbnapp.derivatives.storage import set_aside, write_json
from fbnapp.errors import InputError

_SECONDS_TO_WRITE_A_REPORT = 60


def note_as_written(folder: Path, paths: Iterable[Path]) -> None:
    """Put the digests of files that were written together into a folder's manifest."""
    write_json(folder / MANIFEST, {path.name: file_digest(path) for path in paths})


def set_aside_edits(output_dir: Path, folder: Path, paths: Iterable[Path]) -> None:
    """Save those of the files that are not as the folder's manifest has them. The caller holds their lock."""
    present = [path for path in paths if path.is_file()]
    if (folder / MANIFEST).exists():
        written: Digests = {}
        with suppress(InputError):  # if it is damaged, any of them may have been edited
            written = read_manifest(folder) or {}
        edited = [path for path in present if file_digest(path) != written.get(path.name)]
    else:  # format 1 has no manifest, but an edit comes later than the files that were written along with it
        times = {path: path.stat().st_mtime for path in present}
        edited = [path for path in present if times[path] > min(times.values()) + _SECONDS_TO_WRITE_A_REPORT]
    for path in edited:
        set_aside(output_dir, path)
