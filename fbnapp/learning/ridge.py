"""Ridge regression on features, with covariates regressed out. The algebra is in :mod:`.kernel_ridge`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning import left_out
from fbnapp.learning.adjustment import Regression
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data, Evidence, Fit, Fitter, blocks
from fbnapp.learning.kernel_ridge import KernelRidge, Solved
from fbnapp.learning.learners import Context

PENALTY = 1.0
"""As large as one person's squared feature norm: most of a single scan's network is noise."""
_ENTRIES_AT_ONCE = 2**23


@dataclass(frozen=True)
class RidgeModel:
    """Weights on the features, and the part of their sum that the covariates predict."""

    weights: Array
    regression: Regression
    threshold: Array

    def decide(self, data: Data) -> Array:
        """Return the scores."""
        return np.nan_to_num(data.features) @ self.weights - self.regression.predict(data.nuisance) - self.threshold


def kernel_of(features: Array) -> Array:
    """Return X Xᵀ in double precision, with no whole copy of X. Missing features count as zero."""
    kernel = np.zeros((len(features), len(features)))
    for block in blocks(features.shape[1], len(features), _ENTRIES_AT_ONCE):
        columns = np.nan_to_num(features[:, block].astype(float), copy=False)
        kernel += columns @ columns.T
    return kernel


def weights_of(features: Array, dual: Array) -> Array:
    """Return Xᵀα in the same way."""
    columns = blocks(features.shape[1], len(features), _ENTRIES_AT_ONCE)
    return np.vstack([np.nan_to_num(features[:, block].astype(float), copy=False).T @ dual for block in columns])


class RidgeFitter(Fitter):
    """Fits :class:`RidgeModel`. Missing features count as zero.

    With the kernels of other atlases in its context, it is fitted to the mean of all. Its scores are then the whole
    model's, and its predictor has the weights of its own atlas alone.
    """

    is_quick_to_permute = True

    def __init__(self, data: Data, penalty: float = PENALTY, context: Context | None = None) -> None:
        self.data, self.penalty, self.context = data, penalty, context or Context()
        has_gaps = np.isnan(data.features.sum(axis=1)).any()
        self.features = np.nan_to_num(data.features) if has_gaps else data.features
        self.kernel = (kernel_of(self.features) + self.context.other_kernels) / self.context.atlases
        self.kernel[np.diag_indices(len(self.kernel))] += penalty
        self.ridge = KernelRidge(self.kernel, data.nuisance)

    def fit(self, design: Design, train: Indices) -> Fit:
        solved = self.ridge.solve(design, train)
        return Fit(
            build=partial(self._model, solved),
            scores=partial(self._scores, solved),
            evidence=partial(self._activation_pattern, solved, train),
            inner_scores=solved.inner_scores,
            dual=solved.dual,
        )

    def scores_after(self, design: Design, train: Indices, test: Indices) -> Array:
        """Invert the small kernel of these people alone, which is quicker than taking all the others out."""
        ridge = KernelRidge(self.kernel[np.ix_(train, train)], self.data.nuisance[train])
        solved = ridge.solve(design.subset(train), np.arange(len(train)))
        dual = np.zeros((len(self.kernel), solved.dual.shape[1]))
        dual[train] = solved.dual
        return self._scores(solved._replace(dual=dual), test)

    def ranking_scores(self, design: Design, folds: Indices, pooled: bool) -> Array:
        return self.ridge.ranking_scores(design, folds, pooled)

    def score_matrix(self, basis: Array, design: Design) -> Array:
        return left_out.score_matrix(self.kernel, basis, design)

    def _model(self, solved: Solved) -> RidgeModel:
        weights = weights_of(self.features, solved.dual) / self.context.atlases
        return RidgeModel(weights, solved.regression, solved.threshold)

    def _scores(self, solved: Solved, rows: Indices) -> Array:
        from_features = self.kernel[rows] @ solved.dual - self.penalty * solved.dual[rows]  # the kernel holds λI
        return from_features - solved.regression.predict(self.data.nuisance[rows]) - solved.threshold

    def _activation_pattern(self, solved: Solved, train: Indices) -> Evidence:
        """Return each feature's covariance with the training scores (Haufe et al. 2014)."""
        scores = np.zeros(solved.dual.shape, self.features.dtype)
        scores[train] = self._scores(solved, train) + solved.threshold
        return Evidence.strongest(*self.context.pooled((self.features.T @ scores).astype(float) / len(train)))
