"""Give a saved model the covariates that it was trained with, coded as they were then.

The model's own names decide. The first release fitted codes as a line, and had both ``sex=m`` and ``sex=male``.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fbnapp.arrays import Array
from fbnapp.cells import as_number
from fbnapp.derivatives.saved_models import Description
from fbnapp.errors import InputError, listing
from fbnapp.workflows.group import covariates
from fbnapp.workflows.group.cohort import Cohort


@dataclass(frozen=True)
class Term:
    """One of a model's columns: a variable's number, or whether it is at one level."""

    variable: str
    level: str | None

    @classmethod
    def named(cls, name: str) -> Self:
        """Read ``age`` or ``sex=male``."""
        variable, _, level = name.partition("=")
        return cls(variable, level or None)


def saved_nuisance(cohort: Cohort, trained: Description) -> Array:
    """Return (people, columns) to regress out. A covariate that is coded in another way is refused."""
    kept = ~np.isin(trained.regions, trained.dropped_regions)
    columns = covariates.nuisance_columns(
        cohort, [], covariates.gap_columns(cohort.missing[:, kept]), censoring=True, site=True
    )
    for variable in trained.covariates:
        column = cohort.table.column(variable, "--covariates")
        coded = _coded(cohort, trained, variable, column)
        unusable = any(np.isnan(values).any() for values in coded.values())
        no_level_shared = variable not in coded and not any(values.any() for values in coded.values())
        if coded and (unusable or no_level_shared) and column != cohort.roles.site:
            raise InputError(
                f"{cohort.table.name}: column '{variable}' is coded differently from the model's {listing(coded)}."
            )
        columns |= {name: np.nan_to_num(values) for name, values in coded.items()}
    return covariates.as_matrix(columns, trained.nuisance, len(cohort.subjects))


def saved_baseline(cohort: Cohort, trained: Description) -> Array:
    """Return (people, features) for the covariates model, NaN where unknown."""
    people = len(cohort.subjects)
    columns = covariates.baseline_columns(cohort, [])
    known = covariates.sources(columns)
    columns |= {name: np.full(people, np.nan) for name in trained.baseline if Term.named(name).variable not in known}
    in_table = {"age": cohort.roles.age, "sex": cohort.roles.sex}
    in_table |= {name: cohort.table.column(name, "--baseline-columns") for name in trained.covariates}
    for variable, column in in_table.items():
        if column:
            cohort.table.read(column).check(cohort.subjects)
            columns |= _coded(cohort, trained, variable, column)
    return covariates.as_matrix(columns, trained.baseline, people)


def _coded(cohort: Cohort, trained: Description, variable: str, column: str) -> covariates.Columns:
    """Return the model's columns for one variable."""
    terms = {name: Term.named(name) for name in (*trained.nuisance, *trained.baseline)}
    levels = {name: term.level for name, term in terms.items() if term.variable == variable and term.level}
    if levels:
        own = [_level_of(cohort, column, subject, list(levels.values())) for subject in cohort.subjects]
        return {
            name: np.array([np.nan if value is None else value == level for value in own], float)
            for name, level in levels.items()
        }
    return {variable: _numbers(cohort, column, trained.numbers_as_written)} if variable in terms else {}


def _level_of(cohort: Cohort, column: str, subject: str, levels: list[str]) -> str | None:
    """Return the model's level that is spelled as the person's value is, or else the one that means the same."""
    categories, written = cohort.table.categories(column), cohort.table.written(column, subject)
    value = categories.by_person.get(subject)
    spelled = [level for level in levels if level in map(str.casefold, written)]
    meant = [level for level in levels if value and categories.key(level) == categories.key(value)]
    return next(iter(spelled + meant), value)


def _numbers(cohort: Cohort, column: str, as_written: bool) -> Array:
    table, subjects = cohort.table, cohort.subjects
    read = table.numbers(column, subjects)
    if read is None:  # codes, which the model took as a line
        return np.array([as_number(code or "") for code in table.values(column, subjects)], float)
    numbers = np.array(read, float)
    if as_written:
        for index, subject in enumerate(subjects):
            written = [as_number(cell) for cell in table.written(column, subject)]
            if read[index] is not None and None not in written:
                numbers[index] = np.mean(np.array(written))
    return numbers
