"""The papers' way to learn: adjust, select features by a test, scale, and classify or regress."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.adjustment import Adjustment, Regression, spread
from fbnapp.learning.classifiers import CLASSIFIERS, Forest, Linear
from fbnapp.learning.combat import Combat
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Choices, Data, Fit, Fitter, FoldScores
from fbnapp.learning.learners import Context, Learner, Memory, activation_evidence
from fbnapp.learning.screening import CentredScreen, Screen
from fbnapp.learning.targets import Target
from fbnapp.networks.features import TuningGrid

P_GRID = (0.001, 0.005, 0.01, 0.05)


@dataclass(frozen=True)
class PipelineModel:
    """It adjusts the columns ``read``, and classifies by the ``selected`` ones among them."""

    read: Indices
    adjustment: Adjustment
    selected: Indices
    scale: Array
    classifier: Linear | Forest

    def decide(self, data: Data) -> Array:
        """Return the scores."""
        return self.decide_from_read(replace(data, features=data.features[:, self.read]))

    def decide_from_read(self, data: Data) -> Array:
        """Do the same for data that have only the columns ``read``."""
        nuisance = data.nuisance[:, : len(self.adjustment.regression.low)]  # a forest uses none
        adjusted = self.adjustment.apply(Data(data.features, nuisance, data.sites))
        return self.classifier.decide(adjusted[:, self.selected] / self.scale)


@dataclass(frozen=True)
class SelectionLearner(Learner):
    """One of ``CLASSIFIERS`` on the features that pass a test. With no ``p_threshold`` every feature is kept."""

    classifier: str = "svm"
    p_threshold: float | None = None
    standardise: bool = False

    parts = (PipelineModel, Adjustment, Regression, Combat, Linear, Forest)
    memory = Memory(shared=1, per_fold=0.7)

    def bind(self, data: Data, context: Context) -> Fitter:
        if not self.adjustable:
            data, context = replace(data, nuisance=data.nuisance[:, :0]), replace(context, combat=False)
        return SelectionFitter(self, data, context)

    def train(self, features: Array, labels: Array, target: Target, seed: int) -> Linear | Forest:
        """Fit the selected features, which are centred."""
        return CLASSIFIERS[self.classifier].method(target).train(features, labels, seed)

    def sentence(self, features: str, target: Target, tuned: bool) -> str:
        if self.p_threshold:
            features += f", selected by {target.selection_test}" + ("" if tuned else f" (p < {self.p_threshold:g})")
            features += " and standardised" if self.standardise else ""
        return f"applied {CLASSIFIERS[self.classifier].method(target).description} to {features}"

    @property
    def seconds_at_least(self) -> float:
        return CLASSIFIERS[self.classifier].seconds

    @property
    def adjustable(self) -> bool:
        return CLASSIFIERS[self.classifier].adjustable

    def grids(self) -> list[TuningGrid]:
        return [TuningGrid.around("p_threshold", self.p_threshold, P_GRID)] if self.p_threshold else []

    def with_options(self, classifier: str | None, p_threshold: float | None) -> Learner:
        if self.p_threshold is None:
            return self
        return replace(self, classifier=classifier or self.classifier, p_threshold=p_threshold or self.p_threshold)


class _Preparation(NamedTuple):
    """What a training fold's features went through on their way to the classifier."""

    adjustment: Adjustment
    scale: Array

    @property
    def means(self) -> Array:
        """Those that the features had, on the classifier's scale."""
        return self.adjustment.fill / self.scale

    def apply(self, data: Data) -> Array:
        """Put other people's features through the same."""
        return self.adjustment.apply(data) / self.scale


class SelectionFitter(Fitter):
    """Fits :class:`PipelineModel`."""

    def __init__(self, learner: SelectionLearner, data: Data, context: Context) -> None:
        self.learner, self.data, self.context = learner, data, context
        self.screen = Screen(data)

    def under(self, choices: Choices) -> Fitter:
        """Return the same at another threshold."""
        other = copy(self)
        other.learner = replace(self.learner, p_threshold=choices.get("p_threshold", self.learner.p_threshold))
        return other

    def scores_under(self, candidates: list[Choices], design: Design, train: Indices, test: Indices) -> list[Array]:
        """Test the features once, and adjust only those that pass the loosest threshold, which include the rest."""
        if self.context.combat or not self.learner.p_threshold:
            return super().scores_under(candidates, design, train, test)
        separation = self.screen.separation(design.responses, train)
        passed = [separation.select(choices.get("p_threshold", self.learner.p_threshold)) for choices in candidates]
        read = max(passed, key=len)
        data = self._columns(read)
        preparation, features = self._prepared(data, train)
        held_out = preparation.apply(data.take(test))
        scores = []
        for columns in passed:
            own = np.searchsorted(read, columns) if len(columns) < len(read) else slice(None)
            fitted = self.learner.train(features[:, own], design.labels[train], design.target, self.context.seed)
            scores.append(fitted.decide(held_out[:, own]))
        return scores

    def scorer(self, train: Indices, test: Indices) -> Callable[[Design], FoldScores]:
        """Adjust every feature once. Each labelling then takes one product to test them, and a small fit."""
        preparation, features = self._prepared(self.data, train)
        held_out = preparation.apply(self.data.take(test))
        features = np.asfortranarray(features)  # columns are then quick to take
        p_threshold, screen = self.learner.p_threshold, CentredScreen(features, preparation.means)

        def score(design: Design) -> FoldScores:
            selected = screen.separation(design.responses[train]).select(p_threshold) if p_threshold else slice(None)
            training = features[:, selected]
            fitted = self.learner.train(training, design.labels[train], design.target, self.context.seed)
            return FoldScores(fitted.decide(training), fitted.decide(held_out[:, selected]))

        return score

    def fit(self, design: Design, train: Indices) -> Fit:
        p_threshold, combat = self.learner.p_threshold, self.context.combat
        labels, read, evidence = design.labels[train], np.arange(self.data.features.shape[1]), None
        if p_threshold and not combat:  # other adjustments go column by column, so selection can come first
            separation = self.screen.separation(design.responses, train)
            read = separation.select(p_threshold)
            evidence = partial(separation.evidence, read)

        data = self._columns(read)
        preparation, features = self._prepared(data, train)
        selected = np.arange(len(read))
        if p_threshold and combat:
            separation = CentredScreen(features, preparation.means).separation(design.responses[train])
            selected = separation.select(p_threshold)
            evidence, features = partial(separation.evidence, selected), features[:, selected]

        classifier = self.learner.train(features, labels, design.target, self.context.seed)
        if evidence is None:
            evidence = partial(activation_evidence, features, classifier.decide(features), self.context)
        model = PipelineModel(read, preparation.adjustment, selected, preparation.scale[selected], classifier)
        return Fit(lambda: model, lambda rows: model.decide_from_read(data.take(rows)), evidence)

    def _columns(self, read: Indices) -> Data:
        return Data(self.data.features.take(read, axis=1), self.data.nuisance, self.data.sites)

    def _prepared(self, data: Data, train: Indices) -> tuple[_Preparation, Array]:
        """Adjust the training features, and standardise them if the learner does."""
        adjustment, features = Adjustment.fit(data.take(train), self.context.combat)
        scale = np.ones(features.shape[1])
        if self.learner.standardise:
            scale = spread(features, adjustment.fill)
            features /= scale
        return _Preparation(adjustment, scale), features
