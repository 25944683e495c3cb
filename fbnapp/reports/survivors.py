"""Which connections and blocks survived their corrections, in numbers and in words."""

from functools import cached_property

import pandas as pd

from fbnapp.analysis.outcome import Analysis
from fbnapp.analysis.verdict import SIGNIFICANCE
from fbnapp.errors import listing
from fbnapp.regions import are_lobes


class Survivors:
    """Reads them off an analysis."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._all = analysis.table("connections")
        permutations = analysis.evaluation.n_permutations
        self.tested = int(self._all["p_value"].count())
        self.were_permuted = bool(self._all["p_fwer"].count()) and 1 / (1 + permutations) < SIGNIFICANCE
        """Whether there were enough permutations for anything to survive them."""
        self.groups = "lobes" if are_lobes(analysis.regions) else "networks"

    @cached_property
    def connections(self) -> pd.DataFrame:
        """Those that survived by themselves (``alone``) or in a component, the surest first."""
        alone = (self._all["q_fdr"] < SIGNIFICANCE) | (self._all["p_fwer"] < SIGNIFICANCE)
        found = self._all.assign(alone=alone)[alone | (self._all["p_component"] < SIGNIFICANCE)]
        return found.sort_values("p_value", kind="stable")

    @cached_property
    def blocks(self) -> pd.DataFrame:
        """The pairs of networks that survived, the surest first."""
        table = self.analysis.table("blocks")
        return table[table["p_fwer"] < SIGNIFICANCE].sort_values("p_value", kind="stable")

    def sentence(self) -> str:
        """Say what survived, or that nothing did."""
        if not self.tested:
            return "No connection could be tested: the confounds leave too few people, or too little of the label."
        sentences = [f"Of {self.tested:,} connections, adjusted for the confounds, {self._single_connections()}."]
        if sets := self._sets_of_connections():
            sentences.append(f"Taken as a whole, these survive: {sets}.")
        elif self.were_permuted:
            blocks = f" or pair of {self.groups}" if "blocks" in self.analysis.tables else ""
            sentences.append(f"No component{blocks} survives.")
        else:
            sentences.append("The other corrections need at least 20 permutations.")
        return " ".join(sentences)

    def _single_connections(self) -> str:
        by_rate, by_family = ((self._all[column] < SIGNIFICANCE).sum() for column in ("q_fdr", "p_fwer"))
        if self.were_permuted and not by_rate and not by_family:
            return "none survives correction by itself"
        text = f"the false-discovery rate of 5% keeps {by_rate:,}"
        return f"{text} and the family-wise p of 0.05 keeps {by_family:,}" if self.were_permuted else text

    def _sets_of_connections(self) -> str:
        sizes = self._all[self._all["p_component"] < SIGNIFICANCE].groupby("component").size()
        sets = []
        if len(sizes):
            noun = "connections" if sizes.max() > 1 else "connection"
            sets.append(f"{'a component' if len(sizes) == 1 else 'components'} of {listing(sizes)} {noun}")
        if len(self.blocks):
            sets.append(f"{len(self.blocks)} of {len(self.analysis.table('blocks'))} pairs of {self.groups}")
        return ", and ".join(sets)
