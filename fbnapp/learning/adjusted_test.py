"""Test whether scores tell the classes apart beyond the confounds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.engine import Fitter
from fbnapp.learning.metrics import Estimate
from fbnapp.learning.overlap import Overlap
from fbnapp.learning.permutation import p_values


class Adjusted(NamedTuple):
    """An adjusted AUC, and its p-value, which is NaN without permutations."""

    estimate: Estimate
    p_value: float


def refitted(fitter: Fitter, overlap: Overlap, together: Indices, permutations: int, seed: int) -> Adjusted | None:
    """Regress the confounds out in training, and score again for every permutation. ``None`` if that is costly.

    People with one code in ``together`` are left out together.
    """
    matrix = fitter.score_matrix(overlap.basis, replace(overlap.design, families=together))
    if matrix is None:
        return None
    estimate = overlap.auc((matrix @ overlap.design.responses)[None])
    null = overlap.null(lambda member, _: matrix @ member, permutations, seed)
    return Adjusted(estimate, _p_value(estimate.value, null))


def with_fixed_scores(scores: Array, overlap: Overlap, permutations: int, seed: int, inflation: float) -> Adjusted:
    """Keep (repeats, people, scores) as they are, and permute only the labels (Spisak 2022).

    Cross-validated scores depend on the labels, which this leaves out. So the null's variance is multiplied by
    ``inflation``, as that of the intervals is.
    """
    estimate = overlap.auc(scores)
    if not permutations:
        return Adjusted(estimate, np.nan)
    mean = scores.mean(axis=0)
    null = overlap.null(lambda member, column: np.broadcast_to(mean[:, [column]], member.shape), permutations, seed)
    widened = null.mean() + np.sqrt(inflation) * (null - null.mean())
    return Adjusted(estimate, _p_value(estimate.value, widened))


def _p_value(value: float, null: Array) -> float:
    return float(p_values(np.array([value]), null[:, None])[0]) if null.size else np.nan
