"""Table 1: what the groups of a study are like, how far they differ, and what is missing."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from fbnapp.analysis.outcome import Analysis
from fbnapp.reports.page import Table

MEASURES = {
    "age": "Age (years)",
    "mean_fd": "Mean FD (mm)",
    "censored_share": "Share of frames censored",
    "kept_frames": "Kept frames",
}
_OTHER_FIGURES = {"tr": "TR (s)", "degrees_of_freedom": "Degrees of freedom", "missing_regions": "Missing regions"}
_MOST_LEVELS = 25


def characteristics(
    analysis: Analysis, groups: Mapping[str, pd.DataFrame], title: str, with_class: bool = False
) -> Table:
    """Describe every column in use. Of two groups, a difference is the second less the first."""
    people, further = analysis.included, analysis.facts.further_columns
    measures = {name: text for name, text in (MEASURES | _OTHER_FIGURES).items() if _tells_something(people[name])}
    measures |= {name: name for name, holds in further.items() if holds == "numbers"}
    if number := analysis.facts.number:
        measures = {"label": f"{number} ({analysis.facts.unit})" if analysis.facts.unit else number} | measures
    categories = {"label": "Class"} if with_class and analysis.facts.classes else {}
    categories |= {name: name.capitalize() for name in ("sex", "site") if people[name].notna().any()}
    categories |= {name: name for name, holds in further.items() if holds == "categories"}

    rows: list[list[object]] = [["People", *map(len, groups.values()), "", ""]]
    for name, text in measures.items():
        columns = [own[name] for own in groups.values()]
        rows.append([text, *map(_mean_and_deviation, columns), _difference(columns), _missing(columns)])
    for name, text in categories.items():
        rows += _category_rows(text, [own[name] for own in groups.values()])
    between = " less ".join(list(groups)[::-1]) if len(groups) == 2 else "the largest between two groups"
    caption = (
        f"{title} Numbers are mean ± SD, and categories a count with its share of those who have a value. The "
        f"standardised difference is {between}, in pooled SD; one beyond 0.1 is often called an imbalance. "
        "Missing values are counted for each group."
    )
    return Table(caption, ["", *groups, "Standardised difference", "Missing"], rows)


def standardised_difference(first: "pd.Series[float]", second: "pd.Series[float]") -> float:
    """Return the second mean less the first, over the root of the mean variance. It is NaN if neither varies."""
    is_a_share = first.dtype == bool
    spread = np.sqrt(np.mean([own.astype(float).var(ddof=0 if is_a_share else 1) for own in (first, second)]))
    return float((second.mean() - first.mean()) / spread) if spread > 1e-12 else np.nan


def _tells_something(values: "pd.Series[float]") -> bool:
    return bool(values.fillna(0).any())


def _category_rows(title: str, columns: list["pd.Series[str]"]) -> Iterator[list[object]]:
    counts = pd.concat(columns).value_counts()
    shown = sorted(counts.index[:_MOST_LEVELS])
    more = f" (the {len(shown)} commonest of {len(counts)})" if len(shown) < len(counts) else ""
    yield [title + more, *[""] * len(columns), "", _missing(columns)]
    for level in shown:
        flags = [own.dropna() == level for own in columns]
        cells = [f"{own.sum()} ({own.mean():.0%})" if len(own) else "n/a" for own in flags]
        yield [f"\N{EM SPACE}{level}", *cells, _difference(flags), ""]


def _mean_and_deviation(values: "pd.Series[float]") -> str:
    mean, deviation = (
        np.format_float_positional(x, 3, fractional=False, trim="-") for x in (values.mean(), values.std())
    )
    if not values.count():
        return "n/a"
    return f"{mean} ± {deviation}" if values.count() > 1 else mean


def _difference(columns: list["pd.Series[float]"]) -> str:
    differences = np.array([standardised_difference(*pair) for pair in combinations(columns, 2)])
    if np.isnan(differences).all():
        return "n/a"
    return f"{differences[0] if len(columns) == 2 else np.nanmax(np.abs(differences)):z.2f}"


def _missing(columns: list["pd.Series[float]"] | list["pd.Series[str]"]) -> str:
    counts = [int(own.isna().sum()) for own in columns]
    return " / ".join(map(str, counts)) if any(counts) else "0"
