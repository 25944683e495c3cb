"""Choose settings by cross-validation inside each training fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from fbnapp.arrays import Indices
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Choices, Fit, Fitter, inner_folds, inner_scores, splits_of
from fbnapp.progress import Tick, no_tick

Builder: TypeAlias = Callable[[list[Choices]], Sequence[Fitter | None]]
"""Makes the fitters for several settings at once, so that they can share work. ``None`` rules one out."""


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
        training, folds = design.subset(train), inner_folds(design, train, self.seed)
        splits = splits_of(folds)

        def merit(fitter: Fitter | None) -> float:
            if fitter is None:
                return -np.inf
            scores = np.zeros((*folds.shape, design.responses.shape[1]))
            for split in splits:
                scores[split.repeat, split.test] = fitter.scores_after(design, split.train, split.test)
            statistic = partial(design.target.statistic, scores[:, train], training, folds[:, train], pooled=False)
            within_strata = statistic(within=True)
            return round(statistic(within=False) if np.isnan(within_strata) else within_strata, 12)

        # A class with a single family cannot be both trained on and tested, so the defaults stand.
        can_compare = training.families_per_group().min() > 1 and all(design.can_train_on(own.train) for own in splits)
        choices: Choices = {} if can_compare else {stage.setting: stage.values[0] for stage in self.stages}
        for stage in self.stages if can_compare else ():
            candidates = [choices | {stage.setting: value} for value in stage.values]
            choices = candidates[int(np.argmax([merit(fitter) for fitter in stage.build(candidates)]))]
            self.tick(1 / len(self.stages))
        (fitter,) = self.build([choices])
        if fitter is None:
            raise ValueError("No setting in the tuning grid gives a network.")
        under_these_choices = partial(inner_scores, fitter, design, train)  # tuning each inner fold would be slow
        return replace(fitter.fit(design, train), choices=choices, inner_scores=under_these_choices)
