"""The sentences that follow an analysis's answer: further results, what was used, and what to be wary of."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fbnapp.errors import listing
from fbnapp.learning.calibration import BRIER, SENSITIVITY_AT_90, SPECIFICITY_REACHED
from fbnapp.reports.findings import Findings, with_interval
from fbnapp.reports.flow import in_prose

_PEOPLE_TO_TELL_AN_EXTREME = 30


def further_results(findings: Findings) -> Iterator[str]:
    """Say where the groups differ, what a score is worth for one person, and how it follows ``--correlates``."""
    facts, correlates = findings.analysis.facts, findings.analysis.table("correlates")
    if findings.survivors.tested:
        yield findings.survivors.sentence()
    found, spared = (findings.row(metric)["value"] for metric in (SENSITIVITY_AT_90, SPECIFICITY_REACHED))
    if findings.has_evidence and not np.isnan(findings.row(BRIER)["value"]):
        yield (
            f"At a threshold set in training for 90% specificity, the model's sensitivity was {found:.0%} and its "
            f"specificity {spared:.0%}."
        )
    asked_for = correlates[correlates["variable"].isin(facts.correlates)].dropna(subset="correlation")
    if not asked_for.empty:
        figures = (
            f"{with_interval(row | {'value': row['correlation']})} with {row['variable']}"
            + (f" in {in_prose(row['class'])}" if facts.classes else f" at the same {facts.number}")
            for row in asked_for.to_dict("records")
        )
        yield f"The score's correlation is {listing(figures, 6)}."


def what_was_used(findings: Findings) -> Iterator[str]:
    """Say how the input was understood."""
    facts = findings.analysis.facts
    if facts.dataset:
        yield f"Dataset: {facts.dataset}."
    if used := [f"{role} '{column}'" for role, column in facts.columns.items() if column]:
        yield f"Columns used: {listing(used)}."
    if readings := "; ".join(f"'{column}' as {reading}" for column, reading in facts.readings.items()):
        yield f"Read {readings}."
    if len(atlases := facts.settings["atlases"]) > 1:
        yield f"The primary model combines the atlases {listing(atlases, 20)}. All else uses {atlases[0]}."
    if len(facts.classes) == 2:
        yield f"The positive class is {facts.classes[1]}."
    everyone = len(findings.analysis.table("participants"))
    if left_out := everyone - len(findings.analysis.included):
        yield f"{left_out} of {everyone} participants were left out; participants.tsv says why."
    if facts.baseline:
        yield f"The covariates model used {listing(facts.baseline, 30)}."
    if facts.adjusted_for:
        yield f"Regressed out of the primary model: {listing(facts.adjusted_for)}."


def cautions(findings: Findings) -> Iterator[str]:
    """Say what a reader should be wary of."""
    analysis, predictions = findings.analysis, findings.analysis.table("predictions")
    if analysis.evaluation.cv == "kfold" and predictions["fold"].max() < analysis.evaluation.cv_folds:
        yield f"The smallest class allows only {predictions['fold'].max():.0f} folds."
    for model, predicted in predictions.groupby("model", sort=False)["predicted"]:
        if predicted.nunique() == 1:
            yield f"The model {model} predicts only {predicted.iloc[0]}."
    if findings.several_sites and not findings.site_is_label:
        classes = analysis.tested.groupby("site")["label"].nunique()
        if single := list(classes.index[classes == 1]):
            alike = "class" if analysis.facts.classes else "value"
            yield f"Sites with one {alike} add nothing to the {findings.headline_title}: {listing(single)}."
    if analysis.facts.number:
        yield from _extreme_outcome(analysis.included.dropna(subset="label"), analysis.facts.number)
    present = set(analysis.tested["label"].dropna())
    if len(present) > 1 and (absent := [name for name in analysis.facts.classes if name not in present]):
        yield f"Nobody of {listing(map(in_prose, absent))} was tested, so nothing is shown for them."
    known = analysis.table("correlates").groupby("variable")["correlation"].count()
    if unknown := [name for name in analysis.facts.correlates if known.get(name) == 0]:
        whom = "in the test set" if findings.is_held_out else "who are alike in site and label"
        yield f"The score cannot be related to {listing(unknown)}: too few people {whom} have a value."
    yield from _of_the_scans(findings)
    yield from (*analysis.facts.undecided, *analysis.facts.notes)


def _extreme_outcome(people: pd.DataFrame, name: str) -> Iterator[str]:
    squares = (people["label"] - people["label"].mean()) ** 2
    if len(people) >= _PEOPLE_TO_TELL_AN_EXTREME and squares.max() > squares.sum() / 3:
        who, value = people[["participant_id", "label"]].iloc[squares.argmax()]
        yield f"The {name} of {who}, {value:g}, holds over a third of its variance. If it is a code, write n/a."


def _of_the_scans(findings: Findings) -> Iterator[str]:
    """Name what was found in the scans, and what was done about it."""
    people, facts = findings.analysis.included, findings.analysis.facts
    if people["denoising"].nunique(dropna=False) > 1:
        yield (
            f"The tables were not all denoised alike: {_denoising_differences(people)}. "
            f"The {findings.headline_title} compares only people who were denoised alike."
        )
    copies = people.dropna(subset="same_scan_as")
    groups = {
        tuple(sorted([one, *others.split()])) for one, others in copies[["participant_id", "same_scan_as"]].to_numpy()
    }
    if groups:
        named = listing(" = ".join(group) for group in sorted(groups))
        yield f"These IDs hold copies of the same scan, and count as one family: {named}."
    if facts.dropped_regions:
        yield (
            "Regions that several people lack were left out of the primary model for everyone: "
            f"{listing(facts.dropped_regions, 4)}."
        )


def _denoising_differences(people: pd.DataFrame) -> str:
    """Say what sets each way of denoising apart, as in ``sub-01 and 5 more have global_signal``."""
    groups = people.fillna({"denoising": "no stated denoising"}).groupby("denoising")["participant_id"]
    terms = {text: set(re.split(", | and ", str(text))) for text, _ in groups}
    shared = set.intersection(*terms.values())
    return "; ".join(
        f"{listing(identifiers, 1)} with {listing(sorted(terms[text] - shared), 6) or 'only what all have'}"
        for text, identifiers in groups
    )
