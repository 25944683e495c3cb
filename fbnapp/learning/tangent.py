"""The field's default: covariances in the tangent space at their geometric mean (Varoquaux et al. 2010)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Self

import numpy as np

from fbnapp.arrays import Array, Indices, Mask, Network
from fbnapp.learning.adjustment import Adjustment, Regression, column_means
from fbnapp.learning.classifiers import CLASSIFIERS, Linear
from fbnapp.learning.combat import Combat
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data, Evidence, Fit, Fitter, FoldScores
from fbnapp.learning.learners import Context, Learner, Memory
from fbnapp.learning.recent import Recent
from fbnapp.learning.targets import Target
from fbnapp.networks.matrices import from_upper_triangle, map_eigenvalues, upper_triangle, with_missing

_STRICT_TOLERANCE = 1e-5
_TOLERANCE = 0.05  # the intercept absorbs this to first order, and the features are right to about 1%
_SHARED_TOLERANCE = 0.08
_FEWEST_TO_SHARE = 250  # the mean of fewer people is too far from that of twice as many
_SAMPLE = 16
_ROUNDING = 1e-6
_MAX_STEPS = 30
_FLOOR = 1e-8


@dataclass(frozen=True)
class TangentSpace:
    """Covariances come and go as upper triangles with the diagonal. Embedded ones have no diagonal."""

    reference: Network

    @classmethod
    def fit(
        cls, covariances: Array, inverses: Array | None = None, tolerance: float = _STRICT_TOLERANCE
    ) -> tuple[Self, Array]:
        """Find the geometric mean, and return the covariances embedded there.

        ``inverses`` are the covariances' own, if they are at hand. The search ends when the mean
        of the embedded matrices is ``tolerance`` times the size of one of them.
        """
        reference = _first_guess(covariances, inverted(covariances) if inverses is None else inverses)
        for _ in range(_MAX_STEPS):
            logarithms = log_whitened(covariances, reference)
            gradient = from_upper_triangle(column_means(logarithms), diagonal=True)
            # Scaling the reference only shifts the diagonals, which are no features, so that needs no further pass.
            shift = np.trace(gradient) / len(gradient) * np.eye(len(gradient))
            space = cls(reference * np.exp(shift[0, 0]))
            sample = [from_upper_triangle(np.nan_to_num(row), diagonal=True) - shift for row in logarithms[:_SAMPLE]]
            if np.linalg.norm(gradient - shift) <= tolerance * np.mean([np.linalg.norm(matrix) for matrix in sample]):
                break
            root = map_eigenvalues(space.reference, np.sqrt)
            reference = root @ map_eigenvalues(_newton_step(gradient - shift, sample), np.exp) @ root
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


def inverted(covariances: Array) -> Array:
    """Return each covariance's inverse, or NaN if it lacks a region."""
    inverses = np.full(covariances.shape, np.nan, np.float32)
    for row in np.flatnonzero(np.isfinite(covariances.sum(axis=1))):
        matrix = from_upper_triangle(covariances[row], diagonal=True)
        inverses[row] = upper_triangle(np.linalg.inv(matrix + _FLOOR * np.eye(len(matrix))), diagonal=True)
    return inverses


def _first_guess(covariances: Array, inverses: Array) -> Network:
    """Return the point midway between the arithmetic and the harmonic mean, of those who have every region.

    It needs only sums, and on real scans it is so near the geometric mean that the search is over at once.
    """
    complete = ~np.isnan(inverses[:, :1])
    if not complete.any():
        return np.eye(len(from_upper_triangle(covariances[0], diagonal=True)))
    mean, mean_inverse = (
        from_upper_triangle(own.mean(axis=0, dtype=float, where=complete), diagonal=True)
        for own in (covariances, inverses)
    )
    root = map_eigenvalues(mean, lambda values: np.maximum(values, _FLOOR) ** 0.5)
    return root @ map_eigenvalues(root @ mean_inverse @ root, lambda values: np.maximum(values, _FLOOR) ** -0.5) @ root


def log_whitened(covariances: Array, reference: Network) -> Array:
    """Return ``log(R^-1/2 C R^-1/2)`` for each covariance, on its present regions."""

    @lru_cache(maxsize=8)  # patterns of missing regions may all differ
    def whitening(present: bytes) -> Array:
        kept = np.frombuffer(present, bool)
        return map_eigenvalues(reference[np.ix_(kept, kept)], lambda values: values**-0.5)

    logarithms = np.empty(covariances.shape, np.float32)
    for index, triangle in enumerate(covariances):
        matrix = from_upper_triangle(triangle, diagonal=True)
        present = ~np.isnan(np.diag(matrix))
        matrix = matrix if present.all() else matrix[np.ix_(present, present)]
        whiten = whitening(present.tobytes())
        logarithm = map_eigenvalues(whiten @ matrix @ whiten, lambda values: np.log(np.maximum(values, _FLOOR)))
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
        return self.decide_embedded(replace(data, features=self.space.embed(data.features)))

    def decide_embedded(self, data: Data) -> Array:
        """Do the same for people who are in its space already."""
        return self.classifier.decide(self.adjustment.apply(data))


