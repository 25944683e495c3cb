"""Write a scan's time series and networks, and read them back."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fbnapp.analysis.provenance import RunRecord
from fbnapp.arrays import Array, Network, Series
from fbnapp.derivatives.edits import set_aside_edits
from fbnapp.derivatives.layout import FUSED, Names, atlas_table, coactivity_stat, participant_report
from fbnapp.derivatives.records import ScanRecord, read_record
from fbnapp.derivatives.storage import PARTIAL, digest, set_aside, write, write_arrays, write_json, writing
from fbnapp.derivatives.tables import parse_header, parse_numbers, write_numbers
from fbnapp.errors import InputError
from fbnapp.networks import VIEWS
from fbnapp.networks.settings import Networks
from fbnapp.signals import kept_frames

_SECONDS_TO_COPY_A_SCAN = 2


@dataclass(frozen=True)
class RunSignals:
    """A run's record and, if it is usable, its results."""

    record: RunRecord
    series: Series = field(default_factory=lambda: np.empty((0, 0)))
    regions: list[str] = field(default_factory=list)
    coverage: Array = field(default_factory=lambda: np.empty(0))
    preview: dict[str, Array] = field(default_factory=dict)


def write_scan(output_dir: Path, record: ScanRecord, runs: list[RunSignals], networks: Mapping[str, bytes]) -> None:
    """Write a scan's files, and its record last. The caller holds the participant's lock.

    ``networks`` holds the content of each matrix's TSV file, by its ``stat`` entity.
    """
    names, settings = record.names(output_dir), record.provenance.settings()
    abandoned = [path for folder in (names.folder, names.figures) for path in folder.glob(f".*{PARTIAL}")]
    old_name = Names.of(output_dir, record.entities, record.provenance.atlas, format_1=True).record
    set_aside_edited_report(output_dir, [record])
    _remove([names.record, old_name, participant_report(output_dir, record.entities["subject"]), *abandoned])

    usable = [run for run in runs if run.record.status == "done"]
    written = [path for run in usable for path in _write_run(record.names(output_dir, run.record), run, settings)]
    series = [path.relative_to(output_dir) for path in written if path.name.endswith("_timeseries.tsv")]
    shared = {
        "Sources": [f"bids::{path}" for path in series],
        "NodeFiles": [f"bids::{atlas_table(output_dir, record.provenance.atlas).name}"],
        "Weighted": True,
        "StorageFormat": "Full",
        "Settings": settings,
    }
    measures = _measures(record.provenance.networks)
    for stat, network in networks.items():
        write(names.network(stat), network)
        written += _with_sidecar(names.network(stat), measures[stat] | shared)
    outputs: dict[str, str | None] = {str(path.relative_to(output_dir)): digest(path.read_bytes()) for path in written}
    write_json(names.record, replace(record, outputs=outputs).as_json())


def remove_scan(output_dir: Path, record: ScanRecord, *, keep_edited: bool) -> None:
    """Remove a scan's files, and its record last. The caller holds the participant's lock."""
    names = record.names(output_dir)
    paths = [output_dir / name for name in record.outputs if ".." not in name and name.startswith("sub-")]
    for path in paths:
        if keep_edited and path.is_file() and _was_edited(output_dir, record, path):
            set_aside(output_dir, path)
    if keep_edited:
        set_aside_edited_report(output_dir, [record])
    report = participant_report(output_dir, record.entities["subject"])
    _remove([*paths, *record.pictures(output_dir), report, names.record])


def report_files(output_dir: Path, records: list[ScanRecord]) -> list[Path]:
    """List one participant's report, and the figures that it may have of these scans."""
    pictures = [path for record in records for path in record.pictures(output_dir)]
    return [participant_report(output_dir, records[0].entities["subject"]), *pictures]


def set_aside_edited_report(output_dir: Path, records: list[ScanRecord]) -> None:
    """Save what a user has changed in those files. The caller holds the participant's lock."""
    set_aside_edits(output_dir, records[0].names(output_dir).figures, report_files(output_dir, records))


def is_intact(output_dir: Path, record: ScanRecord) -> bool:
    """Whether all of a scan's files are there, just as they were written."""
    try:
        return all(digest((output_dir / name).read_bytes()) == expected for name, expected in record.outputs.items())
    except OSError:
        return False


def read_region_names(output_dir: Path, record: ScanRecord) -> tuple[str, ...]:
    """Return a scan's regions, quickly: the rest of the file is neither read nor verified."""
    path = record.names(output_dir, record.usable_runs[0]).series
    with suppress(OSError, ValueError), path.open("rb") as file:
        return parse_header(file.readline())
    raise _not_as_recorded(path, record)


