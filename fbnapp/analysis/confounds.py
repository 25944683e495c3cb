"""The confounds that a cohort has, and how the classes and the scores relate to each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fbnapp.analysis import terms
from fbnapp.analysis.cohort import Cohort
from fbnapp.analysis.frames import Rows
from fbnapp.analysis.table.spelling import AGE_COLUMNS, MOTION_COLUMNS, SEX_COLUMNS, simplified
from fbnapp.arrays import Array, Indices
from fbnapp.learning.adjusted_test import comparison_of
from fbnapp.learning.confounds import Confound
from fbnapp.learning.design import Design
from fbnapp.learning.numbers import centred_within
from fbnapp.learning.uncertainty import correlation_interval

TITLES = terms.QUALITY_TITLES | {
    "kept_frames": "scan length",
    "runs": "number of runs",
    "sessions": "number of sessions",
}
EXPECTED = ("age", "sex", "mean_fd", "kept_frames")
"""Those that a reviewer asks about, whether or not they vary or are known."""
_OWN_COLUMNS = {"age": AGE_COLUMNS, "sex": SEX_COLUMNS, "mean_fd": MOTION_COLUMNS}
_LEAST_MOTION_MM = 1e-3
_FEWEST_FOR_A_CORRELATION = 4


def confounds_of(cohort: Cohort, columns: Sequence[str], gaps: Array) -> list[Confound]:
    """Return the usual confounds, and these ``columns`` of the table.

    ``gaps`` are the covariates of missing regions that the model regresses out, in all its atlases.
    """
    quality = {name: np.array(values, float)[:, None] for name, values in cohort.quality.items()}
    found = [
        *(Confound(role, _values(cohort, terms.role_terms(cohort, role))) for role in ("age", "sex")),
        Confound("mean_fd", np.log(np.maximum(quality["mean_fd"], _LEAST_MOTION_MM))),
        Confound("kept_frames", np.log(quality["kept_frames"])),
        Confound("censored_share", quality["censored_share"]),
        Confound("missing_regions", gaps, "line"),
        Confound("tr", quality["tr"].round(2), "stratum"),  # headers give one TR with different rounding errors
        Confound("runs", np.array([[len(runs)] for runs in cohort.runs], float), "stratum"),
        Confound("sessions", np.array([[len(own)] for own in cohort.sessions], float), "stratum"),
    ]
    covered = {cohort.roles.label, cohort.roles.site, cohort.roles.age, cohort.roles.sex}
    covered |= {confound.name for confound in found} - set(cohort.table.columns)
    for column in dict.fromkeys(cohort.table.column(name, "--covariates") for name in columns):
        if column in covered:
            continue
        if column == cohort.roles.motion and all(run.mean_fd is None for runs in cohort.runs for run in runs):
            continue  # it is already the measure of motion
        found.append(Confound(column, _values(cohort, terms.column_terms(cohort, column, "--covariates"))))
    label = simplified(cohort.roles.label or "")
    return [
        confound
        for confound in found
        if label not in _OWN_COLUMNS.get(confound.name, ())
        and (confound.name in EXPECTED or terms.varies(confound.values))
    ]


def correlate_name(cohort: Cohort, name: str) -> str:
    """Return what ``correlates.tsv`` calls a variable of ``--correlates``: its column, or its role."""
    column = cohort.table.column(name, "--correlates")
    return {cohort.roles.age: "age", cohort.roles.sex: "sex"}.get(column, column)


def correlates_of(cohort: Cohort, names: Sequence[str]) -> list[Confound]:
    """Return the variables of ``--correlates``. They have the form of confounds, but nothing is adjusted for them."""
    return [
        Confound(correlate_name(cohort, name), _values(cohort, terms.column_terms(cohort, name, "--correlates")))
        for name in names
    ]


def describe(confounds: Sequence[Confound], design: Design, scores: Array) -> list[dict[str, Any]]:
    """Say for each how many people it is known for, how it goes with the label, and what it alone costs the model."""
    plain = comparison_of(design, []).estimate(scores).value
    described = []
    for confound in confounds:
        difference = cost = np.nan
        if terms.varies(confound.values):
            differences = [_difference(own, design) for own in confound.values.T]
            difference = differences[0] if len(differences) == 1 else max(map(abs, differences))
            cost = plain - comparison_of(design, [confound]).estimate(scores).value
        described.append(
            {
                "variable": confound.name,
                "known": int(confound.known.sum()),
                "measured": confound.is_measured,
                "difference": _rounded(difference),
                "cost": _rounded(cost),
            }
        )
    return described


def correlate_rows(confounds: Sequence[Confound], asked_for: Sequence[Confound], design: Design, scores: Array) -> Rows:
    """Correlate the score with each variable, among people with the same label.

    That is inside each class, where a class of several has its own score. For a number it is the partial correlation.
    """
    rows = []
    mean = scores.mean(axis=0)
    classes = design.target.names
    # Several categories have no order.
    ordered = [
        own for own in confounds if terms.varies(own.values) and (own.values.shape[1] == 1 or own.form == "line")
    ]
    for confound in {own.name: own for own in (*ordered, *asked_for)}.values():
        values = confound.values[:, 0]
        for code, name in enumerate(classes or [None]):
            among = np.flatnonzero(~np.isnan(values) & (design.labels == code if classes else True))
            score = mean[among, min(code, mean.shape[1] - 1)]  # two classes share one score
            people = len(np.unique(design.families[among]))
            correlation = np.nan
            if people >= _FEWEST_FOR_A_CORRELATION:
                correlation = _correlation(score, values[among], design.labels[among], design.strata[among])
            freedom = people - len(np.unique(design.strata[among]))
            if not classes:  # allowing for the number costs one more
                freedom -= 1
            low, high = correlation_interval(correlation, freedom)
            cells = {"correlation": correlation, "ci_low": low, "ci_high": high}
            rows.append({"variable": confound.name, "class": name, **cells})
    return rows


def _rounded(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 4) + 0.0  # adding 0 turns -0.0 into 0.0


def _values(cohort: Cohort, own: list[terms.Term]) -> Array:
    """Of two categories the second says all."""
    values = terms.term_values(cohort, own)
    return values[:, 1:] if values.shape[1] == 2 else values


def _difference(values: Array, design: Design) -> float:
    known = ~np.isnan(values)
    values = centred_within(values[known], design.strata[known])
    if np.allclose(values, 0):
        return 0.0
    return design.target.association(values, design.labels[known], design.strata[known])


def _correlation(scores: Array, values: Array, labels: Array, strata: Indices) -> float:
    """Spearman's, within strata, and beyond the labels if those vary."""
    from scipy.stats import rankdata  # slow to import

    *ranks, of_labels = (centred_within(rankdata(own), strata) for own in (scores, values, labels))
    if not np.allclose(of_labels, 0):
        ranks = [own - of_labels * (own @ of_labels) / (of_labels @ of_labels) for own in ranks]
    norms = np.linalg.norm(ranks, axis=1)
    return float(ranks[0] @ ranks[1] / norms.prod()) if not np.isclose(norms, 0).any() else np.nan
