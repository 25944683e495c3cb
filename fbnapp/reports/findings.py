"""What an analysis shows, in plain sentences. The terminal and the report say the same."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from fbnapp.analysis.outcome import Analysis
from fbnapp.analysis.verdict import SIGNIFICANCE
from fbnapp.errors import listing
from fbnapp.reports.confounding import Confounding
from fbnapp.reports.survivors import Survivors
from fbnapp.reports.wording import TITLES, Wording

_ABOUT_AS_WELL = 0.05
_FAR_FROM_TRAINING = 1.25
"""As a multiple of the training people's own distance from their mean."""
_UNDEFINED = dict.fromkeys(("value", "ci_low", "ci_high", "p_value"), np.nan)
DISCLAIMER = "fbnapp is research software. It is not a diagnostic device, and must not guide anyone's care."


def with_interval(row: Any) -> str:
    """Format a value and its interval."""
    if np.isnan(row["value"]):
        return "n/a"
    form = ".3g" if row.get("metric") == "mae" and row["value"] < 1 else "z.2f"  # it is in the number's own units
    return f"{row['value']:{form}} [{row['ci_low']:{form}}, {row['ci_high']:{form}}]".replace(" [nan, nan]", "")


def p_text(p_value: float) -> str:
    """Format a p-value."""
    if np.isnan(p_value):
        return ""
    return f"{p_value:.3f}" if p_value >= 0.0005 else f"{p_value:.1g}"


