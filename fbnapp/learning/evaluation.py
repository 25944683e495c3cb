"""Cross-validate one model, with an interval for every metric and a permutation test."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Fitter, OutOfFold, cross_validate
from fbnapp.learning.metrics import Estimate
from fbnapp.learning.permutation import Permuted, p_values, permutation_test
from fbnapp.learning.uncertainty import interval


@dataclass(frozen=True)
class Validated:
    """One model's out-of-fold results."""

    design: Design
    folds: Indices
    out_of_fold: OutOfFold
    metrics: dict[str, Estimate]
    permuted: Permuted | None

    @classmethod
    def of(cls, scored: OutOfFold, design: Design, folds: Indices, pooled: bool, permuted: Permuted | None) -> Self:
        """Add the metrics to the scores."""
        return cls(design, folds, scored, design.target.metrics(scored.scores, design, folds, pooled), permuted)

    def interval(self, metric: str) -> tuple[float, float]:
        """Return the 95 % confidence interval."""
        return interval(self.metrics[metric], self.design)

    def tested(self, metric: str) -> tuple[float, Array]:
        """Return the value that the permutation test judges, and the values that it is judged against."""
        assert self.permuted
        column, (null, observed) = self.design.target.tested_metrics.index(metric), self.permuted
        return self.metrics[metric].value if observed is None else observed[column], null[:, column]

    def p_value(self, metric: str) -> float:
        """Return the permutation p-value of a tested metric, or NaN if there was no test."""
        if self.permuted is None:
            return np.nan
        value, null = self.tested(metric)
        return float(p_values(np.array([value]), null[:, None])[0])


def draw_folds(design: Design, scheme: Scheme, seed: int) -> Indices:
    """Return the folds that every model gets under this seed."""
    return scheme.draw(design, np.random.default_rng([seed, 0]))


def evaluate(
    fitter: Fitter,
    design: Design,
    scheme: Scheme | None = None,
    *,
    permutations: int = 0,
    seed: int = 0,
    workers: int = 1,
) -> Validated:
    """Cross-validate a fitter."""
    scheme = scheme or Scheme()
    folds = draw_folds(design, scheme, seed)
    out_of_fold = cross_validate(fitter, design, folds, workers=workers)
    testable = permutations and design.can_be_shuffled()
    permuted = permutation_test(fitter, design, scheme, permutations, seed, workers) if testable else None
    return Validated.of(out_of_fold, design, folds, scheme.pooled, permuted)
