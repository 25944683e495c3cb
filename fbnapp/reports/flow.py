"""Count who was left out, and why, from everyone in the study to those who were analysed."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from fbnapp.analysis.members import UNKNOWN_SITE
from fbnapp.analysis.outcome import Analysis, Facts
from fbnapp.errors import listing


@dataclass(frozen=True)
class Flow:
    """Each person counts under the first reason that holds for them."""

    everyone: int
    without_data: dict[str, int]
    with_data: dict[str, int]

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        """Read it off the participants' table."""
        people, steps = analysis.table("participants"), analysis.facts.steps
        reasons = people["reason"].dropna()
        if steps is None:
            return cls(len(people), {}, _counted(reasons))
        place = reasons.map({reason: place for place, reason in enumerate(steps)})
        in_order = reasons[place.dropna().sort_values().index]
        return cls(len(people), _counted(reasons[place.isna()]), _counted(in_order))

    @property
    def having_data(self) -> int:
        """How many people have a usable scan."""
        return self.everyone - sum(self.without_data.values())


def class_counts(people: pd.DataFrame, facts: Facts) -> str:
    """Return a text such as ``ASD, n = 99; control, n = 102``, or for a number its mean and spread."""
    labels, classes = people["label"].dropna(), facts.classes
    counts = labels.value_counts()
    order = classes[::-1] if len(classes) == 2 else classes
    parts = [f"{in_prose(name)}, n = {counts[name]}" for name in order if name in counts]
    if facts.number and len(labels):
        spread = f"{labels.mean():.4g} ± {labels.std():.3g} {facts.unit or ''}".strip()
        parts = [f"{facts.number} {spread}, from {labels.min():g} to {labels.max():g}"]
    if unlabelled := len(people) - len(labels):
        parts.append(f"no label, n = {unlabelled}")
    return "; ".join(parts)


def in_prose(name: str) -> str:
    """Say that a bare code is a class."""
    return f"class {name}" if name.isdecimal() else name


def site_counts(people: pd.DataFrame) -> str:
    """Return a text such as ``2 sites: NYU (175) and YALE (56)``."""
    counts = people["site"].value_counts().sort_index()
    unknown = f"; the site of {counts.pop(UNKNOWN_SITE)} was unknown" if UNKNOWN_SITE in counts else ""
    sites = listing((f"{site} (n = {count})" for site, count in counts.items()), 40)
    return f"{len(counts)} {'site' if len(counts) == 1 else 'sites'}: {sites}{unknown}"


def _counted(reasons: "pd.Series[str]") -> dict[str, int]:
    """Merge the reasons that name a person or a file."""
    merged = reasons.astype(str).str.replace(r"^(excluded|failed): .*", r"runs \1", regex=True)
    merged = merged.str.replace(r"^the input .* is no longer", "the input is no longer", regex=True)
    merged = merged.str.replace(r"(?i) participant_?id\s*(!?=).*", r" participant_id\1…", regex=True)
    return {str(reason): int(count) for reason, count in merged.value_counts(sort=False).items()}
