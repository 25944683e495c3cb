"""A user's scikit-learn estimator as a learner."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fbnapp.arrays import Array, Indices
from fbnapp.errors import UsageError
from fbnapp.learning.adjustment import Adjustment
from fbnapp.learning.coding import indicators, score_columns
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data, Evidence, Fit, Fitter
from fbnapp.learning.learners import Context, Learner, activation_evidence
from fbnapp.learning.targets import Target


@dataclass(frozen=True)
class EstimatorModel:
    """A fitted estimator, and the adjustment before it."""

    adjustment: Adjustment
    estimator: Any
    mean: float | None
    """Of a number in training, which a score is the distance from."""

    def decide(self, data: Data) -> Array:
        """Return the scores."""
        return self.decide_adjusted(self.adjustment.apply(data))

    def decide_adjusted(self, centred: Array) -> Array:
        """Use the best that the estimator offers: its decision function, its probabilities or its labels."""
        features = centred + self.adjustment.fill
        if self.mean is not None:
            return self.estimator.predict(features).reshape(-1, 1) - self.mean
        classes = len(self.estimator.classes_)
        if hasattr(self.estimator, "decision_function"):
            return self.estimator.decision_function(features).reshape(len(features), -1)
        if hasattr(self.estimator, "predict_proba"):
            return score_columns(self.estimator.predict_proba(features)) - 1 / classes
        return indicators(self.estimator.predict(features), classes) - 1 / classes


@dataclass(frozen=True)
class EstimatorLearner(Learner):
    """Clones the estimator for each fold. It gets imputed and adjusted features, with their means put back."""

    estimator: Any

    def __post_init__(self) -> None:
        from sklearn.base import BaseEstimator, is_classifier, is_regressor  # slow to import

        if not isinstance(self.estimator, BaseEstimator) or not (
            is_classifier(self.estimator) or is_regressor(self.estimator)
        ):
            raise UsageError(f"{self.estimator!r} is not a scikit-learn classifier or regressor, such as SVC().")

    def refusal(self, target: Target) -> str | None:
        from sklearn.base import is_classifier  # slow to import

        if is_classifier(self.estimator) == target.has_classes:
            return None
        return "classes need a classifier" if target.has_classes else "a number needs a regressor"

    @property
    def seconds_at_least(self) -> float:
        return 0.01  # cloning it, and its input checks

    def bind(self, data: Data, context: Context) -> Fitter:
        return EstimatorFitter(self.estimator, data, context)

    def sentence(self, features: str, target: Target, tuned: bool) -> str:
        steps = [step for _, step in getattr(self.estimator, "steps", [(None, self.estimator)])]
        on_one_line = [" ".join(repr(step).split()) for step in steps]
        return f"applied {' and then '.join(on_one_line)} to {features}"


class EstimatorFitter(Fitter):
    """Fits :class:`EstimatorModel`."""

    def __init__(self, estimator: Any, data: Data, context: Context) -> None:
        self.estimator, self.data, self.context = estimator, data, context

    def fit(self, design: Design, train: Indices) -> Fit:
        from sklearn.base import clone  # slow to import

        estimator = clone(self.estimator)
        # Scores of pairs of classes would be taken for those of single classes. This changes no fit.
        shapes = [name for name in estimator.get_params() if name.endswith("decision_function_shape")]
        estimator.set_params(**dict.fromkeys(shapes, "ovr"))
        unseeded = [
            name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, self.context.seed))
        training = self.data.take(train)
        training = replace(training, features=training.features.astype(float))  # as new people's will be
        adjustment, centred = Adjustment.fit(training, self.context.combat)
        labels = design.labels[train]
        mean = None if design.target.has_classes else float(labels.mean())
        model = EstimatorModel(adjustment, estimator.fit(centred + adjustment.fill, labels), mean)
        return Fit.on(self.data, model, partial(self._evidence, model, centred))

    def _evidence(self, model: EstimatorModel, centred: Array) -> Evidence:
        return activation_evidence(centred, model.decide_adjusted(centred), self.context)
