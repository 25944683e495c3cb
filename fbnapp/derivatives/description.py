"""The files that describe the output dataset as a whole."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import tomli_w

from fbnapp import __version__
from fbnapp.config import STAGES, Settings
from fbnapp.derivatives.layout import atlas_table
from fbnapp.derivatives.storage import locked, set_aside, write, write_json
from fbnapp.derivatives.tables import read_rows, write_rows
from fbnapp.errors import InputError, UsageError
from fbnapp.inputs.dataset import pipeline_of
from fbnapp.options import as_typed
from fbnapp.regions import Region

_NOT_IN_BIDS = ("*_timeseries.*", "*_relmat.*", "*_stat-coverage_bold.*", "*.html", "group", "figures", "logs")
_UNREADABLE = (OSError, ValueError, KeyError, TypeError)
REGION_COLUMNS = [field.name for field in fields(Region)]
_REGION_SIDECAR = {
    "Description": "The regions of the time series and matrices",
    "network": {"Description": "The region's lobe or network"},
} | {axis: {"Description": "A coordinate of the region's centre", "Units": "mm"} for axis in "xyz"}


def check_output_dir(settings: Settings) -> None:
    """Refuse to write into the input, or into another dataset."""
    output = settings.output_dir
    if output.resolve() == settings.bids_dir.resolve():
        raise UsageError(
            f"{output}: OUTPUT_DIR is the same as BIDS_DIR, which is only ever read. Choose another folder."
        )
    if output.exists() and not output.is_dir():
        raise UsageError(f"{output}: OUTPUT_DIR is a file.")
    if (output / "dataset_description.json").exists() and pipeline_of(output) != "fbnapp":
        raise UsageError(f"{output}: this folder holds another dataset. Choose another OUTPUT_DIR.")


def describe_dataset(output_dir: Path, source: Path) -> None:
    """Write the description and the ignore list, unless they are there: users may have added to them."""
    if not (output_dir / ".bidsignore").exists():
        write(output_dir / ".bidsignore", "\n".join([*_NOT_IN_BIDS, ""]))
    if not (output_dir / "dataset_description.json").exists():
        description = {
            "Name": "Functional brain networks and their classification",
            "BIDSVersion": "1.11.0",
            "DatasetType": "derivative",
            "GeneratedBy": [{"Name": "fbnapp", "Version": __version__}],
            "DatasetLinks": {"input": source.as_uri()},
        }
        write_json(output_dir / "dataset_description.json", description)


def describe_atlas(output_dir: Path, name: str, regions: Sequence[Region], *, update: bool, overwrite: bool) -> None:
    """Write an atlas's files if they are missing or, with ``update``, if its regions have other names by now."""
    table = atlas_table(output_dir, name)
    stored = _stored_names(table)
    if stored and not overwrite and (not update or stored == {region.index: region.name for region in regions}):
        if update and not _count_path(table).exists():
            _write_count(table, regions)
        return
    terms = "See the atlas's own distribution for its terms and citation."
    sidecars = {"description": {"Name": name, "License": terms}, "dseg": _REGION_SIDECAR}
    with locked(output_dir, f"atlas-{name}"):
        if not overwrite and table.exists():
            if _stored_names(table) != stored:
                return  # another job got there first
            set_aside(output_dir, table)  # users may have added to it
        for suffix, content in sidecars.items():
            if not (path := output_dir / f"atlas-{name}_{suffix}.json").exists():
                write_json(path, content)
        _write_count(table, regions)
        write_rows(table, map(vars, regions), REGION_COLUMNS)


def is_atlas_described(output_dir: Path, name: str) -> bool:
    """Whether an atlas's table of regions is there and can be read."""
    return bool(_stored_names(atlas_table(output_dir, name)))


def read_atlas(output_dir: Path, name: str) -> list[Region]:
    """Read back an atlas's regions."""
    path = atlas_table(output_dir, name)
    try:
        return _read_whole_table(path)
    except _UNREADABLE as error:
        raise InputError(f"{path}: this file is missing or damaged. Rerun the participant level.") from error


def _stored_names(table: Path) -> dict[int, str]:
    try:
        return {region.index: region.name for region in _read_whole_table(table)}
    except _UNREADABLE:
        return {}


def _count_path(table: Path) -> Path:
    """A count shows that the table was cut short. A digest would also forbid users to add to it. Format 1 has none."""
    return table.with_name(f".{table.stem}.count")


def _write_count(table: Path, regions: Sequence[Region]) -> None:
    write(_count_path(table), f"{len(regions)}\n")


def _read_whole_table(table: Path) -> list[Region]:
    regions, count = read_region_table(table), _count_path(table)
    if count.exists() and len(regions) < int(count.read_text()):
        raise ValueError(f"{table} has lost rows")
    return regions


def read_region_table(path: Path) -> list[Region]:
    """Read a table with the columns of :class:`Region`."""
    regions = []
    for row in read_rows(path):
        centre = [row[axis] and float(row[axis]) for axis in "xyz"]
        regions.append(Region(int(row["index"]), row["name"] or "n/a", row["network"], *centre))
    return regions


def log_settings(settings: Settings) -> None:
    """Save the invocation as a file for ``--config-file``. Defaults are comments, so that they stay defaults."""
    lines = [f"# fbnapp {__version__}, {settings.level} level"]
    for stage in STAGES:
        lines += ["", f"[{stage}]"]
        for name, value in vars(getattr(settings, stage)).items():
            if value is not None and name != "config_file":
                entry = tomli_w.dumps({name: _for_toml(value)}).replace("\n    ", " ").replace(",\n]", " ]").strip()
                lines.append(entry if name in settings.given else f"# {entry}")
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}_{uuid4().hex[:8]}_{settings.level}.toml"
    write(settings.output_dir / "logs" / name, "\n".join([*lines, ""]))


def _for_toml(value: object) -> object:
    if isinstance(value, tuple):
        return [as_typed([item]) for item in value]
    return str(value.absolute()) if isinstance(value, Path) else value
