"""Test whether scores tell the classes apart, or follow a number, beyond the confounds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.confounds import Confound
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Fitter
from fbnapp.learning.metrics import Estimate
from fbnapp.learning.overlap import Overlap
from fbnapp.learning.permutation import p_values
from fbnapp.learning.residuals import Residuals

Comparison: TypeAlias = Overlap | Residuals


def comparison_of(design: Design, confounds: Sequence[Confound]) -> Comparison:
    """Set a study up so that only people who are alike in the confounds are compared."""
    return (Overlap if design.target.has_classes else Residuals)(design, confounds)


class Adjusted(NamedTuple):
    """An adjusted AUC or correlation, and its p-value, which is NaN without permutations."""

    estimate: Estimate
    p_value: float


def refitted(
    fitter: Fitter, comparison: Comparison, together: Indices, permutations: int, seed: int
) -> Adjusted | None:
    """Regress the confounds out in training, and score again for every permutation. ``None`` if that is costly.

    People with one code in ``together`` are left out together.
    """
    matrix = fitter.score_matrix(comparison.basis, replace(comparison.design, families=together))
    if matrix is None:
        return None
    estimate = comparison.estimate((matrix @ comparison.responses)[None])
    null = comparison.null(lambda member, _: matrix @ member, permutations, seed)
    return Adjusted(estimate, _p_value(estimate.value, null))


def with_fixed_scores(
    scores: Array, comparison: Comparison, permutations: int, seed: int, inflation: float
) -> Adjusted:
    """Keep (repeats, people, scores) as they are, and permute only the labels (Spisak 2022).

    Cross-validated scores depend on the labels, which this leaves out. So the null's variance is multiplied by
    ``inflation``, as that of the intervals is.
    """
    estimate = comparison.estimate(scores)
    if not permutations:
        return Adjusted(estimate, np.nan)
    mean = scores.mean(axis=0)
    null = comparison.null(lambda member, column: np.broadcast_to(mean[:, [column]], member.shape), permutations, seed)
    widened = null.mean() + np.sqrt(inflation) * (null - null.mean())
    return Adjusted(estimate, _p_value(estimate.value, widened))


def _p_value(value: float, null: Array) -> float:
    return float(p_values(np.array([value]), null[:, None])[0]) if null.size else np.nan
