"""A scan's record: what its results were made from. It is written last, so it also marks them as finished."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from fbnapp.analysis.provenance import Provenance, RunRecord
from fbnapp.config import Signals
from fbnapp.derivatives.layout import NETWORK_ENDING, Names, record_paths
from fbnapp.derivatives.past_settings import stored_stage
from fbnapp.derivatives.stamps import Origin, Stamp, State, state_of
from fbnapp.derivatives.storage import digest
from fbnapp.errors import InputError
from fbnapp.inputs.entities import OUTPUT, Entities, only
from fbnapp.inputs.files import read_json, reading
from fbnapp.networks.settings import Networks

FORMAT_VERSION = 2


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

    @property
    def has_only_series(self) -> bool:
        """Whether its time series were stored without their networks."""
        return bool(self.usable_runs) and not any(name.endswith(NETWORK_ENDING) for name in self.outputs)

    def names(self, output_dir: Path, run: RunRecord | None = None) -> Names:
        """Name the scan's files, or those of one of its runs."""
        entities = only(run.entities, OUTPUT) if run else self.entities
        return Names.of(output_dir, entities, self.provenance.atlas, format_1=self.format_version == 1)

    def pictures(self, output_dir: Path) -> list[Path]:
        """List the figures that the report may have made of this scan."""
        of_runs = [path for run in self.runs for path in self.names(output_dir, run).pictures]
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
        content["provenance"] = stored_provenance(content["provenance"])
        return ScanRecord(**content)


def stored_provenance(content: dict[str, Any]) -> Provenance:
    """Rebuild a provenance from what ``asdict`` gave."""
    stages = {
        "signals": stored_stage(Signals, content["signals"]),
        "networks": stored_stage(Networks, content["networks"]),
    }
    return Provenance(**content | stages)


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
