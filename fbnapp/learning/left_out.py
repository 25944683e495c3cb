"""Ridge regression's scores of people who were left out, for any labels, as one matrix product."""

import numpy as np

from fbnapp.arrays import Array
from fbnapp.learning.adjustment import SLOPE_PENALTY
from fbnapp.learning.design import Design
from fbnapp.learning.engine import blocks


def score_matrix(kernel: Array, basis: Array, design: Design) -> Array:
    """Return S, (people, people): ``S @ y`` scores each family by the others, with the basis regressed out in training.

    ``kernel`` is K + λI, in the notation of :mod:`fbnapp.learning.kernel_ridge`. A score is the residual of the plain
    fit, on the basis Z alone, less that of the joint fit. If R y are a fit's residuals, or are proportional to
    them, then R[T, T]⁻¹ R[T, :] y are those of the people T when they are left out. R is I - Z (ZᵀZ + Γ)⁻¹ Zᵀ for
    the plain fit, and the people's block of M for the joint one.
    """
    people, penalty = len(basis), SLOPE_PENALTY * np.eye(basis.shape[1])
    joint = np.linalg.inv(np.block([[kernel, basis], [basis.T, -penalty]]))[:people, :people]
    scores = np.eye(people) - basis @ np.linalg.solve(basis.T @ basis + penalty, basis.T)  # the plain R, until replaced
    for of_one_size in design.families_by_size():
        for block in blocks(len(of_one_size), of_one_size.shape[1] * people):
            rows = of_one_size[block]
            own = rows[:, :, None], rows[:, None, :]
            scores[rows] = np.linalg.solve(scores[own], scores[rows]) - np.linalg.solve(joint[own], joint[rows])
    return scores
