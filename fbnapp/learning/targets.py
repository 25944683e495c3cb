"""What is predicted. A target owns its coding, how folds are balanced on it, its metrics and its wording."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning import metrics, numbers
from fbnapp.learning.calibration import Calibrated, Calibration, probability_metrics
from fbnapp.learning.coding import indicators, predicted_labels
from fbnapp.learning.metrics import Estimate
from fbnapp.learning.numbers import Scaling

if TYPE_CHECKING:
    from fbnapp.learning.design import Design

Calibrator: TypeAlias = Calibration | Scaling
_PEOPLE_IN_A_QUANTILE, _MOST_QUANTILES = 10, 5


class Target(ABC):
    """The fold engine, the tables and the report know a target only through these members."""

    has_classes: bool
    """Whether it needs a classifier, and not a regression."""
    names: tuple[str, ...]
    """Those of the classes. A number has none."""
    pooled_metric: str
    """The main metric, over everyone."""
    within_metric: str
    """The same, comparing only people of one stratum."""
    adjusted_metric: str
    """The same, among people who are alike in all the confounds."""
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

    @property
    def probability_names(self) -> list[str]:
        """Those that hold the probability for each score, if it has any."""
        return [name.replace("score", "probability", 1) for name in self.score_names if self.has_classes]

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
    def can_be_learned(self, training: Array, everyone: Array) -> bool:
        """Whether a model for everyone's labels can be trained on these."""

    @abstractmethod
    def calibration(self, scores: Array, labels: Array) -> "Calibrator":
        """Fit what turns scores into probabilities or units, to scores from models that did not see these people."""

    def without_calibration(self, labels: Array) -> "Calibrator | None":
        """Return what stands in for that in a model that is not calibrated, if anything must."""
        return None

    @abstractmethod
    def calibrated_metrics(self, calibrated: Calibrated, scores: Array, labels: Array) -> dict[str, Estimate]:
        """Return the metrics that need more than the scores."""

    @abstractmethod
    def prediction_columns(self, scores: Array, calibrated: Calibrated | None) -> dict[str, Array]:
        """Return the columns of ``predictions.tsv`` that a model fills, each as (repeats, people)."""

    @abstractmethod
    def association(self, values: Array, labels: Array, strata: Indices) -> float:
        """Return how strongly a confound, which is centred in the strata, goes with the labels."""

    @abstractmethod
    def shown_in_groups(self, values: Sequence[Any]) -> tuple[list[str], list[str | None]]:
        """Return the groups that figures and tables describe, and the one that each of the table's values is in."""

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
    def effect_size(self, t: Array, freedom: int, spread: float) -> Array:
        """Turn a regression's t into an effect size. ``spread`` is the norm of the adjusted label."""

    @property
    @abstractmethod
    def effect_name(self) -> str:
        """What its effect size is called."""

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
    has_classes = True
    pooled_metric = "auc"
    within_metric = "auc_within_site"
    adjusted_metric = "auc_adjusted"
    compared_metrics = ("auc", "auc_within_site", "balanced_accuracy")

    @property
    def score_names(self) -> list[str]:
        return ["score"] if len(self.names) == 2 else [f"score_{name}" for name in self.names]

    def coded(self, values: Sequence[Any]) -> Array:
        return np.array([self.names.index(value) for value in values], np.intp)

    def responses(self, labels: Array) -> Array:
        return indicators(labels, len(self.names))

    def groups(self, labels: Array) -> Indices:
        return labels

    def can_be_learned(self, training: Array, everyone: Array) -> bool:
        return bool(np.bincount(training, minlength=len(self.names))[everyone].all())

    def calibration(self, scores: Array, labels: Array) -> Calibrator:
        return Calibration.fit(scores, labels)

    def calibrated_metrics(self, calibrated: Calibrated, scores: Array, labels: Array) -> dict[str, Estimate]:
        return probability_metrics(calibrated, scores, labels) if len(self.names) == 2 else {}

    def prediction_columns(self, scores: Array, calibrated: Calibrated | None) -> dict[str, Array]:
        columns = {"predicted": np.array(self.names, object)[predicted_labels(scores)]}
        columns |= zip(self.score_names, np.moveaxis(scores, -1, 0), strict=True)
        if calibrated:
            columns |= zip(self.probability_names, np.moveaxis(calibrated.expected, -1, 0), strict=True)
            columns |= {"threshold": calibrated.reference} if len(self.names) == 2 else {}
        return columns

    def association(self, values: Array, labels: Array, strata: Indices) -> float:
        """Return the difference in standard deviations: positive less negative, or highest less lowest."""
        means = [values[labels == code].mean() for code in np.unique(labels)]
        gap = means[-1] - means[0] if len(self.names) == 2 else np.ptp(means)
        return float(gap / values.std())

    def shown_in_groups(self, values: Sequence[Any]) -> tuple[list[str], list[str | None]]:
        return list(self.names), [value if value in self.names else None for value in values]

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

    def effect_size(self, t: Array, freedom: int, spread: float) -> Array:
        return t / spread  # t is the adjusted difference over its error, which is the residual SD over the spread

    @property
    def effect_name(self) -> str:
        return "Cohen's d" if len(self.names) == 2 else "Partial η²"

    def direction(self, highest: int) -> str:
        return f"higher in {self.names[highest]}"

    @property
    def selection_test(self) -> str:
        return "a t-test" if len(self.names) == 2 else "one-way ANOVA"


