"""A group analysis on disk. The terminal summary and the report are made from this alone."""

import re
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fbnapp.analysis.provenance import Provenance
from fbnapp.arrays import Array
from fbnapp.config import Evaluation
from fbnapp.derivatives.description import read_region_table
from fbnapp.derivatives.folders import Digests, file_digest, read_manifest, updating
from fbnapp.derivatives.past_settings import stored_stage
from fbnapp.derivatives.records import check_format, stored_provenance
from fbnapp.derivatives.storage import write_json
from fbnapp.derivatives.tables import Rows, read_rows, write_rows
from fbnapp.errors import InputError
from fbnapp.inputs.files import read_json, read_text, reading
from fbnapp.regions import Region

FORMAT_VERSION = 2
_ESTIMATE = ("value", "ci_low", "ci_high")
COLUMNS = {
    "metrics": ("model", "metric", *_ESTIMATE, "p_value"),
    "class_metrics": ("model", "class", "metric", *_ESTIMATE),
    "site_metrics": ("model", "site", "participants", "metric", *_ESTIMATE),
    "comparisons": ("model", "baseline", "metric", *_ESTIMATE, "p_value"),
    "predictions": ("participant_id", "model", "repeat", "fold", "label", "predicted"),
    "permutations": ("model", "permutation", "auc", "auc_within_site"),
    "edges": ("model", "region_a", "region_b", "feature", "statistic_type", "statistic", "direction", "fold_share"),
    "tuning": ("model", "setting", "value", "fold_share"),
    "ablations": ("analysis", "features", "views", "setting_value", "p_threshold", "metric", *_ESTIMATE),
    "participants": (
        *("participant_id", "included", "reason", "label", "site", "family", "age", "sex", "mean_fd", "tr"),
        *("kept_frames", "censored_share", "degrees_of_freedom", "missing_regions", "typicality", "outlier"),
        *("denoising", "same_scan_as"),
    ),
}
_TEXT = {
    *("model", "metric", "class", "site", "baseline", "participant_id", "label", "predicted", "region_a", "region_b"),
    *("feature", "statistic_type", "direction", "setting", "analysis", "features", "views", "included", "reason"),
    *("family", "sex", "outlier", "denoising", "same_scan_as"),
}


@dataclass
class Facts:
    """What an analysis did, beyond its tables."""

    settings: dict[str, Any]
    inputs: str
    """A digest of the scans and table values that went in."""
    provenance: Provenance
    classes: list[str]
    """Of two, the positive one is last."""
    primary: str
    dataset: str | None
    """The input's own name."""
    task: str | None
    columns: dict[str, str | None]
    """The participants table's column for the label, site, family, age, sex and motion."""
    versions: dict[str, str]
    adjusted_for: list[str] = field(default_factory=list)
    baseline: list[str] = field(default_factory=list)
    """What the covariates model used."""
    readings: dict[str, str] = field(default_factory=dict)
    """How each column in use was read."""
    harmonised: dict[str, str] | None = None
    """The harmonisation of each model that had one. Format 1 did not record it."""
    dropped_regions: list[str] = field(default_factory=list)
    """Those that the primary model left out for everyone."""
    scans: list[str] = field(default_factory=list)
    """The name of each scan that went in. Format 1 did not record them."""
    notes: list[str] = field(default_factory=list)
    transfer: dict[str, Any] | None = None
    """For a saved model: where it came from, and how far the new features lie from its own."""


