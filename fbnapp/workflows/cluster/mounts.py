"""What a container must see of the host. Each place keeps its path, so that messages name files that the user knows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fbnapp.config import Settings
from fbnapp.inputs import templateflow
from fbnapp.inputs.atlases import known_name
from fbnapp.inputs.dataset import enclosing_dataset
from fbnapp.inputs.label_files import FOLDERS_TO_INHERIT_FROM, LABEL_FILE_SUFFIXES
from fbnapp.inputs.participants import find_table

_SIDECARS = (".json", *LABEL_FILE_SUFFIXES)


@dataclass(frozen=True)
class Mount:
    """A file or folder, and whether the job may write to it."""

    path: Path
    writable: bool

    def __str__(self) -> str:
        """Spell it for ``--mount``, which reads CSV. ``--bind`` would split a path at its commas and colons."""
        fields = ["type=bind", _csv_field(f"src={self.path.resolve()}"), _csv_field(f"dst={self.path}")]
        return ",".join(fields if self.writable else [*fields, "ro"])


def mounts_for(settings: Settings, extra: Sequence[Path]) -> list[Mount]:
    """Return the fewest mounts that show everything, outer ones first so that they hide no inner one."""
    written = [path for path in (settings.output_dir, settings.execution.work_dir) if path]
    wanted = {place: False for path in (*_paths_read(settings), *extra) if path.exists() for place in _spellings(path)}
    wanted |= {place: True for path in written for place in _spellings(path)}
    mounts: list[Mount] = []
    for path, writable in sorted(wanted.items()):
        outer = next((mount for mount in reversed(mounts) if path.is_relative_to(mount.path)), None)
        # BIDS_DIR stays read-only even inside a writable folder.
        if not outer or (outer.writable != writable and (writable or path == settings.bids_dir.resolve())):
            mounts.append(Mount(path, writable))
    return mounts


def full_path(path: Path) -> Path:
    """Make a path absolute, without ``..``: the folder that it climbs out of may not be in the container."""
    return path.resolve() if ".." in path.parts else path.absolute()


def atlas_path(spec: str) -> Path | None:
    """Return the file or folder that a value of ``--atlases`` names, unless it is a name."""
    return full_path(Path(spec)) if not known_name(spec) and Path(spec).exists() else None


def _paths_read(settings: Settings) -> Iterator[Path]:
    named = (settings.selection.bids_filter_file, settings.evaluation.apply_model, settings.execution.use_plugin)
    yield from filter(None, (settings.bids_dir, enclosing_dataset(settings.bids_dir), *named))
    labels, tr = settings.labels, settings.signals.tr
    for column in [labels.label_column, tr] if isinstance(tr, str) else [labels.label_column]:
        table = labels.participants_file
        for path in [full_path(table)] if table else find_table(settings.bids_dir, labels.id_column, column):
            yield from _with_sidecars(path)
    for spec in settings.selection.atlases:
        if templateflow.atlas_name(spec):
            yield templateflow.home()
        elif atlas := atlas_path(spec):
            yield from [atlas] if atlas.is_dir() else _with_sidecars(atlas)
            for folder in atlas.parents[:FOLDERS_TO_INHERIT_FROM]:
                yield from folder.glob("*seg.tsv")


def _with_sidecars(path: Path) -> list[Path]:
    """Take the file's folder too, unless it is one like /opt or /tmp, which would cover the container's own."""
    if len(path.parent.parts) > 2:
        return [path, path.parent]
    return [path, *(other for other in path.parent.iterdir() if other.suffix.lower() in _SIDECARS)]


def _spellings(path: Path) -> set[Path]:
    """Name a place as the job is given it, and where its links lead."""
    return {full_path(path), path.resolve()}


def _csv_field(text: str) -> str:
    needs_quotes = any(mark in text for mark in ',"\r\n')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text
