"""The fold engine, which validation, tuning, ablations and permutations all run on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.calibration import Calibrated
from fbnapp.learning.coding import predicted_labels
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.targets import Calibrator
from fbnapp.progress import Tick, no_tick

Item = TypeVar("Item")
Result = TypeVar("Result")
Choices: TypeAlias = dict[str, float]
"""The value that tuning chose for each setting."""
TOP_FEATURES = 100
ABSENT, ALWAYS_TRAINS = -1, -2
"""In place of a fold: someone who takes no part, and someone who is never tested."""
INNER_SCHEME = Scheme("kfold", folds=5, repeats=1)


@dataclass(frozen=True)
class Data:
    """All that a model may know about people, except their labels."""

    features: Array
    nuisance: Array
    """(people, covariates) to regress out of the features."""
    sites: Indices
    """Needed for ComBat alone. A site that training never saw is -1."""

    @classmethod
    def of(cls, features: Array, nuisance: Array | None = None) -> Self:
        """Wrap the features of a study with one site."""
        nuisance = np.empty((len(features), 0)) if nuisance is None else np.asarray(nuisance, float)
        return cls(np.asarray(features), nuisance, np.zeros(len(features), np.intp))

    def take(self, rows: Indices) -> "Data":
        """Return the data of some of the people."""
        return Data(self.features[rows], self.nuisance[rows], self.sites[rows])


class Predictor(Protocol):
    """What training leaves: a frozen dataclass of arrays, which can be saved without pickle."""

    def decide(self, data: Data) -> Array:
        """Return scores as (people, 1) for two classes or a number, and (people, classes) for more."""


class Evidence(NamedTuple):
    """The features that a fit rests on, with a statistic for each."""

    columns: Indices
    statistics: Array
    highest: Indices
    """The class in which each is highest."""
    kind: str

    @classmethod
    def strongest(cls, columns: Indices, pattern: Array) -> Self:
        """Take the largest entries of these columns' activation pattern (columns, scores), signed for two classes."""
        values = pattern[:, 0] if pattern.shape[1] == 1 else np.linalg.norm(pattern, axis=1)
        top = np.argsort(-np.abs(values), kind="stable")[: min(TOP_FEATURES, max(len(values) // 10, 1))]
        return cls(columns[top], values[top], predicted_labels(pattern[top]), "activation")


@dataclass(frozen=True)
class Fit:
    """A model fitted to one training fold."""

    build: Callable[[], Predictor]
    """Makes the predictor, which most folds never need."""
    scores: Callable[[Indices], Array]
    """Scores rows of the fitter's data."""
    evidence: Callable[[], Evidence] | None = None
    choices: Choices = field(default_factory=dict)
    """The settings that tuning chose."""
    inner_scores: Callable[[], Array] | None = None
    """Does the job of :func:`inner_scores`, where the fitter has a better way."""
    dual: Array | None = None
    """For a model on a kernel, the weight of each person."""

    @classmethod
    def on(cls, data: Data, predictor: Predictor, evidence: Callable[[], Evidence] | None = None) -> Self:
        """Return the fit that scores rows of ``data`` just as it would score new people."""
        return cls(lambda: predictor, lambda rows: predictor.decide(data.take(rows)), evidence)

    @cached_property
    def predictor(self) -> Predictor:
        """What scores other people."""
        return self.build()


class FoldScores(NamedTuple):
    """One fit's scores for the people that it was trained on, and for those that it was not."""

    training: Array
    test: Array


class Fitter(ABC):
    """A learner bound to one dataset, to be fitted to any part of it. It may keep whatever saves work between folds."""

    is_quick_to_permute = False
    """Whether all folds under new labels cost little more than one fit."""

    @abstractmethod
    def fit(self, design: Design, train: Indices) -> Fit:
        """Fit to the training rows. No other row's label or data may affect the model."""

    def fit_with_shared(self, design: Design, train: Indices, shared: Indices) -> Fit:
        """Do the same, knowing that many other folds will also train on the rows ``shared``, which are in ``train``."""
        return self.fit(design, train)

    def scores_after(self, design: Design, train: Indices, test: Indices) -> Array:
        """Return some people's scores from a fit to others, where nothing else is wanted of the fit."""
        return self.fit(design, train).scores(test)

    def scorer(self, train: Indices, test: Indices) -> Callable[[Design], FoldScores]:
        """Return what scores the same people under one labelling after another. A subclass may save work here."""

        def score(design: Design) -> FoldScores:
            fit = self.fit(design, train)
            return FoldScores(fit.scores(train), fit.scores(test))

        return score

    def untuned(self) -> "Fitter | None":
        """Return the fitter at its default settings, or ``None`` if nobody has features under those."""
        return self

    def under(self, choices: Choices) -> "Fitter":
        """Return the fitter with those of the choices that are its own settings."""
        return self

    def scores_under(self, candidates: list[Choices], design: Design, train: Indices, test: Indices) -> list[Array]:
        """Return :meth:`scores_after` under each of several choices, which may share work."""
        return [self.under(choices).scores_after(design, train, test) for choices in candidates]

    def ranking_scores(self, design: Design, folds: Indices, pooled: bool) -> Array:
        """Return out-of-fold scores that are good for AUC. Unless they are pooled, each fold's may be shifted."""
        return cross_validate(self, design, folds).scores

    def score_matrix(self, basis: Array, design: Design) -> Array | None:
        """Return the matrix, if any, that turns labels into left-out scores with the basis regressed out."""
        return None


class OutOfFold(NamedTuple):
    """What cross-validation gives. The lists have an entry for each fold."""

    scores: Array
    """(repeats, people, scores), out of fold."""
    selected: list[Indices]
    choices: list[Choices]
    calibrated: Calibrated | None = None

    def among(self, rows: Indices) -> Self:
        """Keep the scores of some of the people."""
        return self._replace(scores=self.scores[:, rows], calibrated=self.calibrated and self.calibrated.among(rows))


class Split(NamedTuple):
    """One fold of one repeat, as rows of the design."""

    repeat: int
    train: Indices
    test: Indices


def splits_of(folds: Indices) -> list[Split]:
    """List the folds of (repeats, people)."""
    return [
        Split(repeat, np.flatnonzero((row != fold) & (row != ABSENT)), np.flatnonzero(row == fold))
        for repeat, row in enumerate(folds)
        for fold in np.unique(row[row >= 0])
    ]


def cross_validate(
    fitter: Fitter,
    design: Design,
    folds: Indices,
    *,
    explain: bool = False,
    calibrate: bool = False,
    workers: int = 1,
    tick: Tick = no_tick,
) -> OutOfFold:
    """Fit and score every fold of ``folds`` (repeats, people)."""
    scores = np.zeros((*folds.shape, design.responses.shape[1]))
    calibrated = Calibrated(np.zeros_like(scores), np.zeros(folds.shape))
    has_stand_in = design.target.without_calibration(design.labels) is not None
    result = OutOfFold(scores, [], [], calibrated if calibrate or has_stand_in else None)

    def run(split: Split) -> tuple[Indices | None, Choices]:
        if not design.can_train_on(split.train):
            raise ValueError("A training fold lacks one of the classes, which is confined to one site or family.")
        place = split.repeat, split.test
        fit = fitter.fit_with_shared(design, split.train, _other_half(folds[split.repeat], split))
        scores[place] = fit.scores(split.test)
        stand_in = design.target.without_calibration(design.labels[split.train])
        calibrator = calibration_of(fitter, fit, design, split.train) if calibrate else stand_in
        if calibrator:
            own = calibrator.apply(scores[place])
            calibrated.expected[place], calibrated.reference[place] = own.expected[0], own.reference[0]
        return fit.evidence().columns if explain and fit.evidence else None, fit.choices

    for columns, choices in in_threads(run, splits_of(folds), workers):
        result.selected.extend([] if columns is None else [columns])
        result.choices.append(choices)
        tick(1)
    return result


def _other_half(folds: Indices, split: Split) -> Indices:
    """Return the people of the odd folds if this one is even, or else the even. Half of all splits train on them."""
    own_fold = folds[split.test[0]]
    return np.flatnonzero((folds >= 0) & (folds % 2 != own_fold % 2))


def calibration_of(fitter: Fitter, fit: Fit, design: Design, train: Indices) -> Calibrator:
    """Calibrate a fit inside its training fold."""
    scores = fit.inner_scores() if fit.inner_scores else inner_scores(fitter, design, train)
    return design.target.calibration(scores, design.labels[train])


def inner_scores(fitter: Fitter, design: Design, train: Indices) -> Array:
    """Score the training people by cross-validation among themselves. All get 0 if a class is too small for that."""
    folds = inner_folds(design, train, seed=0)
    if not all(design.subset(train).can_train_on(split.train) for split in splits_of(folds[:, train])):
        return np.zeros_like(design.responses[train])
    return cross_validate(fitter, design, folds).scores[0, train]


def inner_folds(design: Design, train: Indices, seed: int) -> Indices:
    """Divide a training fold into folds of its own, as (repeats, people). Everyone else is absent."""
    drawn = INNER_SCHEME.draw(design.subset(train), np.random.default_rng(seed))
    folds = np.full((len(drawn), len(design)), ABSENT)
    folds[:, train] = drawn
    return folds


def in_threads(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """Map in order. Threads share the features, and the heavy steps release the interpreter's lock."""
    if workers == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(function, items)


def blocks(count: int, width: int, entries: int = 2**21) -> Iterator[slice]:
    """Cut ``count`` rows into slices small enough that a temporary copy of one costs little memory."""
    step = max(entries // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, count, step))
