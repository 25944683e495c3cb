"""The files in which one node hands an atlas, a run or a network to the next."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import File, TraitedSpec, traits

from fbnapp.analysis.provenance import RunRecord
from fbnapp.arrays import Network
from fbnapp.derivatives.scans import RunSignals
from fbnapp.derivatives.storage import write_arrays, write_json
from fbnapp.derivatives.tables import read_numbers, write_numbers
from fbnapp.inputs.atlases import Atlas
from fbnapp.inputs.files import read_json
from fbnapp.networks.scans import common_tr
from fbnapp.regions import Region

_SERIES, _COVERAGE, _PREVIEW = "timeseries.tsv", "coverage.tsv", "preview.npz"


class RunOutputs(TraitedSpec):
    """What :func:`save_runs` gives."""

    timeseries = traits.List(
        File(exists=True),
        desc="frames by regions (TSV), for each status that is 'done'; censored frames and missing regions are n/a",
    )
    coverage = traits.List(File(exists=True), desc="each region's share of usable voxels (TSV), for each time series")
    status = traits.List(traits.Str, desc="for each atlas: 'done', 'excluded' by a quality rule, or 'failed'")
    reason = traits.List(traits.Str, desc="for each atlas: why it is not done, or an empty text")
    quality = traits.List(
        File(exists=True), desc="for each atlas: frames, censoring, motion, degrees of freedom, missing regions (JSON)"
    )
    tr = traits.Union(None, traits.Float, desc="the repetition time in seconds, or None if nothing is done")


def save_runs(folder: Path, runs: dict[str, RunSignals]) -> dict[str, Any]:
    """Write each run in a subfolder of the given name, and return the values of :class:`RunOutputs`."""
    usable = {name: run for name, run in runs.items() if run.record.status == "done"}
    for name, run in runs.items():
        write_json(folder / name / "quality.json", asdict(run.record) | {"regions": run.regions})
    for name, run in usable.items():
        write_numbers(folder / name / _SERIES, run.series, run.regions)
        write_numbers(folder / name / _COVERAGE, run.coverage[:, None], ["coverage"], label_rows=run.regions)
        write_arrays(folder / name / _PREVIEW, run.preview)
    return {
        "timeseries": [str(folder / name / _SERIES) for name in usable],
        "coverage": [str(folder / name / _COVERAGE) for name in usable],
        "status": [run.record.status for run in runs.values()],
        "reason": [run.record.reason or "" for run in runs.values()],
        "quality": [str(folder / name / "quality.json") for name in runs],
        "tr": common_tr([run.record.tr for run in usable.values()] or [None]),
    }


def load_run(quality: Path) -> RunSignals:
    """Read a run back, given its quality file."""
    content = read_json(quality)
    regions = content.pop("regions")
    record = RunRecord(**content)
    if record.status != "done":
        return RunSignals(record)
    series, _ = read_numbers(quality.with_name(_SERIES))
    coverage, _ = read_numbers(quality.with_name(_COVERAGE), labelled_rows=True)
    with np.load(quality.with_name(_PREVIEW)) as preview:
        return RunSignals(record, series, regions, coverage[:, 0], dict(preview))


def save_network(folder: Path, stat: str, network: Network, regions: list[str]) -> str:
    """Write a matrix under a name that says what it is, and return its path."""
    path = folder / f"stat-{stat}_relmat.tsv"
    write_numbers(path, network, regions, label_rows=regions)
    return str(path)


def stat_of(network: Path) -> str:
    """Return what a matrix's name says that it is, or an empty text."""
    match = re.search(r"stat-(.+)_relmat\.tsv$", network.name)
    return match[1] if match else ""


def save_atlas(folder: Path, atlas: Atlas) -> Path:
    """Write what is known of an atlas, once. Finding its regions again for each run would be slow."""
    path = folder / f"atlas-{atlas.name}_{atlas.fingerprint}.json"
    if not path.exists():
        write_json(path, asdict(atlas) | {"images": list(atlas.images.items())})
    return path


def load_atlas(path: Path) -> Atlas:
    """Read what :func:`save_atlas` wrote."""
    content = read_json(path)
    images = {space: Path(image) for space, image in content["images"]}
    regions = tuple(Region(**region) for region in content["regions"])
    return Atlas(content["name"], images, regions, content["fingerprint"], content["has_maps"], tuple(content["radii"]))
