"""Choose settings by cross-validation inside each training fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from fbnapp.arrays import Indices
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Fit, Learner, cross_validate
from fbnapp.learning.metrics import headline_auc

Choices: TypeAlias = dict[str, float]
Builder: TypeAlias = Callable[[list[Choices]], Sequence[Learner | None]]
"""Makes the learners for several settings at once, so that they can share work. ``None`` rules one out."""

INNER_SCHEME = Scheme("kfold", folds=5, repeats=1)


@dataclass(frozen=True)
class Stage:
    """One setting to choose, given those chosen before. A tie goes to the earlier value, so put the default first."""

    setting: str
    values: Sequence[float]
    build: Builder


class Tuned(Learner):
    """Goes through the stages in turn, by the AUC of inner folds, and fits what ``build`` makes of the choices."""

    def __init__(self, stages: Sequence[Stage], build: Builder, seed: int = 0, inner: Scheme = INNER_SCHEME) -> None:
        self.stages = stages
        self.build = build
        self.seed = seed
        self.inner = inner

    def fit(self, design: Design, train: Indices) -> Fit:
        """Tune and fit on the training rows."""
        training = design.subset(train)
        inner_folds = self.inner.draw(training, np.random.default_rng(self.seed))
        folds = np.full((len(inner_folds), len(design)), -1)
        folds[:, train] = inner_folds

        def merit(learner: Learner | None) -> float:
            if learner is None:
                return -np.inf
            scores = cross_validate(learner, design, folds).scores[:, train]
            return round(headline_auc(scores, training, inner_folds, self.inner.pooled), 12)

        # A class with a single family cannot be both trained on and tested, so the defaults stand.
        can_compare = training.families_per_class().min() > 1
        choices: Choices = {} if can_compare else {stage.setting: stage.values[0] for stage in self.stages}
        for stage in self.stages if can_compare else ():
            candidates = [choices | {stage.setting: value} for value in stage.values]
            choices = candidates[int(np.argmax([merit(learner) for learner in stage.build(candidates)]))]
        (learner,) = self.build([choices])
        if learner is None:
            raise ValueError("No setting in the tuning grid gives a network.")
        return replace(learner.fit(design, train), choices=choices)
