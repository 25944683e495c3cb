"""Connectome-based predictive modelling (Shen et al. 2017), the field's baseline for a number."""

from dataclasses import dataclass

import numpy as np

from fbnapp.arrays import Array
from fbnapp.learning.classifiers import Linear, logistic
from fbnapp.learning.learners import Learner
from fbnapp.learning.selection import SelectionLearner
from fbnapp.learning.targets import Target
from fbnapp.networks.features import TuningGrid


@dataclass(frozen=True)
class CpmLearner(SelectionLearner):
    """Sums the edges that pass the test, each with its sign, and fits a line to that one strength."""

    p_threshold: float | None = 0.01

    def train(self, features: Array, labels: Array, target: Target, seed: int) -> Linear:
        responses = target.responses(labels)
        signs = np.sign(features.T @ responses)  # the features are centred, so these are their correlations'
        strengths = features @ signs
        if target.has_classes:
            line = logistic(strengths, labels, seed)
            return Linear(signs @ line.weights, line.intercept)
        slope = np.linalg.lstsq(strengths, responses - responses.mean())[0]
        return Linear(signs @ slope, np.zeros(1))

    def sentence(self, features: str, target: Target, tuned: bool) -> str:
        line = "logistic regression" if target.has_classes else "line"
        return (
            f"selected edges of {features} by {target.selection_test} (p < {self.p_threshold:g}), summed them with "
            f"their signs, and fitted a {line} to that sum [@shen2017]"
        )

    def grids(self) -> list[TuningGrid]:
        return []

    def with_options(self, classifier: str | None, p_threshold: float | None) -> Learner:
        return self  # a baseline stays as published
