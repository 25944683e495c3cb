"""Choose settings by cross-validation inside each training fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Choices, Fit, Fitter, inner_folds, inner_scores, splits_of
from fbnapp.progress import Tick, no_tick

Builder: TypeAlias = Callable[[list[Choices]], Sequence[Fitter | None]]
"""Binds a fitter to the features of each candidate. Those with the same features share one; ``None`` rules one out."""


@dataclass(frozen=True)
class Stage:
    """One setting to choose, given those chosen before. A tie goes to the earlier value, so put the default first."""

    setting: str
    values: Sequence[float]
    build: Builder


class TunedFitter(Fitter):
    """Judges each stage in turn on inner folds, and fits what ``build`` makes of the choices."""

    def __init__(self, stages: Sequence[Stage], build: Builder, seed: int = 0, tick: Tick = no_tick) -> None:
        self.stages = stages
        self.build = build
        self.seed = seed
        self.tick = tick
        """Gets one step in all for each fit, a stage at a time."""

    def untuned(self) -> Fitter | None:
        return self.build([{}])[0]

    def fit(self, design: Design, train: Indices) -> Fit:
        """Tune and fit on the training rows."""
        choices = self._choose(design, train)
        (fitter,) = self.build([choices])
        if fitter is None:  # drafts can favour a setting under which nobody has a finished network
            choices = self._defaults()
            (fitter,) = self.build([choices])
        if fitter is None:
            raise ValueError("Neither the tuned settings nor the defaults give a network.")
        fitter = fitter.under(choices)
        under_these_choices = partial(inner_scores, fitter, design, train)  # tuning each inner fold would be slow
        return replace(fitter.fit(design, train), choices=choices, inner_scores=under_these_choices)

    def _defaults(self) -> Choices:
        return {stage.setting: stage.values[0] for stage in self.stages}

    def _choose(self, design: Design, train: Indices) -> Choices:
        folds = inner_folds(design, train, self.seed)
        has_single_family = design.subset(train).families_per_group().min() < 2
        if has_single_family or not all(design.can_train_on(split.train) for split in splits_of(folds)):
            self.tick(1)  # a class cannot be both trained on and tested, so the defaults stand
            return self._defaults()
        choices: Choices = {}
        for stage in self.stages:
            candidates = [choices | {stage.setting: value} for value in stage.values]
            merits = _merits(candidates, stage.build(candidates), design, train, folds)
            choices = candidates[int(np.argmax(merits))]
            self.tick(1 / len(self.stages))
        return choices


def _merits(
    candidates: list[Choices], fitters: Sequence[Fitter | None], design: Design, train: Indices, folds: Indices
) -> Array:
    """Cross-validate each candidate on the inner folds. Those that have the same fitter go together."""
    scores = np.zeros((len(candidates), *folds.shape, design.responses.shape[1]))
    merits, training = np.full(len(candidates), -np.inf), design.subset(train)
    for fitter in filter(None, dict.fromkeys(fitters)):
        rows = [row for row, own in enumerate(fitters) if own is fitter]
        for split in splits_of(folds):
            found = fitter.scores_under([candidates[row] for row in rows], design, split.train, split.test)
            for row, own_scores in zip(rows, found, strict=True):
                scores[row, split.repeat, split.test] = own_scores
        merits[rows] = [_merit(scores[row][:, train], training, folds[:, train]) for row in rows]
    return merits


def _merit(scores: Array, design: Design, folds: Indices) -> float:
    statistic = partial(design.target.statistic, scores, design, folds, pooled=False)
    within_strata = statistic(within=True)
    return round(statistic(within=False) if np.isnan(within_strata) else within_strata, 12)
