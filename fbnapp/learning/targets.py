"""What is predicted. A target owns its coding, how folds are balanced on it, its metrics and its wording."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning import metrics
from fbnapp.learning.coding import indicators, predicted_labels
from fbnapp.learning.metrics import Estimate

if TYPE_CHECKING:
    from fbnapp.learning.design import Design


class Target(ABC):
    """The fold engine, the tables and the report know a target only through these members."""

    pooled_metric: str
    """The main metric, over everyone."""
    within_metric: str
    """The same, comparing only people of one stratum."""
    compared_metrics: tuple[str, ...]
    """Those on which models are compared with the baselines."""

    @property
    def tested_metrics(self) -> tuple[str, str]:
        """The two that permutations test."""
        return self.pooled_metric, self.within_metric

    @property
    @abstractmethod
    def score_names(self) -> list[str]:
        """The columns of ``predictions.tsv`` that hold a model's scores."""

    @abstractmethod
    def coded(self, values: Sequence[Any]) -> Array:
        """Turn the table's values into labels."""

    @abstractmethod
    def responses(self, labels: Array) -> Array:
        """Return (people, scores): what a linear model is fitted to."""

    @abstractmethod
    def groups(self, labels: Array) -> Indices:
        """Return the codes that folds are stratified by."""

    @abstractmethod
    def predicted(self, scores: Array) -> Array:
        """Turn scores, with their columns last, into the table's values."""

    @abstractmethod
    def metrics(self, scores: Array, design: "Design", folds: Indices, pooled: bool) -> dict[str, Estimate]:
        """Return every metric of (repeats, people, scores)."""

    def metrics_by_class(
        self, scores: Array, design: "Design", folds: Indices, pooled: bool
    ) -> dict[str, dict[str, Estimate]]:
        """Return the metrics of each class against the rest, where there are more than two."""
        return {}

    @abstractmethod
    def statistic(self, scores: Array, design: "Design", folds: Indices, pooled: bool, within: bool) -> float:
        """Return the main metric alone, which is quicker."""

    @abstractmethod
    def needs_pooling(self, design: "Design", folds: Indices) -> bool:
        """Whether the main metric will compare the scores of different folds."""

    @abstractmethod
    def chance(self, metric: str) -> float:
        """Return what a model that knows nothing gets."""

    @abstractmethod
    def direction(self, highest: int) -> str:
        """Say which way a feature goes, given the code in its evidence."""

    @property
    @abstractmethod
    def selection_test(self) -> str:
        """The name of the test that selects features."""


@dataclass(frozen=True)
class Classes(Target):
    """Two or more classes, coded by their place in ``names``. Of two, the positive one is last."""

    names: tuple[str, ...]
    pooled_metric = "auc"
    within_metric = "auc_within_site"
    compared_metrics = ("auc", "auc_within_site", "balanced_accuracy")

    @property
    def score_names(self) -> list[str]:
        return ["score"] if len(self.names) == 2 else [f"score_{name}" for name in self.names]

    @property
    def probability_names(self) -> list[str]:
        """The columns of ``predictions.tsv`` that hold the probability for each score."""
        return [name.replace("score", "probability", 1) for name in self.score_names]

    def coded(self, values: Sequence[Any]) -> Array:
        return np.array([self.names.index(value) for value in values], np.intp)

    def responses(self, labels: Array) -> Array:
        return indicators(labels, len(self.names))

    def groups(self, labels: Array) -> Indices:
        return labels

    def predicted(self, scores: Array) -> Array:
        return np.array(self.names, object)[predicted_labels(scores)]

    def metrics(self, scores: Array, design: "Design", folds: Indices, pooled: bool) -> dict[str, Estimate]:
        return metrics.all_metrics(scores, design, folds, pooled)

    def metrics_by_class(
        self, scores: Array, design: "Design", folds: Indices, pooled: bool
    ) -> dict[str, dict[str, Estimate]]:
        if len(self.names) == 2:
            return {}
        return dict(zip(self.names, metrics.class_metrics(scores, design, folds, pooled), strict=True))

    def statistic(self, scores: Array, design: "Design", folds: Indices, pooled: bool, within: bool) -> float:
        return metrics.auc(scores, design, folds, pooled, within)

    def needs_pooling(self, design: "Design", folds: Indices) -> bool:
        return metrics.compares_across_folds(design, folds)

    def chance(self, metric: str) -> float:
        return 1 / len(self.names) if metric.startswith("balanced_accuracy") else 0.5

    def direction(self, highest: int) -> str:
        return f"higher in {self.names[highest]}"

    @property
    def selection_test(self) -> str:
        return "a t-test" if len(self.names) == 2 else "one-way ANOVA"
