"""A scan's record: what its results were made from. It is written last, so it also marks them as finished."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from fbnapp.config import Networks, Signals
from fbnapp.derivatives.layout import Names, record_paths
from fbnapp.derivatives.past_settings import stored_stage
from fbnapp.derivatives.stamps import Origin, Stamp, State, state_of
from fbnapp.derivatives.storage import digest
from fbnapp.errors import InputError
from fbnapp.inputs.entities import OUTPUT, Entities, only
from fbnapp.inputs.files import read_json, reading
from fbnapp.options import as_typed, flag

FORMAT_VERSION = 2
METHOD_VERSION = 2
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
            "signals": stored_stage(Signals, content["signals"]),
            "networks": stored_stage(Networks, content["networks"]),
        }
        return cls(**content | stages)

    def settings(self) -> dict[str, Any]:
        """Return the settings by name."""
        return vars(self.signals) | vars(self.networks)

    def differences(self, other: Self, ignore: Collection[str] = ()) -> list[str]:
        """Say how the other differs, as in ``--fd-thresh 0.5 against 0.2``. The method version does not count."""
        mine, theirs = self.settings(), other.settings()
        found = differing_settings({name: value for name, value in mine.items() if name not in ignore}, theirs)
        fingerprints = {self.atlas_fingerprint, other.atlas_fingerprint} - {None}
        if self.atlas != other.atlas:
            found.append(f"atlas {self.atlas} against {other.atlas}")
        elif len(fingerprints) > 1:
            found.append(f"two different atlases called {self.atlas}")
        return found


@dataclass(frozen=True)
class ScanRecord:
    """One scan in one atlas."""

    entities: Entities
    provenance: Provenance
    inputs: dict[str, Stamp | None]
    """Each input file by its path within the dataset. One that could not be looked at has no stamp."""
    runs: list[RunRecord]
    outputs: dict[str, str | None] = field(default_factory=dict)
    """Each file's digest, by its path within ``OUTPUT_DIR``. Format 1 has no digests."""
    note: str | None = None
    given_tr: float | None = None
    """What ``--tr`` said of this participant."""
    origin: Origin | None = None
    format_version: int = FORMAT_VERSION

    @property
    def usable_runs(self) -> list[RunRecord]:
        """The runs that its networks were made from."""
        return [run for run in self.runs if run.status == "done"]

    def names(self, output_dir: Path, run: RunRecord | None = None) -> Names:
        """Name the scan's files, or those of one of its runs."""
        entities = only(run.entities, OUTPUT) if run else self.entities
        return Names.of(output_dir, entities, self.provenance.atlas, format_1=self.format_version == 1)

    def pictures(self, output_dir: Path) -> list[Path]:
        """List the figures that the report may have made of this scan."""
        of_runs = [path for run in self.usable_runs for path in self.names(output_dir, run).pictures]
        return list(dict.fromkeys([*of_runs, *self.names(output_dir).pictures]))

    def source_states(self, root: Path, *, quickly: bool = False) -> dict[str, State]:
        """Say what has become of each usable run's image or table."""
        sources = [run.source for run in self.usable_runs]
        return {source: state_of(root / source, self.inputs.get(source), quickly=quickly) for source in sources}

    def fingerprint(self) -> str:
        """Return a digest of the results, which stays the same when they or their input are copied or touched."""
        tables = {name: content for name, content in self.outputs.items() if name.endswith(".tsv")}
        # Format 1 has no digests. Its stamps stand in for them, since they changed only when the scan was redone.
        files = self.inputs if self.format_version == 1 else tables
        return digest(repr((self.entities, self.provenance, self.runs, self.note, files)).encode())

    def as_json(self) -> dict[str, Any]:
        """Return what is stored."""
        return {"format_version": self.format_version} | asdict(self)


def read_record(path: Path) -> ScanRecord:
    """Read one record."""
    content = read_json(path)
    check_format(content.get("format_version"), FORMAT_VERSION, path)
    with reading(path):
        if content["format_version"] == 1:
            content = _from_format_1(content)
        content["inputs"] = {name: stamp and Stamp(**stamp) for name, stamp in content["inputs"].items()}
        content["origin"] = content["origin"] and Origin(**content["origin"])
        content["runs"] = [RunRecord(**run) for run in content["runs"]]
        content["provenance"] = Provenance.from_json(content["provenance"])
        return ScanRecord(**content)


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """It listed its outputs, gave each input as [size, time of modification], and kept ``--tr`` among the inputs."""
    given_tr = content["inputs"].pop("--tr", None)
    inputs = {name: pair and {"size": pair[0], "modified": pair[1]} for name, pair in content["inputs"].items()}
    outputs = dict.fromkeys(content["outputs"])
    return content | {"inputs": inputs, "outputs": outputs, "given_tr": given_tr, "origin": None}


def read_records(output_dir: Path, subject: str) -> list[ScanRecord]:
    """Read all of a participant's records."""
    try:
        return [read_record(path) for path in record_paths(output_dir, subject)]
    except NewerFormatError:
        raise
    except InputError as error:
        raise InputError(f"{error} Rerun the participant level for sub-{subject} with --overwrite.") from error


class NewerFormatError(InputError):
    """A later fbnapp wrote the file."""


def check_format(found: object, known: int, path: Path) -> None:
    """Refuse a file that this version cannot read."""
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{path}: the file is damaged (it has no format version).")
    if found > known:
        raise NewerFormatError(
            f"{path}: its format version is {found}, and this fbnapp reads up to version {known}. Upgrade fbnapp."
        )


def differing_settings(these: dict[str, Any], those: dict[str, Any]) -> list[str]:
    """Describe the settings that both have, with different values."""
    these, those = (json.loads(json.dumps(settings, default=str)) for settings in (these, those))
    return [
        f"{flag(name)} {as_typed(value) or 'unset'} against {as_typed(those[name]) or 'unset'}"
        for name, value in these.items()
        if those.get(name, value) != value
    ]
