"""Ridge regression with covariates regressed out, for all folds from one inverse.

With features X (people, features), covariates Z (people, covariates), responses Y (people, scores),
the kernel K = X Xᵀ, a penalty λ on the weights and a slight one Γ on the slopes, the joint fit solves

    [K + λI   Z] [α]   [Y]
    [Zᵀ      -Γ] [β] = [0]

and has the weights Xᵀα. These are also the weights of a ridge regression on features from which Z
was regressed out, whose score is x Xᵀα - z (γ - β), where γ are the slopes of Y on Z alone.

Nothing in K is learned from other people. So the inverse M of that matrix serves every fold and
every permutation: a fit without the test people T follows from it, and equals a refit exactly.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.adjustment import Regression, slope_penalty, with_intercept
from fbnapp.learning.design import Design
from fbnapp.learning.engine import blocks

_LEAST_UNEXPLAINED = 0.01
"""A sum of squares that the covariates leave of the responses, over their squared range. One wrong label adds 1."""


class Solved(NamedTuple):
    """One training fold's fit. A score is ``K[person] @ dual - regression.predict(z) - threshold``."""

    dual: Array
    """(people, scores): α, which is zero for those who are not in training."""
    regression: Regression
    threshold: Array
    inner_scores: Callable[[], Array]
    """Scores each training family by the others."""


class _Deletion(NamedTuple):
    """Fits without the test people. Every field has one entry for each fold first."""

    tests: Indices
    """(folds, size): T."""
    errors: Array
    """(folds, size, scores): the test people's residuals E under the joint fit."""
    joint_slopes: Array
    """(folds, covariates, scores): β."""
    plain_slopes: Array
    """(folds, covariates, scores): γ."""
    moments: Array
    """(folds, covariates, covariates): ZᵀZ + Γ over the training people."""
    learnable: Array
    """(folds, 1, scores): false where the covariates give the labels away, and leave only rounding error to fit."""


