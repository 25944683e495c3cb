"""An SVM on the Jensen-Shannon kernel between co-activity distributions."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.adjustment import Regression, column_means, impute
from fbnapp.learning.classifiers import Linear, kernel_regression, kernel_svm
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data, Fit, Fitter, blocks
from fbnapp.learning.learners import Context, Learner, Memory
from fbnapp.learning.targets import Target


def divergences(these: Array, those: Array) -> Array:
    """Return the Jensen-Shannon divergence between each of these rows and each of those, as distributions."""
    these, those = (rows / rows.sum(axis=1, keepdims=True) for rows in (these, those))
    mixed = np.empty((len(these), len(those)))
    for block in blocks(len(those), those.shape[1], entries=2**17):
        mixed[:, block] = [_entropy((row + those[block]) / 2) for row in these]
    return np.maximum(mixed - (_entropy(these)[:, None] + _entropy(those)) / 2, 0)


def _entropy(rows: Array) -> Array:
    return -np.einsum("ij,ij->i", rows, np.log(np.maximum(rows, 1e-300)))


@dataclass(frozen=True)
class KernelMachine:
    """An SVM on ``exp(-divergence / width)``, with the covariates regressed out in the kernel's feature space."""

    width: Array
    regression: Regression
    classifier: Linear

    def decide(self, divergence: Array, nuisance: Array) -> Array:
        """Score people by their divergences from the training participants."""
        return self.classifier.decide(np.exp(-divergence / self.width) - self.regression.predict(nuisance))


@dataclass(frozen=True)
class JensenShannonModel:
    """A kernel machine with the distributions of those that it was trained on."""

    fill: Array
    distributions: Array
    machine: KernelMachine

    def decide(self, data: Data) -> Array:
        """Return the scores."""
        divergence = divergences(impute(data.features, self.fill), impute(self.distributions, self.fill))
        return self.machine.decide(divergence, data.nuisance)


@dataclass(frozen=True)
class JensenShannonLearner(Learner):
    """Compares whole distributions, so it selects nothing."""

    parts = (JensenShannonModel, KernelMachine, Regression, Linear)
    needs = "distribution"
    memory = Memory(shared=7, per_fold=5)

    def bind(self, data: Data, context: Context) -> Fitter:
        return JensenShannonFitter(data)

    def sentence(self, features: str, target: Target, tuned: bool) -> str:
        method = "an SVM" if target.has_classes else "ridge regression"
        return f"applied {method} with a Jensen-Shannon kernel to {features}"

    @property
    def rescalable(self) -> bool:
        return False  # rescaled values would be no distribution


class JensenShannonFitter(Fitter):
    """Fits :class:`JensenShannonModel`. Only the divergences of people with missing regions change between folds."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self.incomplete = np.flatnonzero(np.isnan(data.features.sum(axis=1)))
        placeholders = impute(data.features, np.ones(1))
        self.divergence = divergences(placeholders, placeholders)

    def fit(self, design: Design, train: Indices) -> Fit:
        training, divergence = self.data.take(train), self.divergence.copy()
        fill = column_means(training.features)
        if self.incomplete.size:
            filled = impute(self.data.features, fill)
            divergence[self.incomplete] = divergences(filled[self.incomplete], filled)
            divergence[:, self.incomplete] = divergence[self.incomplete].T
        within = divergence[np.ix_(train, train)]
        width = np.asarray(np.median(within[np.triu_indices(len(train), 1)]))

        kernel = np.exp(-within / width)
        regression = Regression.fit(training.nuisance, kernel)
        residual_maker = np.eye(len(train))
        residual_maker -= Regression.fit(training.nuisance, residual_maker).predict(training.nuisance)
        learn = partial(kernel_svm, balanced=True) if design.target.has_classes else kernel_regression
        dual = learn(residual_maker @ kernel @ residual_maker, design.labels[train])
        machine = KernelMachine(width, regression, Linear(residual_maker @ dual.weights, dual.intercept))
        model = JensenShannonModel(fill, training.features, machine)
        return Fit(
            lambda: model, lambda rows: machine.decide(divergence[np.ix_(rows, train)], self.data.nuisance[rows])
        )
