"""A group analysis on disk. The terminal summary and the report are made from this alone."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fbnapp.arrays import Array
from fbnapp.config import Evaluation, stage_from
from fbnapp.derivatives.description import read_region_table
from fbnapp.derivatives.records import Provenance, check_format
from fbnapp.derivatives.storage import partial_path, write_json, writing
from fbnapp.derivatives.tables import Rows, read_rows, write_rows
from fbnapp.inputs.files import read_json, reading
from fbnapp.regions import Region

FORMAT_VERSION = 1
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
    ),
}
_TEXT = {
    *("model", "metric", "class", "site", "baseline", "participant_id", "label", "predicted", "region_a", "region_b"),
    *("feature", "statistic_type", "direction", "setting", "analysis", "features", "views", "included", "reason"),
    *("family", "sex", "outlier"),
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
            content["provenance"] = Provenance.from_json(content["provenance"])
            self.facts = Facts(**content)
        self.evaluation: Evaluation = stage_from(Evaluation, self.facts.settings)
        self._tables: dict[str, pd.DataFrame] = {}

    def table(self, name: str) -> pd.DataFrame:
        """Return one of the tables, which is empty if the analysis did not make it."""
        if name not in self._tables:
            rows = read_rows(self.folder / f"{name}.tsv") if f"{name}.tsv" in self.files else []
            table = pd.DataFrame(rows, columns=None if rows else list(COLUMNS[name]))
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


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes this one's place when the block ends well. Files that users added are kept."""
    draft, old = partial_path(folder), partial_path(folder)
    try:
        with writing(folder):
            draft.mkdir(parents=True)
        yield draft
        with writing(folder):
            if folder.exists():
                ours = {f"{name}.tsv" for name in COLUMNS} | {
                    "report.html",
                    "figures",
                    "models",
                    "methods.md",
                    "methods.bib",
                }
                for path in folder.iterdir():
                    if path.name not in ours and not (draft / path.name).exists():
                        (shutil.copytree if path.is_dir() else shutil.copy2)(path, draft / path.name)
                folder.rename(old)
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)