class Findings:
    """Reads the conclusions off an analysis."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.primary = analysis, analysis.facts.primary
        rows = analysis.table("metrics").round(7).to_dict("records")  # a half then rounds alike once it is saved
        self._metrics = {(row["model"], row["metric"]): row for row in rows}
        self.models: list[str] = list(analysis.table("metrics")["model"].unique())
        people = analysis.tested
        self.strata = people["site"].fillna("").astype(str) + "\n" + people["denoising"].fillna("").astype(str)
        self.several_sites = self.strata.nunique() > 1
        self.target, self.words = analysis.target, Wording.of(analysis, self.several_sites)
        self.permutations = int((analysis.table("permutations")["model"] == self.primary).sum())

    def row(self, metric: str, model: str | None = None) -> Any:
        """Return a metric's value, interval and p-value, by default for the primary model."""
        return self._metrics.get((model or self.primary, metric), _UNDEFINED)

    @cached_property
    def confounding(self) -> Confounding:
        """What there is to say about confounds."""
        return Confounding(self.analysis, self._shared, self.words)

    @cached_property
    def survivors(self) -> Survivors:
        """What there is to say about single connections and networks."""
        return Survivors(self.analysis)

    @cached_property
    def stratum(self) -> str:
        """What people must share to be compared."""
        return listing(self._shared) or "site"

    @cached_property
    def _shared(self) -> list[str]:
        sites = self.analysis.tested["site"].nunique(dropna=False)
        return ["site"] * (sites > 1) + ["denoising"] * (self.strata.nunique() > sites)

    @cached_property
    def site_is_label(self) -> bool:
        """Whether the label varies at no site, so that the two cannot be separated."""
        overall, within = (self.row(metric)["value"] for metric in self.target.tested_metrics)
        return bool(self.several_sites and np.isnan(within) and not np.isnan(overall))

    @property
    def headline(self) -> str:
        """The name of the metric to go by."""
        return self.target.within_metric if self.several_sites else self.target.pooled_metric

    @property
    def headline_title(self) -> str:
        """That name in words."""
        return TITLES[self.headline]

    @property
    def chance(self) -> float:
        """What that metric is for a model that knows nothing."""
        return self.target.chance(self.headline)

    @property
    def overlap(self) -> str:
        """How many of these people a saved model was trained on: ``none``, ``all`` or ``unknown``."""
        transfer = self.analysis.facts.transfer
        return transfer.get("overlap", "unknown") if transfer else "none"

    @property
    def has_evidence(self) -> bool:
        """Whether the primary model beats chance: by the permutation test or, without one, by its interval."""
        if not self.models or self.site_is_label or self.overlap == "all":
            return False
        row = self.row(self.headline)
        return bool(row["ci_low"] > self.chance if np.isnan(row["p_value"]) else row["p_value"] < SIGNIFICANCE)

    @property
    def is_held_out(self) -> bool:
        """Whether ``--test-on`` chose the people who were scored."""
        return bool(self.analysis.evaluation.test_on)

    @property
    def has_probabilities(self) -> bool:
        """Whether the primary model's scores were calibrated. Those of format 1 were not."""
        return any(name in self.analysis.table("predictions") for name in self.target.probability_names)

    def p_cell(self, p_value: float) -> str:
        """Format a permutation p-value for a table."""
        return f"{p_text(p_value)} (floor)" if self._is_at_floor(p_value) else p_text(p_value)

    def tested_value(self, row: Any) -> float | None:
        """Return what a metric's p-value belongs to, if that is not the metric's own value."""
        return self.analysis.facts.tested_on_fixed_folds.get(row.get("model"), {}).get(row.get("metric"))

    def null_of(self, row: Any) -> "pd.Series[float]":
        """Return a metric's value under each permutation."""
        permutations = self.analysis.table("permutations")
        return permutations.loc[permutations["model"] == row["model"], row["metric"]]

    def p_cell_of(self, row: Any) -> str:
        """Format a metric's p-value, with the value that was tested and luck's, where that is another."""
        cell, tested = self.p_cell(row["p_value"]), self.tested_value(row)
        if not cell or tested is None:
            return cell
        return f"{cell}, testing {tested:.2f} against {self.null_of(row).mean():.2f}"

    @property
    def p_legend(self) -> str:
        """What explains such cells, if there are any."""
        if not self.analysis.facts.tested_on_fixed_folds:
            return ""
        return (
            'The value after "testing" is the one that p belongs to: that of the cross-validation that was permuted. '
            'The one after "against" is its mean with shuffled labels.'
        )

    @property
    def scheme(self) -> str:
        """The validation scheme in words."""
        if self.is_held_out:
            return "one test on people who were held out"
        predictions, kind = self.analysis.table("predictions"), self.analysis.evaluation.cv
        if kind == "kfold":
            folds, repeats = int(predictions["fold"].max()), int(predictions["repeat"].max())
            repeated = f", repeated {repeats} times" if repeats > 1 else ""
            return f"stratified {folds}-fold cross-validation{repeated}"
        if kind == "leave-site-out":
            return "leave-site-out cross-validation"
        return f"leave-{'family' if self.analysis.facts.columns['family'] else 'one'}-out cross-validation"

    def opening(self) -> list[str]:
        """Answer the question in a few sentences."""
        if self.analysis.facts.transfer:
            return self._transfer(self.analysis.facts.transfer)
        words = self.words
        if self.site_is_label:
            cause = f"{self._blamed.capitalize()} explains the result: {words.apart} {self.stratum}"
            return [f"{cause}, so no claim about {words.subject} can be made."]
        if self.analysis.facts.comparable == 0:
            return [f"No claim about {words.subject} can be made: {words.apart} {self.confounding.dividing}."]
        if self.has_evidence:
            verdict = f"{words.claim} better than chance{self.confounding.qualifier()}"
        elif self._labels_follow_site():
            verdict = (
                f"There is no evidence of {words.effect} with the same {self.stratum}. "
                f"The labels follow {self._blamed}, so wherever a model beats chance over everyone, "
                f"{self._blamed} explains the result."
            )
        else:
            verdict = f"There is no evidence of {words.effect}."
        result = f"{self._who()}, the primary model ({self.primary}) reached {self._reached(self.row(self.headline))}"
        return [verdict, result + self._second_metric(), *self._adjusted(), *self._against_covariates()]

    def _second_metric(self) -> str:
        """Finish the sentence that gives the headline."""
        metric = self.words.second_metric
        value, chance = self.row(metric)["value"], self.target.chance(metric)
        if not self.target.has_classes:
            error = f"{self.row('mae')['value']:.3g} {self.analysis.facts.unit or ''}".strip()
            return f". Its predictions had an R² of {value:z.2f}, and were off by {error} on average."
        if np.isnan(value):
            return f", where chance is {self.chance:.2f}."
        levels = listing(dict.fromkeys(f"{level:.2f}" for level in (self.chance, chance)))
        return f" and a {TITLES[metric]} of {value:.2f}, where chance is {levels}."

    @property
    def _blamed(self) -> str:
        return " or ".join(self._shared)

    def _who(self) -> str:
        tested, everyone = len(self.analysis.tested), len(self.analysis.included)
        if self.is_held_out:
            rules = " ".join(self.analysis.evaluation.test_on)
            return f"In {tested} held-out people ({rules}), after training on the other {everyone - tested}"
        return f"In {everyone} people"

    def _is_at_floor(self, p_value: float) -> bool:
        return bool(p_value * (self.analysis.evaluation.n_permutations + 1) < 1.5)

    def _in_words(self, row: Any) -> str:
        p_value = row.get("p_value", np.nan)
        test = "" if np.isnan(p_value) else f"; permutation p = {p_text(p_value)}"
        if self._is_at_floor(p_value):
            test += f", the lowest that {self.analysis.evaluation.n_permutations:,} permutations can give"
        if (tested := self.tested_value(row)) is not None:
            untuned = "at default settings " if self.analysis.was_tuned(self.primary) else ""
            test += f", for the {tested:.2f} that it reached {untuned}in the cross-validation that was permuted"
            test += f", where shuffled labels averaged {self.null_of(row).mean():.2f}"
        return f"{row['value']:.2f} (95% interval {row['ci_low']:.2f} to {row['ci_high']:.2f}{test})"

    def _reached(self, row: Any) -> str:
        article = "an" if self.headline == "auc" else "a"
        return f"{article} {self.headline_title} of {self._in_words(row)}"

    def _adjusted(self) -> list[str]:
        """Give the adjusted AUC, and say what it leaves open and what the model's own adjustment took."""
        facts, row, sentences = self.analysis.facts, self.row(self.target.adjusted_metric), []
        if not np.isnan(row["value"]):
            alike = "those confounds" if self.has_evidence else self.confounding.measured
            sentences.append(
                f"Among people who are alike in {alike}, its adjusted {self.words.measure} is {self._in_words(row)}."
            )
        if facts.unadjusted and not self.has_evidence:
            removed = listing(name for name in facts.adjusted_for if name not in ("site", "denoising"))
            sentences.append(
                f"The adjustment for {removed} may have removed an effect: without it the {self.words.measure} is "
                f"{self._in_words(facts.unadjusted)}. These data cannot tell whether that effect is the brain's."
            )
        return sentences + (self.confounding.remarks() if self.has_evidence or facts.unadjusted else [])

    def _labels_follow_site(self) -> bool:
        if not self.several_sites:
            return False
        _, groups = self.target.shown_in_groups(list(self.analysis.tested["label"]))
        return bool(chi2_contingency(pd.crosstab(self.strata.to_numpy(), np.array(groups))).pvalue < 0.01)

    def _against_covariates(self) -> list[str]:
        if "covariates" not in self.models or self.primary == "covariates":
            return []
        value = self.row(self.headline, "covariates")["value"]
        comparisons = self.analysis.table("comparisons").to_dict("records")
        wanted = self.primary, "covariates", self.headline
        gain = next(row for row in comparisons if (row["model"], row["baseline"], row["metric"]) == wanted)
        sentence = f"The covariates, with no brain data, reached {value:.2f}"
        if gain["value"] < _ABOUT_AS_WELL:
            or_better = " or better" if gain["value"] < 0 else ""
            return [f"{sentence}: they predict about as well as the primary model{or_better}."]
        if value < self.chance:  # a lead over such a figure would flatter
            return [f"{sentence}, which is no better than chance."]
        certain = "" if gain["ci_low"] > 0 else ", which may be chance"
        return [f"{sentence}; the primary model's lead is {with_interval(gain)}{certain}."]

    def _transfer(self, transfer: dict[str, Any]) -> list[str]:
        people = "other people" if self.overlap == "none" else "people"
        applied = (
            f"A {self.primary} model, trained on {transfer['participants']} {people} to "
            f"{self.words.purpose}, was applied to {len(self.analysis.included)} people."
        )
        figures = []
        if self.overlap == "all":
            result = "These are the very people that it was trained on, so its scores say nothing about anyone else."
        elif not self.models or np.isnan(self.row(self.target.pooled_metric)["value"]):
            result = f"Without labels that differ here, its {self.words.measure} is unknown. See --label-column."
        elif self.site_is_label:
            result = f"Here {self.words.apart} {self.stratum}, so {self._blamed} explains the result."
        elif self.analysis.facts.comparable == 0:
            result = f"No claim can be made: {self.words.apart} {self.confounding.dividing} here."
        else:
            better = f"It does better than chance{self.confounding.qualifier()}"
            result = better if self.has_evidence else f"It gives no evidence of {self.words.effect}."
            figures = [f"It reached {self._reached(self.row(self.headline))}{self._second_metric()}"]
            if self.overlap == "unknown":
                result += " That holds only if it was trained on none of them, which a model this old cannot show."
        unlike = "These scans are unlike those that it was trained on, so trust its scores less."
        return [
            f"{applied} {result}",
            *figures,
            *self._adjusted(),
            *[unlike] * (transfer["distance"] > _FAR_FROM_TRAINING),
        ]
