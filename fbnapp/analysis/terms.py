"""What is known of people besides their networks, as numeric columns. Training and prediction both come here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fbnapp.analysis.cohort import Cohort
from fbnapp.analysis.table.columns import Numbers
from fbnapp.analysis.table.spelling import MOTION_COLUMNS, simplified
from fbnapp.arrays import Array, Indices
from fbnapp.cells import as_number
from fbnapp.errors import InputError, listing
from fbnapp.learning.coverage import gap_covariates

QUALITY_TITLES = {
    "mean_fd": "head motion",
    "censored_share": "censoring",
    "tr": "TR",
    "kept_frames": "kept frames",
    "degrees_of_freedom": "degrees of freedom",
    "missing_regions": "missing regions",
}


@dataclass(frozen=True)
class Term:
    """One column: a variable's number, or whether a person is at one of its levels."""

    source: Literal["column", "role", "stratum", "quality", "censoring", "gaps"]
    variable: str
    """The table's column, ``age`` or ``sex``, ``site`` or ``denoising``, or the name of a quality figure."""
    level: str | int | None = None
    """A category, or the number of one of the covariates of missing regions."""

    @property
    def title(self) -> str:
        """What the summary calls the variable."""
        return self.variable if self.source == "column" else QUALITY_TITLES.get(self.variable, self.variable)


CENSORING = Term("censoring", "censored_share")


def gap_terms(numbers: Iterable[int]) -> list[Term]:
    """Return some of the covariates of missing regions."""
    return [Term("gaps", "missing_regions", number) for number in numbers]


def stratum_terms(cohort: Cohort, variable: str) -> list[Term]:
    """Return a term for each ``site``, or for each way of ``denoising``."""
    return [Term("stratum", variable, level) for level in sorted(set(_stratum_levels(cohort, variable)))]


def column_terms(cohort: Cohort, name: str, option: str) -> list[Term]:
    """Return the terms of a column of the table."""
    column = cohort.table.column(name, option)
    if column == cohort.roles.site:
        return stratum_terms(cohort, "site")
    return [Term("column", name, level) for level in _levels(cohort, column)]


def role_terms(cohort: Cohort, role: str) -> list[Term]:
    """Return the terms of ``age`` or ``sex``, if the table has it."""
    column = getattr(cohort.roles, role)
    return [Term("role", role, level) for level in _levels(cohort, column)] if column else []


def baseline_terms(cohort: Cohort, extra: Iterable[str]) -> list[Term]:
    """Return the covariates model's features: all that is known, and differs between people."""
    terms = stratum_terms(cohort, "site") + stratum_terms(cohort, "denoising")
    terms += role_terms(cohort, "age") + role_terms(cohort, "sex")
    predicts_motion = simplified(cohort.roles.label or "") in MOTION_COLUMNS
    terms += [Term("quality", name) for name in QUALITY_TITLES if not (name == "mean_fd" and predicts_motion)]
    for name in extra:
        if cohort.table.column(name, "--baseline-columns") not in (cohort.roles.age, cohort.roles.sex):
            terms += column_terms(cohort, name, "--baseline-columns")
    terms = list(dict.fromkeys(terms))
    columns = term_values(cohort, terms).T
    return [term for term, own in zip(terms, columns, strict=True) if varies(own)]


def varies(values: Array) -> bool:
    """Whether people's known values differ, in (people,) or in any column of (people, columns)."""
    return any(len(np.unique(column[~np.isnan(column)])) > 1 for column in np.atleast_2d(values.T))


def titles(terms: Iterable[Term]) -> list[str]:
    """Name the variables, each once."""
    return list(dict.fromkeys(term.title for term in terms))


def term_values(cohort: Cohort, terms: Sequence[Term], kept: Indices | None = None, as_written: bool = False) -> Array:
    """Return (people, terms), NaN where unknown.

    Gaps are counted among the ``kept`` regions. With ``as_written``, numbers are not converted to their usual unit.
    """
    by_variable: dict[tuple[str, str], list[Term]] = {}
    for term in terms:
        by_variable.setdefault((term.source, term.variable), []).append(term)
    columns: dict[Term, Array] = {}
    for own in by_variable.values():
        columns |= zip(own, _variable_values(cohort, own, kept, as_written).T, strict=True)
    return np.column_stack([np.empty((len(cohort.subjects), 0)), *(columns[term] for term in terms)])