@dataclass(frozen=True)
class Number(Target):
    """A measurement, such as age. A score is a distance from the training mean, in its units."""

    name: str
    has_classes = False
    names = ()
    pooled_metric = "r"
    within_metric = "r_within_site"
    adjusted_metric = "r_adjusted"
    compared_metrics = ("r", "r_within_site")

    @property
    def score_names(self) -> list[str]:
        return ["score"]

    def coded(self, values: Sequence[Any]) -> Array:
        return np.array(values, float)

    def responses(self, labels: Array) -> Array:
        return labels[:, None]

    def groups(self, labels: Array) -> Indices:
        """Return quantiles of equal size, which ties may straddle."""
        count = np.clip(len(labels) // _PEOPLE_IN_A_QUANTILE, 1, _MOST_QUANTILES)
        return np.argsort(np.argsort(labels, kind="stable")) * count // len(labels)

    def can_be_learned(self, training: Array, everyone: Array) -> bool:
        return len(training) > 2

    def calibration(self, scores: Array, labels: Array) -> Calibrator:
        return Scaling.fit(scores, labels)

    def without_calibration(self, labels: Array) -> Calibrator:
        return Scaling.unscaled(labels)

    def calibrated_metrics(self, calibrated: Calibrated, scores: Array, labels: Array) -> dict[str, Estimate]:
        return numbers.errors(calibrated, labels)

    def prediction_columns(self, scores: Array, calibrated: Calibrated | None) -> dict[str, Array]:
        assert calibrated  # every model of a number has a scaling
        return {"predicted": calibrated.expected[..., 0], "score": scores[..., 0]}

    def association(self, values: Array, labels: Array, strata: Indices) -> float:
        """Return the correlation."""
        return float(np.nan_to_num(numbers.pearson_r(values, numbers.centred_within(labels, strata)).value))

    def shown_in_groups(self, values: Sequence[Any]) -> tuple[list[str], list[str | None]]:
        """Split at the median. Those who lie on it join the smaller side."""
        measured, halves = np.array(values, float), [f"lower {self.name}", f"higher {self.name}"]
        median = np.nanmedian(measured) if np.isfinite(measured).any() else np.nan
        upper = measured > median if (measured > median).sum() >= (measured < median).sum() else measured >= median
        return halves, [
            None if np.isnan(value) else halves[high] for value, high in zip(measured, upper.tolist(), strict=True)
        ]

    def metrics(self, scores: Array, design: "Design", folds: Indices, pooled: bool) -> dict[str, Estimate]:
        return {
            metric: numbers.correlation(scores, design, folds, pooled, within=metric == self.within_metric)
            for metric in self.tested_metrics
        }

    def statistic(self, scores: Array, design: "Design", folds: Indices, pooled: bool, within: bool) -> float:
        return numbers.correlation(scores, design, folds, pooled, within).value

    def needs_pooling(self, design: "Design", folds: Indices) -> bool:
        return numbers.folds_are_too_small(folds, design.strata)

    def chance(self, metric: str) -> float:
        return np.nan if metric == "mae" else 0.0

    def effect_size(self, t: Array, freedom: int, spread: float) -> Array:
        return t / np.sqrt(t**2 + freedom)

    @property
    def effect_name(self) -> str:
        return "Partial correlation"

    def direction(self, highest: int) -> str:
        return f"{'rises' if highest else 'falls'} with {self.name}"

    @property
    def selection_test(self) -> str:
        return f"their correlation with {self.name}"
