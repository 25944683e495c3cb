"""A finished analysis: its tables, its facts and its fitted models. The summary and the report need nothing else."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fbnapp.analysis.fitted import FittedModel
from fbnapp.analysis.frames import as_frame
from fbnapp.analysis.provenance import Provenance
from fbnapp.arrays import Array
from fbnapp.config import Evaluation, stage_from
from fbnapp.learning.targets import Classes, Number, Target
from fbnapp.regions import Region


@dataclass
class Facts:
    """What an analysis did, beyond its tables."""

    settings: dict[str, Any]
    inputs: str
    """A digest of the scans and table values that went in."""
    provenance: Provenance
    classes: list[str]
    """Of two, the positive one is last. A number has none."""
    primary: str
    dataset: str | None
    """The input's own name."""
    task: str | None
    columns: dict[str, str | None]
    """The participants table's column for the label, site, family, age, sex and motion."""
    versions: dict[str, str]
    number: str | None = None
    """The name of the number that was predicted."""
    unit: str | None = None
    """That which it was read in, if it has one."""
    atlas_forms: dict[str, str | None] = field(default_factory=dict)
    """What each atlas's regions were, if they were maps or spheres."""
    readings: dict[str, str] = field(default_factory=dict)
    """How each column in use was read."""
    further_columns: dict[str, str] = field(default_factory=dict)
    """Those in use that play no role, by their headings in ``participants``: ``numbers`` or ``categories``."""
    correlates: list[str] = field(default_factory=list)
    """The variables of ``--correlates``."""
    rules: dict[str, list[str]] = field(default_factory=dict)
    """Those of ``include``, ``exclude`` and ``test_on``, in words."""
    steps: dict[str, str] | None = None
    """The reasons for which people with data were left out, in order, each with its prose. Format 1 has none."""
    undecided: list[str] = field(default_factory=list)
    """A sentence for each rule that let people pass for lack of a value."""
    scans: list[str] = field(default_factory=list)
    """The name of each scan that went in. Format 1 did not record them."""
    features: list[str] = field(default_factory=list)
    """The methods text's sentences on the features that were used."""
    models: dict[str, str] = field(default_factory=dict)
    """Its sentence on each model that ran."""
    tested_on_fixed_folds: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each model whose p-value belongs to another result than its headline, the metrics that were tested."""
    harmonised: dict[str, str] = field(default_factory=dict)
    """The harmonisation of each model that had one."""
    adjusted_for: list[str] = field(default_factory=list)
    dropped_regions: list[str] = field(default_factory=list)
    """Those that the primary model left out for everyone."""
    baseline: list[str] = field(default_factory=list)
    """What the covariates model used."""
    notes: list[str] = field(default_factory=list)
    transfer: dict[str, Any] | None = None
    """For a saved model: where it came from, and how far the new features lie from its own."""
    verdict: str | None = None
    confounds: list[dict[str, Any]] = field(default_factory=list)
    """Each one's ``variable``, the people it is ``known`` for, the classes' ``difference``, and its ``cost``."""
    comparable: float | None = None
    """How many people are alike enough in the confounds to be compared. Format 1 examined no confounds."""
    never_compared: list[list[str]] = field(default_factory=list)
    """The pairs of classes that have no people alike in site and scanning."""
    unadjusted: dict[str, float] | None = None
    """The primary model's AUC with only sites regressed out, where that shows an effect and its own does not."""

    @property
    def target(self) -> Target:
        """What was predicted."""
        return Number(self.number) if self.number else Classes(tuple(self.classes))

    def holds(self, table: str) -> dict[str, str]:
        """Return the types of a table's columns that depend on the analysis."""
        in_units = dict.fromkeys(("label", "predicted"), "numbers") if self.number else {}
        return in_units | (self.further_columns if table == "participants" else {})


@dataclass(repr=False, eq=False)
class Analysis:
    """All that an analysis found."""

    facts: Facts
    tables: dict[str, pd.DataFrame]
    """Those that it made, by the names of ``COLUMNS``."""
    regions: list[Region]
    """In the order of the networks."""
    networks: dict[str, Array]
    """Each group's mean Pearson network, and each edge's correlation with head motion."""
    models: dict[str, FittedModel]
    """Those that can score other people. ``facts.models`` names all that ran."""

    def table(self, name: str) -> pd.DataFrame:
        """Return one of the tables, which is empty if the analysis did not make it."""
        return self.tables[name] if name in self.tables else as_frame(name, [])

    def was_tuned(self, model: str) -> bool:
        """Whether that model's settings were chosen inside the folds."""
        return model in set(self.table("tuning")["model"])

    @property
    def included(self) -> pd.DataFrame:
        """The rows of ``participants`` of those who were analysed."""
        people = self.table("participants")
        return people[people["included"]]

    @property
    def tested(self) -> pd.DataFrame:
        """The rows of those who were scored: under ``--test-on``, only the test set."""
        return self.included[self.included["split"] != "training"]

    @property
    def target(self) -> Target:
        """What was predicted."""
        return self.facts.target

    @property
    def groups(self) -> dict[str, pd.DataFrame]:
        """The included people by class or, for a number, in two halves. Anyone without a label is in neither."""
        names, of_each = self.target.shown_in_groups(list(self.included["label"]))
        return {name: self.included[[own == name for own in of_each]] for name in names}

    @property
    def evaluation(self) -> Evaluation:
        """The settings of the models and their validation."""
        return stage_from(Evaluation, self.facts.settings)
