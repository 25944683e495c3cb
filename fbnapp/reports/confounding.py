"""What an analysis says about its confounds, in words."""

from typing import Any

from fbnapp.analysis.confounds import EXPECTED, TITLES
from fbnapp.analysis.outcome import Analysis
from fbnapp.errors import listing
from fbnapp.learning.overlap import FEWEST_COMPARABLE
from fbnapp.reports.wording import Wording

_NOTABLE_COST = 0.005


def title(variable: str) -> str:
    """Return what a sentence calls a confound."""
    return TITLES.get(variable, variable)


class Confounding:
    """Reads the confounds off an analysis. ``strata`` names what people must share, if they do not all."""

    def __init__(self, analysis: Analysis, strata: list[str], words: Wording) -> None:
        self.facts, self.strata, self.words = analysis.facts, strata, words
        self._labelled = int(analysis.tested["label"].notna().sum())
        self._measured = [own for own in self.facts.confounds if own["measured"]]
        self._unknown = [own for own in self.facts.confounds if not own["measured"]]
        self._was_adjusted = analysis.target.adjusted_metric in set(analysis.table("metrics")["metric"])

    @property
    def measured(self) -> str:
        """Those that are known for most people."""
        return self._listed(self._measured)

    @property
    def costliest(self) -> dict[str, Any] | None:
        """The one that alone takes the most from the result, if any takes something."""
        costly = [own for own in self.facts.confounds if (own["cost"] or 0) >= _NOTABLE_COST]
        return max(costly, key=lambda own: own["cost"], default=None)

    @property
    def dividing(self) -> str:
        """What no two classes share, where nobody can be compared."""
        alone = [own for own in self._measured if own["difference"] and own["cost"] is None]
        return listing(title(own["variable"]) for own in alone) or "combination of site, TR, runs and sessions"

    def qualifier(self) -> str:
        """Finish the sentence "The groups can be told apart"."""
        comparable, confounds = self.facts.comparable, f"the measured confounds ({self.measured})"
        if comparable is None:
            return ", but this analysis did not examine confounds: run it again."
        if not self._was_adjusted:
            return ", but by the covariates alone: no brain data were used."
        if self.facts.verdict == "beyond-confounds":
            return f", also beyond {confounds}."
        # What is the same for everyone, such as sex in a study of women, cannot stand in the way.
        varying = self._listed([own for own in self._measured if own["difference"] is not None])
        confounds = f"the measured confounds ({varying})" if varying else "the measured confounds"
        if self.facts.verdict == "not-beyond-confounds":
            return f", but not shown beyond {confounds}. That does not prove an artefact."
        if self.facts.verdict == "inseparable":
            return (
                f", but that cannot be separated from {confounds}. The study is too small, or "
                f"{self.words.too_tied}: it tells as much as {int(comparable)} well-matched people would, and "
                f"{FEWEST_COMPARABLE} are needed."
            )
        return f", but whether that goes beyond {confounds} was not tested."

    def remarks(self) -> list[str]:
        """Name the confound that matters most, and those that are unknown."""
        remarks = []
        if (costliest := self.costliest) and not self.facts.unadjusted:  # adjusted scores have already paid
            name, cost = title(costliest["variable"]), f"{costliest['cost']:.2f} of {self.words.measure}"
            remarks.append(f"The confound that matters most is {name}: allowing for it alone costs {cost}.")
        if unknown := [title(own["variable"]) for own in self._unknown if own["variable"] in EXPECTED or own["known"]]:
            whom = " for most people" if any(own["known"] for own in self._unknown) else ""
            remarks.append(f"Unknown{whom}, and so not ruled out: {listing(unknown)}.")
        if partly := [own for own in self._measured if own["known"] < self._labelled]:
            lacking = listing(f"{self._labelled - own['known']} who lack {title(own['variable'])}" for own in partly)
            remarks.append(f"The adjusted {self.words.measure} leaves out {lacking}.")
        if pairs := [" against ".join(pair) for pair in self.facts.never_compared]:
            remarks.append(
                f"Nothing is shown for {listing(pairs)}, which share no site and way of scanning. "
                "Choose others with --classes."
            )
        return [" ".join(remarks)] if remarks else []

    def _listed(self, confounds: list[dict[str, Any]]) -> str:
        return listing(dict.fromkeys([*self.strata, *(title(own["variable"]) for own in confounds)]), 20)