def read_series(
    output_dir: Path, record: ScanRecord, run: RunRecord, regions: list[str] | None = None
) -> tuple[Series, list[str]]:
    """Return a run's series and its regions, in this order if one is given. Refuses what the record does not state."""
    values, names = _read_verified(output_dir, record, record.names(output_dir, run).series, run)
    if regions is None or names == regions:
        return values, names
    return np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan)[:, _columns(names, regions)], regions


def read_network(output_dir: Path, record: ScanRecord, stat: str, regions: list[str] | None = None) -> Network:
    """Return a stored matrix, in this order of regions if one is given. Refuses what the record does not state."""
    values, names = _read_verified(output_dir, record, record.names(output_dir).network(stat), run=None)
    if regions is None or names == regions:
        return values
    order = _columns(names, regions)
    return np.pad(values, (0, 1), constant_values=np.nan)[np.ix_(order, order)]


def _read_verified(output_dir: Path, record: ScanRecord, path: Path, run: RunRecord | None) -> tuple[Array, list[str]]:
    """Read a run's series, or else a matrix. The bytes that are checked are those that are parsed."""
    expected = record.outputs.get(str(path.relative_to(output_dir)))
    with suppress(FileNotFoundError, ValueError):
        content = path.read_bytes()
        values, names = parse_numbers(content, labelled_rows=run is None)
        if expected:
            is_verified = digest(content) == expected
        else:  # format 1 can only tell that the file is whole, and that no job has redone the scan
            if run:
                has_all_rows = kept_frames(values).sum() == run.frames - run.censored_frames
            else:
                has_all_rows = len(values) == len(names)
            is_whole = content.endswith(b"\n") and has_all_rows and values.shape[1] == len(names)
            is_verified = is_whole and read_record(record.names(output_dir).record) == record
        if is_verified:
            return values, names
    raise _not_as_recorded(path, record)


def _not_as_recorded(path: Path, record: ScanRecord) -> InputError:
    return InputError(
        f"{path}: this file is missing, cut short or edited, or a job has just replaced it. Rerun the participant "
        f"level for sub-{record.entities['subject']}, or let the running one end, and then try again."
    )


def _columns(names: list[str], regions: list[str]) -> list[int]:
    """Return each region's column. One that is not among the names gets the column after the last."""
    column_of = {name: column for column, name in enumerate(names)}
    return [column_of.get(name, len(names)) for name in regions]


def _was_edited(output_dir: Path, record: ScanRecord, path: Path) -> bool:
    if expected := record.outputs[str(path.relative_to(output_dir))]:
        return digest(path.read_bytes()) != expected
    # Format 1 has no digests, but its record was written last.
    return path.stat().st_mtime > record.names(output_dir).record.stat().st_mtime + _SECONDS_TO_COPY_A_SCAN


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with writing(path):
            path.unlink(missing_ok=True)


def _measures(settings: Networks) -> dict[str, dict[str, Any]]:
    """Describe each matrix with the keys that XCP-D uses."""

    def measure(name: str, *, lagged: bool = False) -> dict[str, Any]:
        return {"RelationshipMeasure": name[0].upper() + name[1:], "Directed": lagged, "ValidDiagonal": lagged}

    measures = {view.stat: measure(view.title) for view in VIEWS.values()}
    measures[VIEWS["pearson"].stat] = measure("Pearson correlation coefficient")
    measures[FUSED] = measure("fusion of the views")
    for first, last in settings.coactivity_intervals:
        measures[coactivity_stat((first, last))] = measure(f"co-activity at lags {first} to {last}", lagged=last > 0)
    return measures


def _write_run(names: Names, run: RunSignals, settings: dict[str, Any]) -> list[Path]:
    record = run.record
    write_numbers(names.series, run.series, run.regions)
    write_numbers(names.coverage, run.coverage[:, None], ["coverage"], label_rows=run.regions)
    sources = {"Sources": [f"bids:input:{record.source}"]}
    quality = {
        "RepetitionTime": record.tr,
        "SamplingFrequency": "TR",
        "Denoising": record.denoising,
        "DummyScans": record.dummy_frames,
        "NumberOfFrames": record.frames,
        "NumberOfCensoredFrames": record.censored_frames,
        "DegreesOfFreedom": record.degrees_of_freedom,
        "MeanFramewiseDisplacement": record.mean_fd,
        "MissingRegions": record.missing_regions,
    }
    written = _with_sidecar(names.series, sources | quality | {"Settings": settings})
    written += _with_sidecar(names.coverage, sources)
    if run.preview:
        write_arrays(names.preview, run.preview)
        written.append(names.preview)
    return written


def _with_sidecar(path: Path, content: dict[str, Any]) -> list[Path]:
    write_json(path.with_suffix(".json"), content)
    return [path, path.with_suffix(".json")]
