"""The field's default: covariances in the tangent space at their geometric mean (Varoquaux et al. 2010)."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from fbnapp.arrays import Array, Indices, Mask, Network
from fbnapp.learning.adjustment import Adjustment, Regression, column_means
from fbnapp.learning.classifiers import CLASSIFIERS, Linear
from fbnapp.learning.combat import Combat
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data, Evidence, Fit, Fitter
from fbnapp.learning.learners import Context, Learner, Memory
from fbnapp.learning.targets import Target
from fbnapp.networks.matrices import from_upper_triangle, map_eigenvalues, upper_triangle, with_missing

_PRECISE = 1e-5
_FOR_CLASSIFICATION = 0.02  # less than the mean's own sampling error, and the intercept absorbs it to first order
_MAX_STEPS = 30
_FLOOR = 1e-8


@dataclass(frozen=True)
class TangentSpace:
    """Covariances come and go as upper triangles with the diagonal. Embedded ones have no diagonal."""

    reference: Network

    @classmethod
    def fit(
        cls, covariances: Array, logarithms: Array | None = None, tolerance: float = _PRECISE
    ) -> tuple[Self, Array]:
        """Find the geometric mean, and return the covariances embedded there.

        ``logarithms`` are the covariances' own, if they are at hand. The search ends when the mean
        of the embedded matrices is ``tolerance`` times the size of one of them.
        """
        logarithms = log_whitened(covariances) if logarithms is None else logarithms
        reference = map_eigenvalues(from_upper_triangle(column_means(logarithms), diagonal=True), np.exp)
        for _ in range(_MAX_STEPS):
            space = cls(reference)
            logarithms = log_whitened(covariances, reference)
            gradient = from_upper_triangle(column_means(logarithms), diagonal=True)
            sample = [from_upper_triangle(np.nan_to_num(row), diagonal=True) for row in logarithms[:16]]
            if np.linalg.norm(gradient) <= tolerance * np.mean([np.linalg.norm(matrix) for matrix in sample]):
                break
            root = map_eigenvalues(reference, np.sqrt)
            reference = root @ map_eigenvalues(_newton_step(gradient, sample), np.exp) @ root
        return space, space._off_diagonal(logarithms)

    def embed(self, covariances: Array) -> Array:
        """Return the features of other people."""
        return self._off_diagonal(log_whitened(covariances, self.reference))

    @property
    def edges(self) -> Mask:
        """Which entries of a covariance's triangle are off the diagonal."""
        return upper_triangle(~np.eye(len(self.reference), dtype=bool), diagonal=True)

    def _off_diagonal(self, triangles: Array) -> Array:
        return triangles.compress(self.edges, axis=1)


def log_whitened(covariances: Array, reference: Network | None = None) -> Array:
    """Return ``log(R^-1/2 C R^-1/2)`` for each covariance, on its present regions."""
    whitenings: dict[bytes, Array] = {}
    logarithms = np.empty(covariances.shape, np.float32)
    for index, triangle in enumerate(covariances):
        matrix = from_upper_triangle(triangle, diagonal=True)
        present = ~np.isnan(np.diag(matrix))
        matrix = matrix if present.all() else matrix[np.ix_(present, present)]
        if reference is not None:
            if (key := present.tobytes()) not in whitenings:
                whitenings = dict(list(whitenings.items())[:8])  # patterns of missing regions may all differ
                whitenings[key] = map_eigenvalues(reference[np.ix_(present, present)], lambda values: values**-0.5)
            matrix = whitenings[key] @ matrix @ whitenings[key]
        logarithm = map_eigenvalues(matrix, lambda values: np.log(np.maximum(values, _FLOOR)))
        logarithms[index] = upper_triangle(with_missing(logarithm, present), diagonal=True)
    return logarithms


def _newton_step(gradient: Array, sample: list[Array]) -> Array:
    """Divide the gradient by the curvature along it, which a few people's embedded matrices give well enough."""
    values, vectors = np.linalg.eigh(np.array(sample))
    half_gaps = np.maximum(np.abs(values[:, :, None] - values[:, None, :]) / 2, _FLOOR)
    along = vectors.swapaxes(1, 2) @ gradient @ vectors
    return gradient * np.sum(along**2) / np.sum(along**2 * half_gaps / np.tanh(half_gaps))


@dataclass(frozen=True)
class TangentModel:
    """Logistic or ridge regression in a tangent space."""

    space: TangentSpace
    adjustment: Adjustment
    classifier: Linear

    def decide(self, data: Data) -> Array:
        """Return the scores."""
        return self.classifier.decide(self.adjustment.apply(replace(data, features=self.space.embed(data.features))))


@dataclass(frozen=True)
class TangentLearner(Learner):
    """Takes the reference from the training fold."""

    parts = (TangentModel, TangentSpace, Adjustment, Regression, Combat, Linear)
    needs = "covariance"
    memory = Memory(shared=2, per_fold=9)

    def bind(self, data: Data, context: Context) -> Fitter:
        return TangentFitter(data, context.combat)

    def sentence(self, features: str, target: Target, tuned: bool) -> str:
        method = CLASSIFIERS["logistic"].method(target)
        return f"applied {method.description} to {features} in tangent space [@varoquaux2010]"


class TangentFitter(Fitter):
    """Fits :class:`TangentModel`."""

    def __init__(self, data: Data, combat: bool = False) -> None:
        self.data = data
        self.combat = combat
        self.logarithms = log_whitened(data.features)

    def fit(self, design: Design, train: Indices) -> Fit:
        training = self.data.take(train)
        space, embedded = TangentSpace.fit(training.features, self.logarithms[train], _FOR_CLASSIFICATION)
        adjustment, features = Adjustment.fit(replace(training, features=embedded), self.combat)
        classifier = CLASSIFIERS["logistic"].method(design.target).train(features, design.labels[train], 0)
        assert isinstance(classifier, Linear)
        pattern = features.T @ (features @ classifier.weights) / len(train)
        evidence = partial(Evidence.strongest, np.flatnonzero(space.edges), pattern)
        return Fit.on(self.data, TangentModel(space, adjustment, classifier), evidence)