class KernelRidge:
    """Holds M for everyone. ``kernel`` is K + λI."""

    def __init__(self, kernel: Array, nuisance: Array) -> None:
        self.nuisance, self.people = nuisance, len(kernel)
        self.covariates = with_intercept(nuisance)
        self.slope_penalty = slope_penalty(nuisance.shape[1])
        self.inverse = np.linalg.inv(np.block([[kernel, self.covariates], [self.covariates.T, -self.slope_penalty]]))
        # A two-valued covariate needs no clipping: where training saw one value, its slope is zero.
        self.graded = [index for index, column in enumerate(self.covariates.T) if len(np.unique(column)) > 2]

    def solve(self, design: Design, train: Indices) -> Solved:
        """Fit to the training rows."""
        # The others' labels must play no part. Taking them out cancels whatever stands in their place.
        responses = np.tile(design.responses[train[0]], (self.people, 1))
        responses[train] = design.responses[train]
        responses -= _origin(design, train)
        solution = self._solve(responses)
        deletion = self._delete(responses, solution, np.setdiff1d(np.arange(self.people), train)[None])
        dual = self._dual(solution, deletion)

        slopes = (deletion.plain_slopes - deletion.joint_slopes) * deletion.learnable
        regression = Regression.over(self.nuisance[train], slopes[0])
        threshold = self._threshold(responses, dual, deletion)[0, 0] if design.target.has_classes else np.zeros(1)
        inner_scores = partial(self._families_left_out, design, train, dual[0], deletion, threshold)
        return Solved(dual[0], regression, threshold, inner_scores)

    def ranking_scores(self, design: Design, folds: Indices, pooled: bool) -> Array:
        """Score all folds of one size together, without forming any model.

        A place is an entry of the flattened (repeats, people) array, so its person is ``place % people``.
        Sorted by fold, the places in folds of one size make a (folds, size) array.
        """
        responses = design.responses - _origin(design, np.arange(self.people))
        solution = self._solve(responses)
        scores = np.empty((folds.size, responses.shape[1]))
        fold_of = (folds + self.people * np.arange(len(folds))[:, None]).ravel()  # each repeat has codes of its own
        order = np.argsort(fold_of, kind="stable")
        sizes = np.bincount(fold_of)[fold_of[order]]
        for size in np.unique(sizes):
            places = order[sizes == size].reshape(-1, size)
            for block in blocks(len(places), size * self.people):
                deletion = self._delete(responses, solution, places[block] % self.people)
                held_out = self._held_out(responses, deletion)
                if pooled and design.target.has_classes:
                    held_out -= self._threshold(responses, self._dual(solution, deletion), deletion)
                scores[places[block]] = held_out
        return scores.reshape(*folds.shape, -1)

    def _solve(self, responses: Array) -> Array:
        """Return α above β for everyone, as (people + covariates, scores)."""
        return self.inverse[:, : self.people] @ responses

    def _delete(self, responses: Array, solution: Array, tests: Indices) -> _Deletion:
        """Take each fold's test people out of everyone's solution.

        Their residuals are E = M[T, T]⁻¹ α[T], and the solution without them is less by M[:, T] E.
        The plain slopes come from everyone's cross-products, less those of T.
        """
        errors = np.linalg.solve(self._test_blocks(tests), solution[tests])
        joint_slopes = solution[self.people :] - self.inverse[:, self.people :][tests].mT @ errors

        removed = self.covariates[tests]
        moments = self.covariates.T @ self.covariates + self.slope_penalty - removed.mT @ removed
        products = self.covariates.T @ responses - removed.mT @ responses[tests]
        plain_slopes = np.linalg.solve(moments, products)

        squares = (responses**2).sum(axis=0) - (responses[tests] ** 2).sum(axis=1, keepdims=True)
        unexplained = squares - (plain_slopes * products).sum(axis=1, keepdims=True)
        learnable = unexplained > _LEAST_UNEXPLAINED * np.ptp(responses) ** 2
        return _Deletion(tests, errors, joint_slopes, plain_slopes, moments, learnable)

    def _held_out(self, responses: Array, deletion: _Deletion) -> Array:
        """Return the test people's scores before the threshold, as (folds, size, scores)."""
        covariates, training = self.covariates[deletion.tests], self._training(deletion.tests)
        from_features = responses[deletion.tests] - deletion.errors - covariates @ deletion.joint_slopes
        for column in self.graded:
            values = np.where(training, self.covariates[:, column], np.nan)
            low, high = np.nanmin(values, axis=1, keepdims=True), np.nanmax(values, axis=1, keepdims=True)
            covariates[..., column] = np.clip(covariates[..., column], low, high)
        return (from_features - covariates @ (deletion.plain_slopes - deletion.joint_slopes)) * deletion.learnable

    def _dual(self, solution: Array, deletion: _Deletion) -> Array:
        """Return each fold's α as (folds, people, scores). It is zero for the test people."""
        dual = solution[: self.people] - self.inverse[deletion.tests, : self.people].mT @ deletion.errors
        return dual * self._training(deletion.tests)[..., None] * deletion.learnable

    def _threshold(self, responses: Array, dual: Array, deletion: _Deletion) -> Array:
        """Return (folds, 1, scores): midway between the classes' leave-one-out scores within the training fold.

        That takes the training prior out: with unequal classes, neither is favoured.
        """
        training = self._training(deletion.tests)[..., None]
        inner = self._leave_one_out(responses, dual, deletion)
        means = [
            (inner * member).sum(axis=1, keepdims=True) / np.maximum(member.sum(axis=1, keepdims=True), 1)
            for member in (training * responses, training * (1 - responses))
        ]
        return (means[0] + means[1]) / 2 * deletion.learnable

    def _leave_one_out(self, responses: Array, dual: Array, deletion: _Deletion) -> Array:
        """Return (folds, people, scores): each training person's score from the rest of the training fold.

        A score is the residual of the plain fit less that of the joint fit. Left out, the first is the
        usual one over 1 - leverage. The second is α[i] / M[i, i], where the fold's own inverse is
        M - M[:, T] M[T, T]⁻¹ M[T, :].
        """
        tests, training = deletion.tests, self._training(deletion.tests)[..., None]
        leverage = (self.covariates @ np.linalg.inv(deletion.moments) * self.covariates).sum(axis=2, keepdims=True)
        plain_errors = (responses - self.covariates @ deletion.plain_slopes) / (1 - leverage * training)

        test_rows = self.inverse[tests, : self.people]
        lost = np.einsum("ftp,ftp->fp", test_rows, np.linalg.inv(self._test_blocks(tests)) @ test_rows)
        diagonal = np.where(training, (np.diag(self.inverse)[: self.people] - lost)[..., None], 1)
        return plain_errors - dual / diagonal

    def _families_left_out(
        self, design: Design, train: Indices, dual: Array, deletion: _Deletion, threshold: Array
    ) -> Array:
        """Return (training people, scores) as :meth:`_leave_one_out` does, for one fold and whole families F.

        Each division by a diagonal entry becomes a solve with the block [F, F].
        """
        test_rows = self.inverse[deletion.tests[0], : self.people].T
        scaled_rows = np.linalg.solve(self._test_blocks(deletion.tests)[0], test_rows.T).T
        scaled_covariates = self.covariates @ np.linalg.inv(deletion.moments[0])
        residuals = design.responses - _origin(design, train) - self.covariates @ deletion.plain_slopes[0]

        scores = np.empty((len(train), dual.shape[1]))
        for places in design.subset(train).families_by_size():
            rows = train[places]  # (families, members)
            leverage = scaled_covariates[rows] @ self.covariates[rows].mT
            own_inverse = self._test_blocks(rows) - scaled_rows[rows] @ test_rows[rows].mT
            plain_errors = np.linalg.solve(np.eye(rows.shape[1]) - leverage, residuals[rows])
            scores[places] = plain_errors - np.linalg.solve(own_inverse, dual[rows])
        return scores * deletion.learnable[0] - threshold

    def _test_blocks(self, tests: Indices) -> Array:
        """Return M[T, T] as (folds, size, size)."""
        return self.inverse.take(tests[:, :, None] * len(self.inverse) + tests[:, None, :])

    def _training(self, tests: Indices) -> Array:
        training = np.ones((len(tests), self.people), bool)
        np.put_along_axis(training, tests, False, axis=1)
        return training


def _origin(design: Design, rows: Indices) -> float:
    """The intercept absorbs any origin. A number far from zero, such as a year, would only cost precision."""
    return 0.0 if design.target.has_classes else float(design.labels[rows].mean())