def gap_values(cohort: Cohort, terms: Sequence[Term], kept: Indices) -> Array:
    """Return the values of those of the terms that stand for missing regions."""
    return term_values(cohort, [term for term in terms if term.source == "gaps"], kept)


def check_coding(cohort: Cohort, terms: Sequence[Term], values: Array) -> None:
    """Refuse new people whose covariates are not coded as a model's terms are."""
    for variable in dict.fromkeys(term.variable for term in terms if term.source == "column"):
        places = [place for place, term in enumerate(terms) if (term.source, term.variable) == ("column", variable)]
        levels = [terms[place].level for place in places]
        no_level_shared = None not in levels and not values[:, places].any()
        is_site = cohort.table.column(variable, "--covariates") == cohort.roles.site
        if (np.isnan(values[:, places]).any() or no_level_shared) and not is_site:
            expected = "numbers" if None in levels else listing(levels)
            raise InputError(
                f"{cohort.table.name}: column '{variable}' is coded differently from the model's {expected}."
            )


def _variable_values(cohort: Cohort, terms: list[Term], kept: Indices | None, as_written: bool) -> Array:
    source, variable = terms[0].source, terms[0].variable
    levels = [term.level for term in terms]
    if source == "gaps":
        return gap_covariates(cohort.missing if kept is None else cohort.missing[:, kept])[:, np.array(levels)]
    if source == "quality":
        return np.array(cohort.quality[variable], float)[:, None]
    if source == "censoring":  # as a percentage, it is on the scale of the other covariates
        return 100 * np.array(cohort.quality[variable], float)[:, None]
    if source == "stratum":
        return _indicators(_stratum_levels(cohort, variable), levels)
    column = getattr(cohort.roles, variable) if source == "role" else cohort.table.column(variable, "the model")
    if column is None:
        return np.full((len(cohort.subjects), len(terms)), np.nan)
    if levels == [None]:
        return _numbers(cohort, column, as_written)[:, None]
    names = [str(level) for level in levels]
    return _indicators([_level_of(cohort, column, subject, names) for subject in cohort.subjects], levels)


def _stratum_levels(cohort: Cohort, variable: str) -> list[str]:
    return [value.casefold() for value in {"site": cohort.sites, "denoising": cohort.denoising}[variable]]


def _levels(cohort: Cohort, column: str) -> Sequence[str | None]:
    read = cohort.table.read(column)
    if isinstance(read, Numbers):
        return [None]
    return sorted({read.key(value) for value in read.of(cohort.subjects) if value})


def _indicators(values: Sequence[str | None], levels: Sequence[object]) -> Array:
    return np.array([[np.nan if value is None else value == level for level in levels] for value in values], float)


def _level_of(cohort: Cohort, column: str, subject: str, levels: list[str]) -> str | None:
    """Return the level that means what the person's value does. Format 1 could have both ``m`` and ``male``."""
    categories = cohort.table.categories(column)
    if (value := categories.by_person.get(subject)) is None:
        return None
    written = [cell.casefold() for cell in cohort.table.written(column, subject)]
    spelled = [level for level in levels if level in written]
    meant = (level for level in levels if categories.key(level) == categories.key(value))
    return spelled[0] if spelled else next(meant, value)


def _numbers(cohort: Cohort, column: str, as_written: bool) -> Array:
    read = cohort.table.read(column)
    if not isinstance(read, Numbers):  # codes, which the model took as a line
        return np.array([as_number(code or "") for code in read.of(cohort.subjects)], float)
    numbers = np.array(read.of(cohort.subjects), float)
    if not as_written:
        return numbers
    for index, subject in enumerate(cohort.subjects):
        written = [as_number(cell) for cell in cohort.table.written(column, subject)]
        if not np.isnan(numbers[index]) and None not in written:
            numbers[index] = np.mean(np.array(written))
    return numbers
