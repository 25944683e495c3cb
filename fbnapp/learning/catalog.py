"""A model is a name, features and a learner. These are the built-in ones."""

import re
from collections.abc import Sequence
from typing import Any

from fbnapp.errors import UsageError, did_you_mean, listing
from fbnapp.learning.cpm import CpmLearner
from fbnapp.learning.custom import EstimatorLearner
from fbnapp.learning.given import GivenFeatures
from fbnapp.learning.jensen_shannon import JensenShannonLearner
from fbnapp.learning.learners import Learner
from fbnapp.learning.ridge_learner import RidgeLearner
from fbnapp.learning.selection import SelectionLearner
from fbnapp.learning.tangent import TangentLearner
from fbnapp.networks.features import FEATURES, FeatureKind

LEARNERS: dict[str, Learner] = {
    "ridge": RidgeLearner(),
    "svm": SelectionLearner("svm", p_threshold=0.01),
    "logistic": SelectionLearner("logistic", p_threshold=0.01),
    "forest": SelectionLearner("forest", p_threshold=0.01),
    "cpm": CpmLearner(),
    "tangent": TangentLearner(),
    "jensen-shannon": JensenShannonLearner(),
}


class Model:
    """A model to validate, for the ``models`` of :func:`fbnapp.analyse`.

    Parameters
    ----------
    name : what the tables and the report call it: letters, digits, spaces, ``_``, ``-``, ``+`` and ``.``
    learner : a scikit-learn classifier, regressor or pipeline, which is cloned for each fold and gets the features
        after imputation and adjustment. Or one of fbnapp's: ``"ridge"``, ``"cpm"``, or ``"svm"``, ``"logistic"`` or
        ``"forest"`` after a t-test at p < 0.01.
    features : the name of a kind of feature, a :class:`~fbnapp.FeatureKind`, or a list of these. Or an array of
        (people, features), with a row for each of ``study.participants`` and NaN where a value is missing. A data
        frame is matched by its ``participant_id`` column or its index. ``None`` stands for the covariates alone.
    """

    def __init__(self, name: str, learner: Any, features: Any = "pearson") -> None:
        if not isinstance(name, str) or not re.fullmatch(r"\w([\w .+-]{0,58}\w)?", name):
            raise UsageError(f"{name!r} cannot name a model. Use letters, digits, spaces, '_', '-', '+' and '.'.")
        self.name = name
        self.learner = _as_learner(learner)
        named = _as_sequence(features)
        self.kinds: tuple[FeatureKind, ...] = () if named is None else tuple(map(_as_kind, named))
        self.given = GivenFeatures.read(name, features) if named is None else None
        if self.learner.needs and [kind.name for kind in self.kinds] != [self.learner.needs]:
            raise UsageError(f"The model {name} has a learner that works only on features='{self.learner.needs}'.")

    @property
    def uses_brain(self) -> bool:
        """Whether it has features. One that has none predicts from the covariates."""
        return bool(self.kinds) or self.given is not None

    def __repr__(self) -> str:
        features = [kind.name for kind in self.kinds] if self.given is None else f"array{self.given.values.shape}"
        return f"Model({self.name!r}, {self.learner!r}, features={features})"


def _as_learner(learner: Any) -> Learner:
    if isinstance(learner, Learner):
        return learner
    if isinstance(learner, str):
        return _look_up(learner, LEARNERS, "learner")
    return EstimatorLearner(learner)


def _as_sequence(features: Any) -> Sequence[str | FeatureKind] | None:
    """Return the kinds that are named, or ``None`` for values."""
    if features is None:
        return []
    items = features if isinstance(features, list | tuple) else [features]
    return items if items and all(isinstance(item, str | FeatureKind) for item in items) else None


def _as_kind(kind: str | FeatureKind) -> FeatureKind:
    if isinstance(kind, str):
        return _look_up(kind, FEATURES, "kind of feature")
    if not all(isinstance(getattr(kind, attribute, None), str) for attribute in ("name", "description")):
        raise UsageError(f"{type(kind).__name__} needs a name and a description.")
    return kind


def _look_up(name: str, table: dict[str, Any], what: str) -> Any:
    if name not in table:
        raise UsageError(f"'{name}' is no {what}.{did_you_mean(name, table)} There are {listing(table, 20)}.")
    return table[name]


MODELS = {
    model.name: model
    for model in (
        Model("multiview", "ridge", "multiview"),
        Model("fusion", SelectionLearner("svm", 0.001), "fused"),
        Model("coactivity", SelectionLearner("svm", 0.05, standardise=True), "coactivity"),
        Model("pearson", "svm", "pearson"),
        Model("tangent", "tangent", "covariance"),
        Model("covariates", SelectionLearner("logistic", standardise=True), features=None),
        Model("cpm", "cpm", "pearson"),
        Model("sparse", "svm", "sparse"),
        Model("mutual-information", "svm", "mutual-information"),
        Model("high-order", "svm", "high-order"),
        Model("fusion-mean", "svm", "mean"),
        Model("fusion-min", "svm", "min"),
        Model("fusion-max", "svm", "max"),
        Model("coactivity-pearson", SelectionLearner("svm", 0.05, standardise=True), ["coactivity", "pearson"]),
        Model("coactivity-js", "jensen-shannon", "distribution"),
    )
}
DEFAULT_MODELS = ("multiview", "fusion", "coactivity", "pearson", "tangent", "covariates")
DEFAULT_FOR_A_NUMBER = (*DEFAULT_MODELS[:-1], "cpm", "covariates")
PRIMARY_MODEL = "multiview"
BASELINES = ("pearson", "cpm", "covariates")
