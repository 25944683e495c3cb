"""Turn scores into the rows of the result tables."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from fbnapp.analysis.cohort import Cohort
from fbnapp.analysis.outcome import Rows
from fbnapp.arrays import Array, Indices
from fbnapp.learning.catalog import BASELINES
from fbnapp.learning.design import Design
from fbnapp.learning.evaluation import Validated
from fbnapp.learning.metrics import Estimate
from fbnapp.learning.permutation import p_values
from fbnapp.learning.targets import Target
from fbnapp.learning.uncertainty import CROSS_VALIDATION_INFLATION, difference, interval


@dataclass(frozen=True)
class Scoring:
    """How a set of labelled people was scored."""

    design: Design
    folds: Indices
    sites: list[str]
    pooled: bool
    inflation: float = CROSS_VALIDATION_INFLATION

    def estimate(self, estimate: Estimate, design: Design | None = None) -> dict[str, float]:
        """Return the cells of a value with its interval."""
        low, high = interval(estimate, design or self.design, self.inflation)
        return {"value": estimate.value, "ci_low": low, "ci_high": high}

    def tables(self, model: str, scores: Array) -> dict[str, Rows]:
        """Return a model's metrics: for everyone, for each of several classes, and for each of several sites."""
        target, arguments = self.design.target, (scores, self.design, self.folds, self.pooled)
        tables: dict[str, Rows] = {"metrics": self._rows({"model": model}, target.metrics(*arguments))}
        for name, own in target.metrics_by_class(*arguments).items():
            tables.setdefault("class_metrics", []).extend(self._rows({"model": model, "class": name}, own))
        if len(set(self.sites)) > 1:
            tables["site_metrics"] = [
                row for site in sorted(set(self.sites)) for row in self._site(model, scores, site)
            ]
        return tables

    def _site(self, model: str, scores: Array, site: str) -> Rows:
        rows = np.flatnonzero(np.array(self.sites) == site)
        design = self.design.subset(rows)
        metrics = design.target.metrics(scores[:, rows], design, self.folds[:, rows], self.pooled)
        # The two are the same thing here, but the second copes with a small site.
        metrics[design.target.pooled_metric] = metrics.pop(design.target.within_metric)
        return self._rows({"model": model, "site": site, "participants": len(rows)}, metrics, design)

    def _rows(self, keys: dict[str, Any], metrics: dict[str, Estimate], design: Design | None = None) -> Rows:
        return [keys | {"metric": name} | self.estimate(estimate, design) for name, estimate in metrics.items()]


def prediction_rows(model: str, cohort: Cohort, target: Target, scores: Array, folds: Indices | None) -> Rows:
    """Return a row for each person and repeat. A saved model's predictions have no fold."""
    predicted, rows = target.predicted(scores), []
    for repeat, person in np.ndindex(scores.shape[:2]):
        row = {"participant_id": f"sub-{cohort.subjects[person]}", "model": model, "label": cohort.labels[person]}
        place = {} if folds is None else {"repeat": repeat + 1, "fold": int(folds[repeat, person]) + 1}
        own_scores = dict(zip(target.score_names, scores[repeat, person].tolist(), strict=True))
        rows.append({**row, **place, "predicted": predicted[repeat, person], **own_scores})
    return rows


def corrected_p_values(models: Mapping[str, Validated], target: Target) -> dict[tuple[str, str], float]:
    """Return the p-value of each tested model and metric, corrected for the number of tested models."""
    nulls = {name: model.null for name, model in models.items() if model.null is not None}
    found: dict[tuple[str, str], float] = {}
    for column, metric in enumerate(target.tested_metrics if nulls else ()):
        observed = np.array([models[name].metrics[metric].value for name in nulls])
        values = p_values(observed, np.column_stack([null[:, column] for null in nulls.values()]))
        found |= {(name, metric): float(value) for name, value in zip(nulls, values, strict=True)}
    return found


def permutation_rows(model: str, validated: Validated) -> Rows:
    """Return the null distribution."""
    null, metrics = [] if validated.null is None else validated.null.tolist(), validated.design.target.tested_metrics
    return [{"model": model, "permutation": n} | dict(zip(metrics, row, strict=True)) for n, row in enumerate(null, 1)]


def comparison_rows(models: Mapping[str, Validated], target: Target) -> Rows:
    """Compare each model with each baseline that was run."""
    rows = []
    for name, baseline, metric in product(models, BASELINES, target.compared_metrics):
        if baseline in models and baseline != name:
            found = difference(models[name].metrics[metric], models[baseline].metrics[metric], models[name].design)
            cells = dict(zip(("value", "ci_low", "ci_high", "p_value"), found, strict=True))
            rows.append({"model": name, "baseline": baseline, "metric": metric, **cells})
    return rows


def tuning_rows(model: str, validated: Validated) -> Rows:
    """Return how often the folds chose each value."""
    folds = validated.out_of_fold.choices
    counts = Counter(choice for choices in folds for choice in choices.items())
    return [
        {"model": model, "setting": setting, "value": float(value), "fold_share": count / len(folds)}
        for (setting, value), count in sorted(counts.items())
    ]
