"""The primary model's learner, and what it does about missing features."""

from dataclasses import dataclass, replace

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.adjustment import Regression, column_means, impute
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data, Fit, Fitter, Predictor
from fbnapp.learning.learners import Context, Learner, Memory
from fbnapp.learning.ridge import PENALTY, RidgeFitter, RidgeModel
from fbnapp.learning.targets import Target


@dataclass(frozen=True)
class ImputingModel:
    """Puts the training mean in place of each missing feature."""

    fill: Array
    ridge: Predictor

    def decide(self, data: Data) -> Array:
        """Return the scores."""
        return self.ridge.decide(replace(data, features=impute(data.features, self.fill)))


@dataclass(frozen=True)
class RidgeLearner(Learner):
    """The penalty suits features of about unit norm."""

    penalty: float = PENALTY

    parts = (RidgeModel, Regression, ImputingModel)
    memory = Memory(shared=2, per_fold=0, kernels=6)

    def seconds(self, people: int, regions: int) -> float:
        return 1e-11

    def bind(self, data: Data, context: Context) -> Fitter:
        fitter = RidgeFitter if context.gaps_count_as_zero else ImputingRidgeFitter
        return fitter(data, self.penalty, context)

    def sentence(self, features: str, target: Target, tuned: bool) -> str:
        coding = (
            ", with a class coded 1 against 0 for the rest and a threshold midway between the mean leave-one-out "
            "scores of the two in training"
        )
        loss = f"squared error plus {self.penalty:g} times the squared weights, with a free intercept"
        return f"applied ridge regression ({loss}) to {features}{coding * target.has_classes}"

    @property
    def rescalable(self) -> bool:
        return False  # the kernel would then depend on the training fold


class ImputingRidgeFitter(Fitter):
    """Fits :class:`ImputingModel`. With gaps to fill, each fold has a kernel of its own, which is much slower."""

    def __init__(self, data: Data, penalty: float, context: Context) -> None:
        self.data, self.penalty, self.context = data, penalty, context
        unknown = np.isnan(data.features)
        has_gaps = (unknown.any(axis=0) & ~unknown.all(axis=0)).any()
        self.for_all_folds = None if has_gaps else RidgeFitter(data, penalty, context)
        self.is_quick_to_permute = not has_gaps

    def fit(self, design: Design, train: Indices) -> Fit:
        fill, fitter = column_means(self.data.features[train]), self.for_all_folds
        if fitter is None:
            filled = replace(self.data, features=impute(self.data.features, fill))
            fitter = RidgeFitter(filled, self.penalty, self.context)
        fit = fitter.fit(design, train)
        return replace(fit, build=lambda: ImputingModel(fill, fit.predictor))

    def scores_after(self, design: Design, train: Indices, test: Indices) -> Array:
        if self.for_all_folds is None:
            return super().scores_after(design, train, test)
        return self.for_all_folds.scores_after(design, train, test)

    def ranking_scores(self, design: Design, folds: Indices, pooled: bool) -> Array:
        if self.for_all_folds is None:
            return super().ranking_scores(design, folds, pooled)
        return self.for_all_folds.ranking_scores(design, folds, pooled)

    def score_matrix(self, basis: Array, design: Design) -> Array | None:
        return self.for_all_folds.score_matrix(basis, design) if self.for_all_folds else None
