"""Turn scores into the rows of the result tables."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any, Self

import numpy as np

from fbnapp.analysis.cohort import Cohort
from fbnapp.analysis.frames import Rows
from fbnapp.analysis.subgroups import Subgroups, subgroups_of
from fbnapp.arrays import Array, Indices
from fbnapp.learning.catalog import BASELINES
from fbnapp.learning.design import Design
from fbnapp.learning.engine import OutOfFold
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
    subgroups: Subgroups
    pooled: bool
    inflation: float = CROSS_VALIDATION_INFLATION

    @classmethod
    def held_out(cls, design: Design, cohort: Cohort, rows: Indices) -> Self:
        """Return that of the rows of a cohort that were scored once, by a model that saw none of them."""
        sites, one_fold = [cohort.sites[row] for row in rows], np.zeros((1, len(rows)), np.intp)
        return cls(design.subset(rows), one_fold, sites, subgroups_of(cohort, rows), pooled=True, inflation=1)

    def estimate(self, estimate: Estimate, design: Design | None = None) -> dict[str, float]:
        """Return the cells of a value with its interval."""
        low, high = interval(estimate, design or self.design, self.inflation)
        return {"value": estimate.value, "ci_low": low, "ci_high": high}

    def tables(self, model: str, scored: OutOfFold) -> dict[str, Rows]:
        """Return a model's metrics: for everyone, for each of several classes and sites, and for each subgroup."""
        tables: dict[str, Rows] = defaultdict(list)
        tables["metrics"] = self._rows({"model": model}, *self._metrics(scored, np.arange(len(self.design))))
        for name, own in self.design.target.metrics_by_class(
            scored.scores, self.design, self.folds, self.pooled
        ).items():
            tables["class_metrics"] += self._rows({"model": model, "class": name}, own, self.design)
        for site in sorted(set(self.sites)) if len(set(self.sites)) > 1 else ():
            metrics, design = self._metrics(scored, np.flatnonzero(np.array(self.sites) == site))
            # The two are the same thing here, but the second copes with a small site.
            metrics[design.target.pooled_metric] = metrics.pop(design.target.within_metric)
            keys = {"model": model, "site": site, "participants": len(design)}
            tables["site_metrics"] += self._rows(keys, metrics, design)
        for (variable, level), rows in self.subgroups.items():
            keys = {"model": model, "variable": variable, "level": level, "participants": len(rows)}
            # Folds are not balanced on a subgroup, so one alone would hold few of its pairs.
            tables["subgroup_metrics"] += self._rows(keys, *self._metrics(scored, rows, pooled=True))
        return tables

    def curve_rows(self, model: str, size: int, scores: Array) -> Rows:
        """Return one point of the learning curve. The scores may have more repeats than a held-out set."""
        target, folds = self.design.target, np.broadcast_to(self.folds, scores.shape[:2])
        return [
            {"model": model, "participants": size, "metric": metric}
            | {"value": target.statistic(scores, self.design, folds, self.pooled, metric == target.within_metric)}
            for metric in target.tested_metrics
        ]

    def _metrics(self, scored: OutOfFold, rows: Indices, pooled: bool = False) -> tuple[dict[str, Estimate], Design]:
        design, own = self.design.subset(rows), scored.among(rows)
        metrics = design.target.metrics(own.scores, design, self.folds[:, rows], pooled or self.pooled)
        if own.calibrated:
            metrics |= design.target.calibrated_metrics(own.calibrated, own.scores, design.labels)
        return metrics, design

    def _rows(self, keys: dict[str, Any], metrics: dict[str, Estimate], design: Design) -> Rows:
        return [keys | {"metric": name} | self.estimate(estimate, design) for name, estimate in metrics.items()]


def prediction_rows(
    model: str, cohort: Cohort, people: Indices, target: Target, scored: OutOfFold, folds: Indices | None
) -> Rows:
    """Return a row for each of these people and each repeat. Those who were scored once have no fold."""
    columns = target.prediction_columns(scored.scores, scored.calibrated)
    columns |= {} if folds is None else {"repeat": np.indices(folds.shape)[0] + 1, "fold": folds + 1}
    keys = [{"participant_id": f"sub-{cohort.subjects[p]}", "model": model, "label": cohort.labels[p]} for p in people]
    cells = zip(*(column.ravel().tolist() for column in columns.values()), strict=True)
    return [key | dict(zip(columns, own, strict=True)) for key, own in zip(cycle(keys), cells)]


def corrected_p_values(models: Mapping[str, Validated], target: Target) -> dict[tuple[str, str], float]:
    """Return the p-value of each tested model and metric, corrected for the number of tested models."""
    tested = {name: model for name, model in models.items() if model.permuted}
    found: dict[tuple[str, str], float] = {}
    for metric in target.tested_metrics if tested else ():
        observed, nulls = zip(*(model.tested(metric) for model in tested.values()), strict=True)
        values = p_values(np.array(observed), np.column_stack(nulls))
        found |= {(name, metric): float(value) for name, value in zip(tested, values, strict=True)}
    return found


def permutation_rows(model: str, validated: Validated) -> Rows:
    """Return the null distribution."""
    null = validated.permuted.null.tolist() if validated.permuted else []
    metrics = validated.design.target.tested_metrics
    return [{"model": model, "permutation": n} | dict(zip(metrics, row, strict=True)) for n, row in enumerate(null, 1)]


def comparison_rows(models: Mapping[str, Validated], scoring: Scoring) -> Rows:
    """Compare each model with each baseline that was run."""
    rows = []
    for name, baseline, metric in product(models, BASELINES, scoring.design.target.compared_metrics):
        if baseline in models and baseline != name:
            pair = models[name].metrics[metric], models[baseline].metrics[metric]
            found = difference(*pair, scoring.design, scoring.inflation)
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