class Analysis:
    """Reads a finished analysis."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        path = folder / "analysis.json"
        content = read_json(path)
        check_format(content.pop("format_version", None), FORMAT_VERSION, path)
        self.files: list[str] = content.pop("files")
        with reading(path):
            content["provenance"] = stored_provenance(content["provenance"])
            self.facts = Facts(**content)
        self.evaluation: Evaluation = stored_stage(Evaluation, self.facts.settings)
        self._tables: dict[str, pd.DataFrame] = {}

    def table(self, name: str) -> pd.DataFrame:
        """Return one of the tables, which is empty if the analysis did not make it."""
        if name not in self._tables:
            rows = read_rows(self.folder / f"{name}.tsv") if f"{name}.tsv" in self.files else []
            columns = list(dict.fromkeys([*COLUMNS[name], *(rows[0] if rows else ())]))  # older formats lack some
            table = pd.DataFrame([dict.fromkeys(columns) | row for row in rows], columns=columns)
            self._tables[name] = table.astype({column: float for column in table if column not in _TEXT})
        return self._tables[name]

    @cached_property
    def included(self) -> pd.DataFrame:
        """The rows of those who were analysed."""
        people = self.table("participants")
        return people[people["included"] == "true"]

    @cached_property
    def regions(self) -> list[Region]:
        """The atlas's regions, in the order of the networks."""
        return read_region_table(self.folder / "regions.tsv")

    @cached_property
    def networks(self) -> dict[str, Array]:
        """Each class's mean Pearson network, and each edge's correlation with head motion."""
        with reading(self.folder / "networks.npz"), np.load(self.folder / "networks.npz") as archive:
            return dict(archive)


def write_table(folder: Path, name: str, rows: Rows) -> None:
    """Write one of the tables. Columns beyond the fixed ones, such as scores, follow them."""
    extra = dict.fromkeys(column for row in rows[:1] + rows[-1:] for column in row if column not in COLUMNS[name])
    write_rows(folder / f"{name}.tsv", rows, [*COLUMNS[name], *extra])


def write_facts(folder: Path, facts: Facts) -> None:
    """Write the facts, with the list of the files that are there by now."""
    files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    write_json(folder / "analysis.json", {"format_version": FORMAT_VERSION, "files": files} | asdict(facts))


def written_files(folder: Path) -> Digests:
    """Return what fbnapp wrote in an analysis's folder."""
    manifest = read_manifest(folder)
    return _written_without_manifest(folder) if manifest is None else manifest


def altered_files(folder: Path) -> list[str]:
    """List the results that are gone, or no longer as they were written."""
    results = {name: known for name, known in (read_manifest(folder) or {}).items() if not _is_of_report(name)}
    return sorted(name for name, known in results.items() if known and file_digest(folder / name) != known)


def has_report(folder: Path) -> bool:
    """Whether the report and all its parts are there. One from before the results is not listed as written."""
    parts = list(filter(_is_of_report, written_files(folder)))
    return "report.html" in parts and all((folder / name).exists() for name in parts)


def replacing_results(folder: Path, overwrite: bool) -> AbstractContextManager[Path]:
    """Yield a draft that takes the place of the analysis and its report."""
    written = written_files(folder)
    return updating(folder, written, set(written), overwrite)


def replacing_report(folder: Path, overwrite: bool) -> AbstractContextManager[Path]:
    """Yield a draft that takes the place of the report."""
    written = written_files(folder)
    return updating(folder, written, set(filter(_is_of_report, written)), overwrite)


def _is_of_report(name: str) -> bool:
    return name.startswith(("report.", "methods.", "figures/"))


def _written_without_manifest(folder: Path) -> Digests:
    """Format 1 kept no digests. It wrote ``analysis.json`` after the results, and ``report.html`` after its parts."""
    last_written: dict[str, Path] = {}
    if (facts := folder / "analysis.json").exists():
        with suppress(InputError):
            last_written |= dict.fromkeys([*read_json(facts).get("files", []), facts.name], facts)
    if (report := folder / "report.html").exists():
        figures = [f"figures/{name}.svg" for name in re.findall(r'<figure id="(\w+)"', read_text(report))]
        last_written |= dict.fromkeys([*figures, "methods.md", "methods.bib", report.name], report)
    return {
        name: file_digest(folder / name) if (folder / name).stat().st_mtime <= last.stat().st_mtime else None
        for name, last in last_written.items()
        if (folder / name).exists()
    }
