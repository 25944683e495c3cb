"""Is it the brain, or only a confound? The adjusted metric of each model, and the conclusion in one word."""

from collections.abc import Sequence

import numpy as np

from fbnapp.analysis import confounds as confounding
from fbnapp.analysis.frames import Rows
from fbnapp.analysis.outcome import Facts
from fbnapp.analysis.tabulation import Scoring
from fbnapp.arrays import Array
from fbnapp.learning import adjusted_test
from fbnapp.learning.adjusted_test import Adjusted
from fbnapp.learning.confounds import Confound
from fbnapp.learning.engine import Fitter
from fbnapp.learning.metrics import Estimate
from fbnapp.learning.overlap import FEWEST_COMPARABLE

SIGNIFICANCE = 0.05


def verdict(comparable: float, p_value: float, adjusted_p_value: float) -> str | None:
    """Go through the questions in a fixed order, which needs no correction. A p-value is NaN without its test."""
    if comparable == 0:
        return "inseparable"
    if p_value >= SIGNIFICANCE:
        return "no-evidence"
    if comparable < FEWEST_COMPARABLE:
        return "inseparable"
    if np.isnan(p_value) or np.isnan(adjusted_p_value):
        return None
    return "beyond-confounds" if adjusted_p_value < SIGNIFICANCE else "not-beyond-confounds"


class ConfoundCheck:
    """Holds the scores of some labelled people against their confounds."""

    def __init__(self, confounds: Sequence[Confound], scoring: Scoring, seed: int) -> None:
        self.confounds, self.scoring, self.seed = confounds, scoring, seed
        self.comparison = adjusted_test.comparison_of(scoring.design, confounds)

    def metric_row(
        self, model: str, scores: Array, permutations: int = 0, fitter: Fitter | None = None, by_site: bool = False
    ) -> dict[str, object]:
        """Return a model's adjusted metric. Given its ``fitter``, it is trained without the confounds if that is quick.

        Then each family is left out in turn or, with ``by_site``, each fold.
        """
        found: Adjusted | None = None
        if self.comparison.comparable < FEWEST_COMPARABLE:
            found = Adjusted(Estimate(np.nan, np.zeros(scores.shape[1])), np.nan)
        elif fitter:
            together = self.scoring.folds[0] if by_site else self.scoring.design.families
            found = adjusted_test.refitted(fitter, self.comparison, together, permutations, self.seed)
        if found is None:
            inflation = self.scoring.inflation
            found = adjusted_test.with_fixed_scores(scores, self.comparison, permutations, self.seed, inflation)
        keys = {"model": model, "metric": self.scoring.design.target.adjusted_metric}
        return {**keys, **self.scoring.estimate(found.estimate), "p_value": found.p_value}

    def conclude(self, scores: Array, metrics: Rows, facts: Facts) -> None:
        """Add the verdict and the confounds to the facts."""
        design = self.scoring.design
        p_values = {row["metric"]: row.get("p_value") or np.nan for row in metrics if row["model"] == facts.primary}
        facts.comparable = self.comparison.comparable
        facts.verdict = verdict(
            self.comparison.comparable,
            p_values[design.target.within_metric],
            p_values.get(design.target.adjusted_metric, np.nan),
        )
        facts.never_compared = [[facts.classes[code] for code in pair] for pair in self.comparison.never_compared()]
        facts.confounds = confounding.describe(self.confounds, design, scores)
