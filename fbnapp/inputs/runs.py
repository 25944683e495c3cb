"""A run as it was found on disk, and the folder listings that it is found in."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from fbnapp.inputs.entities import ACQUISITION, Entities, applies_to, only, parse, same_label
from fbnapp.inputs.files import read_json

Item = TypeVar("Item")


@dataclass(frozen=True)
class Run:
    """One image or table, with the files that belong to it."""

    source: Path
    entities: Entities
    atlas: str | None = None
    """The atlas of a table. An image has none."""
    companions: dict[str, Path] = field(default_factory=dict)
    sidecars: tuple[Path, ...] = ()
    """From the most general to the most specific."""
    tr: float | None = None
    """What ``--tr`` says of this run."""
    problem: str | None = None
    """Why it cannot be used, if that is plain before reading it."""
    named_denoising: tuple[str, ...] = ()
    """What the names of a table and its folders say of how it was denoised."""

    @property
    def subject(self) -> str:
        """The participant's label."""
        return self.entities["subject"]

    def files(self) -> list[Path]:
        """Return every file that the results depend on."""
        return [self.source, *self.companions.values(), *self.sidecars]

    def metadata(self) -> dict[str, Any]:
        """Merge the sidecars."""
        return {key: value for sidecar in self.sidecars for key, value in read_json(sidecar).items()}


class Folder:
    """The files of one folder with their entities. A job lists only its own, however large the dataset."""

    def __init__(self, path: Path, parent: "Folder | None" = None) -> None:
        self.path = path
        self.parent = parent

    @cached_property
    def _names(self) -> list[str]:
        return sorted(name for name in os.listdir(self.path) if name[0] != ".") if self.path.is_dir() else []

    @cached_property
    def files(self) -> dict[Path, Entities]:
        """The tables, images and sidecars."""
        kinds = (".tsv", ".1D", ".json", ".nii", ".nii.gz")
        return {self.path / name: parse(name) for name in self._names if name.endswith(kinds)}

    def subfolders(self, prefix: str) -> list["Folder"]:
        """Return the folders in it whose names start with the prefix."""
        paths = (self.path / name for name in self._names if name.startswith(prefix))
        return [Folder(path, self) for path in paths if path.is_dir()]

    def functional(self, subject: str) -> Iterator["Folder"]:
        """Yield a participant's ``func`` folders, given the dataset's root."""
        for person in self.folders_of(subject):
            for session in [person, *person.subfolders("ses-")]:
                func = Folder(session.path / "func", session)
                yield from (func, *func.subfolders("task-"))  # HALFpipe gives each task a folder

    def folders_of(self, subject: str) -> list["Folder"]:
        """Return a participant's folder or, as C-PAC once wrote them, one for each session."""
        person = Folder(self.path / f"sub-{subject}", self)
        by_session = [] if person.path.is_dir() else self.subfolders(f"sub-{subject}_ses-")
        return by_session or [person]

    def sidecars(self, entities: Entities) -> tuple[Path, ...]:
        """Return the JSON files here and above that apply to a file, by the inheritance principle."""
        here = [p for p, found in self.files.items() if p.suffix == ".json" and applies_to(found, entities)]
        here = [path for path in here if "suffix" in self.files[path] or path.stem == entities.get("suffix")]
        here.sort(key=lambda path: (len(self.files[path]), _exact_matches(self.files[path], entities)))
        return (*(self.parent.sidecars(entities) if self.parent else ()), *here)

    def companion(self, entities: Entities, shared: Iterable[str], wanted: Callable[[Entities], bool]) -> Path | None:
        """Return the wanted file that has the same values of the shared entities, and the most others in common."""
        found = [
            path
            for path, other in self.files.items()
            if wanted(other) and all(same_label(name, other.get(name), entities.get(name)) for name in shared)
        ]
        return max(found, key=lambda path: _exact_matches(self.files[path], entities), default=None)


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """Gather items that share a key, in the order in which they came."""
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def by_acquisition(run: Run) -> Hashable:
    """Key under which the versions of one acquisition fall together."""
    return run.atlas, *only(run.entities, ACQUISITION).items()


def _exact_matches(first: Entities, second: Entities) -> int:
    return len(first.items() & second.items())
