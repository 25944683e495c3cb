"""What is known about people besides their networks, as named numeric columns."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from fbnapp.analysis.columns import Numbers
from fbnapp.arrays import Array, Mask
from fbnapp.learning.coverage import gap_covariates
from fbnapp.workflows.group.cohort import Cohort

Columns: TypeAlias = dict[str, Array]
"""A category has a column ``name=value`` for each value."""

MISSING_REGIONS = "missing regions"
_QUALITY = {
    "mean_fd": "head motion",
    "censored_share": "censoring",
    "tr": "TR",
    "kept_frames": "kept frames",
    "degrees_of_freedom": "degrees of freedom",
    "missing_regions": MISSING_REGIONS,
}


def gap_columns(missing: Mask, numbers: Iterable[int] | None = None) -> Columns:
    """Describe (people, regions) flags of missing regions, by default in every way."""
    described = gap_covariates(missing).T
    return {f"{MISSING_REGIONS}={n}": described[n] for n in (range(len(described)) if numbers is None else numbers)}


def nuisance_columns(
    cohort: Cohort, covariates: Iterable[str], gaps: Columns, *, censoring: bool, site: bool
) -> Columns:
    """Return what is to be regressed out of the features."""
    columns = {"censoring": 100 * np.array(cohort.quality["censored_share"])} if censoring else {}
    columns |= gaps
    if site:
        columns |= _categories("site", cohort.sites)
    for name in covariates:
        columns |= _from_table(cohort, cohort.table.column(name, "--covariates"), name)
    return {name: column for name, column in columns.items() if column.any()}


def baseline_columns(cohort: Cohort, extra: Iterable[str]) -> Columns:
    """Return the covariates model's features, NaN where unknown."""
    columns = _categories("site", cohort.sites) | _categories("denoising", cohort.denoising)
    for name, column in (("age", cohort.roles.age), ("sex", cohort.roles.sex)):
        columns |= _from_table(cohort, column, name) if column else {}
    columns |= {title: np.array(cohort.quality[key], float) for key, title in _QUALITY.items()}
    for name in extra:
        columns |= _from_table(cohort, cohort.table.column(name, "--baseline-columns"), name)
    return columns


def varying(columns: Columns) -> Columns:
    """Drop the columns that tell nobody apart."""
    return {name: column for name, column in columns.items() if len(np.unique(column[~np.isnan(column)])) > 1}


def as_matrix(columns: Columns, names: Sequence[str], people: int) -> Array:
    """Put the named columns side by side. One that nobody has here is zero."""
    return np.column_stack([np.empty((people, 0)), *(columns.get(name, np.zeros(people)) for name in names)])


def sources(names: Iterable[str]) -> list[str]:
    """Return what the columns were made from, each once."""
    return list(dict.fromkeys(name.partition("=")[0] for name in names))


def _from_table(cohort: Cohort, column: str, name: str) -> Columns:
    read = cohort.columns.get(column) or cohort.table.read(column)
    if isinstance(read, Numbers):
        return {name: np.array(read.of(cohort.subjects), float)}
    return _categories(name, [value and read.key(value) for value in read.of(cohort.subjects)])


def _categories(name: str, values: Sequence[str | None]) -> Columns:
    keys = [None if value is None else value.casefold() for value in values]
    levels = sorted({key for key in keys if key})
    return {
        f"{name}={level}": np.array([np.nan if key is None else key == level for key in keys], float)
        for level in levels
    }
