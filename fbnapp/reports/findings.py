"""What an analysis shows, in plain sentences. The terminal and the report say the same."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from fbnapp.analysis.outcome import Analysis
from fbnapp.analysis.verdict import ADJUSTED, SIGNIFICANCE
from fbnapp.errors import listing
from fbnapp.learning.metrics import BALANCED_WITHIN
from fbnapp.reports.confounding import Confounding

_ABOUT_AS_WELL = 0.05
_UNDEFINED = dict.fromkeys(("value", "ci_low", "ci_high", "p_value"), np.nan)
DISCLAIMER = "fbnapp is research software. It is not a diagnostic device, and must not guide anyone's care."


def with_interval(row: Any) -> str:
    """Format a value and its interval."""
    return "n/a" if np.isnan(row["value"]) else f"{row['value']:.2f} [{row['ci_low']:.2f}, {row['ci_high']:.2f}]"


def p_text(p_value: float) -> str:
    """Format a p-value."""
    return "" if np.isnan(p_value) else f"{p_value:.3f}" if p_value >= 0.0005 else f"{p_value:.1g}"


def _in_words(row: Any) -> str:
    p_value = row.get("p_value", np.nan)
    test = "" if np.isnan(p_value) else f"; permutation p = {p_text(p_value)}"
    return f"{row['value']:.2f} (95% interval {row['ci_low']:.2f} to {row['ci_high']:.2f}{test})"


def _denoising_differences(people: pd.DataFrame) -> str:
    """Say what sets each way of denoising apart, as in ``sub-01 and 5 more have global_signal``."""
    groups = people.fillna({"denoising": "no stated denoising"}).groupby("denoising")["participant_id"]
    terms = {text: set(re.split(", | and ", str(text))) for text, _ in groups}
    shared = set.intersection(*terms.values())
    return "; ".join(
        f"{listing(identifiers, 1)} with {listing(sorted(terms[text] - shared), 6) or 'only what all have'}"
        for text, identifiers in groups
    )


class Findings:
    """Reads the conclusions off an analysis."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.primary = analysis, analysis.facts.primary
        rows = analysis.table("metrics").round(7).to_dict("records")  # a half then rounds alike once it is saved
        self._metrics = {(row["model"], row["metric"]): row for row in rows}
        self.models: list[str] = list(analysis.table("metrics")["model"].unique())
        people = analysis.included
        self.strata = people["site"].fillna("").astype(str) + "\n" + people["denoising"].fillna("").astype(str)
        self.several_sites = self.strata.nunique() > 1
        self.permutations = int((analysis.table("permutations")["model"] == self.primary).sum())

    def row(self, metric: str, model: str | None = None) -> Any:
        """Return a metric's value, interval and p-value, by default for the primary model."""
        return self._metrics.get((model or self.primary, metric), _UNDEFINED)

    @cached_property
    def confounding(self) -> Confounding:
        """What there is to say about confounds."""
        return Confounding(self.analysis, self.stratum if self.several_sites else None)

    @cached_property
    def stratum(self) -> str:
        """What people must share to be compared."""
        sites = self.analysis.included["site"].nunique(dropna=False)
        return "site" if self.strata.nunique() == sites else "denoising" if sites == 1 else "site and denoising"

    @cached_property
    def site_is_label(self) -> bool:
        """Whether no site has two classes, so that the two cannot be separated."""
        overall, within = (self.row(metric)["value"] for metric in ("auc", "auc_within_site"))
        return bool(self.several_sites and np.isnan(within) and not np.isnan(overall))

    @property
    def headline(self) -> str:
        """The name of the AUC to go by."""
        return "auc_within_site" if self.several_sites else "auc"

    @property
    def headline_title(self) -> str:
        """That name in words."""
        return "within-site AUC" if self.headline == "auc_within_site" else "AUC"

    @property
    def balanced(self) -> str:
        """The name of the balanced accuracy to go by. Site alone cannot raise it."""
        return BALANCED_WITHIN if self.several_sites else "balanced_accuracy"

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
        return bool(row["ci_low"] > 0.5 if np.isnan(row["p_value"]) else row["p_value"] < SIGNIFICANCE)

    @property
    def scheme(self) -> str:
        """The validation scheme in words."""
        predictions, kind = self.analysis.table("predictions"), self.analysis.evaluation.cv
        if kind == "kfold":
            folds, repeats = int(predictions["fold"].max()), int(predictions["repeat"].max())
            return f"stratified {folds}-fold cross-validation" + f", repeated {repeats} times" * (repeats > 1)
        unit = "site" if kind == "leave-site-out" else "family" if self.analysis.facts.columns["family"] else "one"
        return f"leave-{unit}-out cross-validation"

    def opening(self) -> list[str]:
        """Answer the question in a few sentences."""
        if self.analysis.facts.transfer:
            return self._transfer(self.analysis.facts.transfer)
        row, groups = self.row(self.headline), listing(sorted(self.analysis.facts.classes))
        if self.site_is_label:
            verdict = (
                f"{self._blamed.capitalize()} explains the result: no two classes share the same {self.stratum}, "
                f"so no claim about {groups} can be made."
            )
        elif self.analysis.facts.comparable == 0:
            verdict = f"No claim about {groups} can be made: no two classes share the same {self.confounding.dividing}."
        elif self.has_evidence:
            which = "Some of the" if self.analysis.facts.never_compared else "The"
            verdict = f"{which} groups {groups} can be told apart better than chance{self.confounding.qualifier()}"
        elif self._labels_follow_site():
            verdict = (
                f"There is no evidence of a difference between {groups} with the same {self.stratum}. "
                f"The labels follow {self._blamed}, so wherever a model beats chance over everyone, "
                f"{self._blamed} explains the result."
            )
        else:
            verdict = f"There is no evidence of a difference between {groups}."
        if self.site_is_label or self.analysis.facts.comparable == 0:
            return [verdict]
        classes, balanced = len(self.analysis.facts.classes), self.row(self.balanced)["value"]
        result = f"In {len(self.analysis.included)} people, the primary model ({self.primary}) reached {self._auc(row)}"
        if not np.isnan(balanced):
            result += f" and a {'within-site ' * self.several_sites}balanced accuracy of {balanced:.2f}"
        result += f", where chance is 0.50{f' and {1 / classes:.2f}' * (classes > 2 and not np.isnan(balanced))}."
        return [verdict, result, *self._adjusted(), *self._against_covariates()]

    def notes(self) -> list[str]:
        """Say what was used, and what a reader should be wary of."""
        facts, chosen, people = self.analysis.facts, self.analysis.evaluation, self.analysis.table("participants")
        used = [f"{role} '{column}'" for role, column in facts.columns.items() if column]
        notes = [f"Dataset: {facts.dataset}."] if facts.dataset else []
        notes += [f"Columns used: {listing(used)}."] if used else []
        readings = "; ".join(f"'{column}' as {reading}" for column, reading in facts.readings.items())
        notes += [f"Read {readings}."] if readings else []
        notes += [f"The positive class is {facts.classes[1]}."] if len(facts.classes) == 2 else []
        if left_out := len(people) - len(self.analysis.included):
            notes.append(f"{left_out} of {len(people)} participants were left out; participants.tsv says why.")
        notes += [f"The covariates model used {listing(facts.baseline, 30)}."] if facts.baseline else []
        notes += [f"Regressed out of the primary model: {listing(facts.adjusted_for)}."] if facts.adjusted_for else []
        predictions = self.analysis.table("predictions")
        if not facts.transfer and chosen.cv == "kfold" and predictions["fold"].max() < chosen.cv_folds:
            notes.append(f"The smallest class allows only {predictions['fold'].max():.0f} folds.")
        for model, predicted in predictions.groupby("model", sort=False)["predicted"]:
            notes += [f"The model {model} predicts only {predicted.iloc[0]}."] if predicted.nunique() == 1 else []
        if self.several_sites and not self.site_is_label:
            classes = self.analysis.included.groupby("site")["label"].nunique()
            if single := list(classes.index[classes == 1]):
                notes.append(f"Sites with one class add nothing to the within-site AUC: {listing(single)}.")
        return [*notes, *self._data_notes(), *facts.notes]

    @property
    def _blamed(self) -> str:
        return self.stratum.replace(" and ", " or ")

    def _data_notes(self) -> Iterator[str]:
        """Name what was found in the scans, and what was done about it."""
        people, facts = self.analysis.included, self.analysis.facts
        if people["denoising"].nunique(dropna=False) > 1:
            yield (
                f"The tables were not all denoised alike: {_denoising_differences(people)}. "
                "The within-site AUC compares only people who were denoised alike."
            )
        copies = people.dropna(subset="same_scan_as")
        groups = {
            tuple(sorted([one, *others.split()]))
            for one, others in copies[["participant_id", "same_scan_as"]].to_numpy()
        }
        if groups:
            named = listing(" = ".join(group) for group in sorted(groups))
            yield f"These IDs hold copies of the same scan, and count as one family: {named}."
        if facts.dropped_regions:
            yield (
                f"Regions that several people lack were left out of the primary model for everyone: "
                f"{listing(facts.dropped_regions, 4)}."
            )

    def _auc(self, row: Any) -> str:
        article = "a" if self.headline == "auc_within_site" else "an"
        return f"{article} {self.headline_title} of {_in_words(row)}"

    def _adjusted(self) -> list[str]:
        """Give the adjusted AUC, and say what it leaves open and what the model's own adjustment took."""
        facts, row, sentences = self.analysis.facts, self.row(ADJUSTED), []
        if not np.isnan(row["value"]):
            alike = "those confounds" if self.has_evidence else self.confounding.measured
            sentences.append(f"Among people who are alike in {alike}, its adjusted AUC is {_in_words(row)}.")
        if facts.unadjusted and not self.has_evidence:
            removed = listing(name for name in facts.adjusted_for if name not in ("site", "denoising"))
            sentences.append(
                f"The adjustment for {removed} removed an effect: without it the AUC is {_in_words(facts.unadjusted)}. "
                "These data cannot tell whether that effect is the brain's."
            )
        return sentences + (self.confounding.remarks() if self.has_evidence or facts.unadjusted else [])

    def _labels_follow_site(self) -> bool:
        if not self.several_sites:
            return False
        return bool(chi2_contingency(pd.crosstab(self.strata, self.analysis.included["label"])).pvalue < 0.01)

    def _against_covariates(self) -> list[str]:
        if "covariates" not in self.models or self.primary == "covariates":
            return []
        value = self.row(self.headline, "covariates")["value"]
        comparisons = self.analysis.table("comparisons").to_dict("records")
        wanted = self.primary, "covariates", self.headline
        gain = next(row for row in comparisons if (row["model"], row["baseline"], row["metric"]) == wanted)
        sentence = f"The covariates, with no brain data, reached {value:.2f}"
        if gain["value"] < _ABOUT_AS_WELL:
            return [f"{sentence}: they predict about as well as the primary model{' or better' * (gain['value'] < 0)}."]
        certain = "" if gain["ci_low"] > 0 else ", which may be chance"
        return [f"{sentence}; the primary model's lead is {with_interval(gain)}{certain}."]

    def _transfer(self, transfer: dict[str, Any]) -> list[str]:
        people = "other people" if self.overlap == "none" else "people"
        applied = (
            f"A {self.primary} model, trained on {transfer['participants']} {people} to tell "
            f"{listing(transfer['classes'][::-1])} apart, was applied to {len(self.analysis.included)} people."
        )
        if self.overlap == "all":
            result = "These are the very people that it was trained on, so its scores say nothing about anyone else."
        elif not self.models or np.isnan(self.row("auc")["value"]):
            result = "Without labels from two classes here, its AUC is unknown."
        elif self.site_is_label:
            result = f"No two classes share the same {self.stratum} here, so {self._blamed} explains the result."
        elif self.analysis.facts.comparable == 0:
            result = f"No claim can be made: no two classes share the same {self.confounding.dividing} here."
        else:
            better = f"better than chance{self.confounding.qualifier()}"
            result = f"It reached {self._auc(self.row(self.headline))}, which is "
            result += better if self.has_evidence else "no evidence of a difference."
            if self.overlap == "unknown":
                result += " That holds only if it was trained on none of them, which a model this old cannot show."
        distance = (
            f"The new features lie at a median distance of {transfer['distance']:.2f} from the training "
            "mean, where the "
            f"training participants lie at about 1, and their own mean is shifted by {transfer['shift']:.2f}."
        )
        return [applied, result, *self._adjusted(), distance]
