"""A scan's record: what its results were made from. It is written last, so it also marks them as finished."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from fbnapp.config import Networks, Signals, stage_from
from fbnapp.derivatives.layout import record_paths
from fbnapp.errors import InputError
from fbnapp.inputs.entities import Entities
from fbnapp.inputs.files import read_json, reading
from fbnapp.options import as_typed, flag

FORMAT_VERSION = 1
METHOD_VERSION = 1
"""Raise this when a change to the code changes a stored number."""

PER_PARTICIPANT = ("tr", "table_layout")
"""Settings that describe the input, and so may differ between participants."""


@dataclass(frozen=True)
class RunRecord:
    """What became of one run."""

    source: str
    entities: Entities
    status: Literal["done", "excluded", "failed"]
    reason: str | None = None
    tr: float | None = None
    frames: int = 0
    censored_frames: int = 0
    dummy_frames: int = 0
    degrees_of_freedom: int | None = None
    mean_fd: float | None = None
    missing_regions: list[str] = field(default_factory=list)
    denoising: str | None = None
    """What fbnapp or, for tables, the pipeline before it did. ``None`` if that is unknown."""
    numbered_regions: bool = False
    """Whether its table gave each region the atlas's number, so that an absent number is a missing region."""


@dataclass(frozen=True)
class Provenance:
    """Everything besides its inputs that a scan's results depend on."""

    atlas: str
    atlas_fingerprint: str | None
    from_images: bool
    signals: Signals
    networks: Networks
    method_version: int = METHOD_VERSION
    pipeline: str | None = None
    """The program that made the input, if that is known."""

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        """Rebuild it from what ``asdict`` gave."""
        stages = {
            "signals": stage_from(Signals, content["signals"]),
            "networks": stage_from(Networks, content["networks"]),
        }
        return cls(**content | stages)

    def settings(self) -> dict[str, Any]:
        """Return the settings by name."""
        return vars(self.signals) | vars(self.networks)

    def differences(self, other: Self, ignore: Collection[str] = ()) -> list[str]:
        """Say how the other differs, as in ``--fd-thresh 0.5 against 0.2``."""
        mine, theirs = self.settings(), other.settings()
        found = differing_settings({name: value for name, value in mine.items() if name not in ignore}, theirs)
        fingerprints = {self.atlas_fingerprint, other.atlas_fingerprint} - {None}
        if self.atlas != other.atlas:
            found.append(f"atlas {self.atlas} against {other.atlas}")
        elif len(fingerprints) > 1:
            found.append(f"two different atlases called {self.atlas}")
        if self.method_version != other.method_version:
            found.append(f"version {self.method_version} of the methods against {other.method_version}")
        return found


@dataclass(frozen=True)
class ScanRecord:
    """One scan in one atlas."""

    entities: Entities
    provenance: Provenance
    inputs: dict[str, Any]
    """The size and modification time of each input file, by its path within the dataset."""
    runs: list[RunRecord]
    outputs: list[str] = field(default_factory=list)
    """Paths within ``OUTPUT_DIR``."""
    note: str | None = None

    @property
    def usable_runs(self) -> list[RunRecord]:
        """The runs that its networks were made from."""
        return [run for run in self.runs if run.status == "done"]

    def as_json(self) -> dict[str, Any]:
        """Return what is stored."""
        return {"format_version": FORMAT_VERSION} | asdict(self)


def read_record(path: Path) -> ScanRecord:
    """Read one record."""
    content = read_json(path)
    check_format(content.pop("format_version", None), FORMAT_VERSION, path)
    with reading(path):
        content["runs"] = [RunRecord(**run) for run in content["runs"]]
        content["provenance"] = Provenance.from_json(content["provenance"])
        return ScanRecord(**content)


def read_records(output_dir: Path, subject: str) -> list[ScanRecord]:
    """Read all of a participant's records."""
    return [read_record(path) for path in record_paths(output_dir, subject)]


def check_format(found: object, known: int, path: Path) -> None:
    """Refuse a file that this version cannot read."""
    if found != known:
        raise InputError(
            f"{path}: its format version is {found}, and this fbnapp reads version {known}. Upgrade fbnapp."
        )


def differing_settings(these: dict[str, Any], those: dict[str, Any]) -> list[str]:
    """Describe the settings that both have, with different values."""
    these, those = (json.loads(json.dumps(settings, default=str)) for settings in (these, those))
    return [
        f"{flag(name)} {as_typed(value) or 'unset'} against {as_typed(those[name]) or 'unset'}"
        for name, value in these.items()
        if those.get(name, value) != value
    ]