@dataclass(frozen=True)
class TangentLearner(Learner):
    """Takes the reference from the training fold."""

    parts = (TangentModel, TangentSpace, Adjustment, Regression, Combat, Linear)
    needs = "covariance"
    memory = Memory(shared=4, per_fold=3)

    def seconds(self, people: int, regions: int) -> float:
        # A decomposition grows with the cube of the regions, and the features with the square.
        to_embed = 1.2e-7 + 4e-10 * regions
        embeddings_in_a_fold = 0.3 if people >= 2 * _FEWEST_TO_SHARE else 2
        return embeddings_in_a_fold * to_embed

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
        self.inverses = inverted(data.features)
        self._recent: Recent[tuple[TangentSpace, Array]] = Recent(2)

    def fit(self, design: Design, train: Indices) -> Fit:
        space, embedded = self._space_of(train)
        return Fit.on(self.data, *self._model(design, train, space, embedded))

    def fit_with_shared(self, design: Design, train: Indices, shared: Indices) -> Fit:
        """Take the shared people's reference if it suits the whole fold. Other folds then embed nobody anew."""
        if len(shared) < _FEWEST_TO_SHARE:
            return self.fit(design, train)
        space, everyone = self._recent.get(shared.tobytes(), partial(self._everyone_at_the_mean_of, shared))
        embedded = everyone[train]
        size = np.mean([np.linalg.norm(np.nan_to_num(row)) for row in embedded[:_SAMPLE]])
        if np.linalg.norm(column_means(embedded)) > _SHARED_TOLERANCE * size:
            return self.fit(design, train)
        model, evidence = self._model(design, train, space, embedded)
        everyones = replace(self.data, features=everyone)
        return Fit(lambda: model, lambda rows: model.decide_embedded(everyones.take(rows)), evidence)

    def scorer(self, train: Indices, test: Indices) -> Callable[[Design], FoldScores]:
        """The weights lie in the span of the training people, so each labelling is fitted in that small space."""
        space, embedded = self._space_of(train)
        adjustment, features = self._adjusted(embedded, train)
        tested = self.data.take(test)
        held_out = adjustment.apply(replace(tested, features=space.embed(tested.features))).astype(features.dtype)
        values, axes = np.linalg.eigh((features @ features.T).astype(float))
        in_span = values > _ROUNDING * values[-1]
        if not in_span.any():
            return super().scorer(train, test)
        axes, lengths = axes[:, in_span], np.sqrt(values[in_span])
        training = axes * lengths  # coordinates that keep every inner product between training people
        projected = (held_out @ features.T) @ axes / lengths

        def score(design: Design) -> FoldScores:
            classifier = _trained(training, design, train)
            return FoldScores(classifier.decide(training), classifier.decide(projected))

        return score

    def _space_of(self, rows: Indices) -> tuple[TangentSpace, Array]:
        return TangentSpace.fit(self.data.features[rows], self.inverses[rows], _TOLERANCE)

    def _everyone_at_the_mean_of(self, shared: Indices) -> tuple[TangentSpace, Array]:
        space, embedded = self._space_of(shared)
        everyone = np.empty((len(self.data.features), embedded.shape[1]), embedded.dtype)
        others = np.delete(np.arange(len(everyone)), shared)
        everyone[shared], everyone[others] = embedded, space.embed(self.data.features[others])
        return space, everyone

    def _adjusted(self, embedded: Array, train: Indices) -> tuple[Adjustment, Array]:
        return Adjustment.fit(Data(embedded, self.data.nuisance[train], self.data.sites[train]), self.combat)

    def _model(
        self, design: Design, train: Indices, space: TangentSpace, embedded: Array
    ) -> tuple[TangentModel, Callable[[], Evidence]]:
        adjustment, features = self._adjusted(embedded, train)
        classifier = _trained(features, design, train)
        pattern = features.T @ (features @ classifier.weights.astype(features.dtype)) / len(train)
        evidence = partial(Evidence.strongest, np.flatnonzero(space.edges), pattern)
        return TangentModel(space, adjustment, classifier), evidence


def _trained(features: Array, design: Design, train: Indices) -> Linear:
    classifier = CLASSIFIERS["logistic"].method(design.target).train(features, design.labels[train], 0)
    assert isinstance(classifier, Linear)
    return classifier
