"""Ridge regression on features, with covariates regressed out. The algebra is in :mod:`.kernel_ridge`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning import left_out
from fbnapp.learning.adjustment import Regression
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data, Evidence, Fit, Fitter
from fbnapp.learning.kernel_ridge import KernelRidge
from fbnapp.learning.learners import Context

PENALTY = 1.0
"""As large as one person's squared feature norm: most of a single scan's network is noise."""


@dataclass(frozen=True)
class RidgeModel:
    """Weights on the features, and the part of their sum that the covariates predict."""

    weights: Array
    regression: Regression
    threshold: Array

    def decide(self, data: Data) -> Array:
        """Return the scores."""
        return np.nan_to_num(data.features) @ self.weights - self.regression.predict(data.nuisance) - self.threshold


class RidgeFitter(Fitter):
    """Fits :class:`RidgeModel`. Missing features count as zero."""

    def __init__(self, data: Data, penalty: float = PENALTY, context: Context | None = None) -> None:
        self.data, self.context = data, context or Context()
        self.features = np.nan_to_num(data.features.astype(float), copy=False)
        self.kernel = self.features @ self.features.T + penalty * np.eye(len(self.features))
        self.ridge = KernelRidge(self.kernel, data.nuisance)

    def fit(self, design: Design, train: Indices) -> Fit:
        solved = self.ridge.solve(design, train)
        model = RidgeModel(self.features.T @ solved.dual, solved.regression, solved.threshold)
        fit = Fit.on(self.data, model, partial(self._activation_pattern, model, train))
        return fit.with_inner_scores(solved.inner_scores)

    def scores_after(self, design: Design, train: Indices, test: Indices) -> Array:
        """Invert the small kernel of these people alone, which is quicker than taking all the others out."""
        ridge = KernelRidge(self.kernel[np.ix_(train, train)], self.data.nuisance[train])
        solved = ridge.solve(design.subset(train), np.arange(len(train)))
        from_features = self.kernel[np.ix_(test, train)] @ solved.dual
        return from_features - solved.regression.predict(self.data.nuisance[test]) - solved.threshold

    def ranking_scores(self, design: Design, folds: Indices, pooled: bool) -> Array:
        return self.ridge.ranking_scores(design, folds, pooled)

    def score_matrix(self, basis: Array, design: Design) -> Array:
        return left_out.score_matrix(self.kernel, basis, design)

    def _activation_pattern(self, model: RidgeModel, train: Indices) -> Evidence:
        """Return each feature's covariance with the training scores (Haufe et al. 2014)."""
        scores = np.zeros((len(self.features), model.weights.shape[1]))
        scores[train] = (self.features @ model.weights - model.regression.predict(self.data.nuisance))[train]
        return Evidence.strongest(*self.context.pooled(self.features.T @ scores / len(train)))
