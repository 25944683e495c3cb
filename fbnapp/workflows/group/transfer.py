"""Apply a saved model to another dataset."""

import re
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from fbnapp.analysis.classes import find_class, order_classes
from fbnapp.analysis.provenance import PER_PARTICIPANT, Provenance
from fbnapp.derivatives.analysis import Facts, write_table
from fbnapp.derivatives.saved_models import Description, SavedModel
from fbnapp.errors import InputError, listing
from fbnapp.learning.catalog import MODELS
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data
from fbnapp.networks.scans import Recipe
from fbnapp.regions import without_outdated_parts
from fbnapp.workflows.group import covariates, results
from fbnapp.workflows.group.cohort import Cohort
from fbnapp.workflows.group.copies import Signatures, joined
from fbnapp.workflows.group.features import FeatureStore
from fbnapp.workflows.group.saved_columns import saved_baseline, saved_nuisance


def matched_cohort(cohort: Cohort, trained: Description, path: Path) -> Cohort:
    """Refuse features that were made in another way. Return the cohort with its regions in the model's order."""
    same_source = trained.provenance.from_images == cohort.provenance.from_images
    ignored = PER_PARTICIPANT if same_source else vars(cohort.provenance.signals)  # those of tables are upstream's
    differences = trained.provenance.differences(cohort.provenance, ignore=ignored)
    regions = {region.name: region for region in cohort.regions}
    names = _names_today(trained, list(regions), cohort.provenance)
    if odd := sorted(regions.keys() ^ set(names)):
        differences.append(f"the regions {listing(odd, 3)} are in one atlas only")
    if differences:
        raise InputError(
            f"{path}: the model's features were made differently from these: {listing(differences)}. "
            "Rerun the participant level with the model's atlas and settings."
        )
    return replace(cohort, regions=[regions[name] for name in names])


def _names_today(trained: Description, present: list[str], provenance: Provenance) -> list[str]:
    """Return the model's regions as the present methods name them. Version 1 misread some tables' names."""
    if set(trained.regions) == set(present) or trained.provenance.method_version == provenance.method_version:
        return trained.regions
    numbers = [re.fullmatch(r"(?:[A-Za-z]*Mean_)?(\d+)", name) for name in trained.regions]
    codes = [int(number[1]) for number in numbers if number]
    if len(codes) == len(trained.regions) == len(present):
        by_number = sorted(present, key=int) if all(name.isdecimal() for name in present) else present
        return [by_number[rank] for rank in np.argsort(np.argsort(codes))]
    return without_outdated_parts([re.sub(r"_hash-\S+$", "", name) for name in trained.regions])


def refuse_training_people(saved: SavedModel, path: Path, cohort: Cohort, signatures: Signatures) -> None:
    """A model knows the answers of those that it was trained on, so its scores of them would mean nothing."""
    known = [] if saved.signatures is None else signatures.owners_of(saved.signatures)
    if len(known) == len(cohort.subjects):
        raise InputError(
            f"{path}: the model was trained on these very scans. Apply it to other people. The analysis that saved it "
            "has honest scores of these, in predictions.tsv."
        )
    if known:
        rules = " ".join(f"participant_id=sub-{cohort.subjects[person]}" for person in known)
        raise InputError(
            f"{path}: the model was trained on the scans of {len(known)} of these people, under these or other IDs. "
            f"Leave them out with --exclude {rules}"
        )


def matched_classes(cohort: Cohort, trained: Description, positive: str | None) -> list[str]:
    """Return the new dataset's names for the model's classes."""
    present, column = sorted({label for label in cohort.labels if label}), str(cohort.roles.label)
    key = cohort.table.categories(column).key
    own_name = {key(name): name for name in present}
    if own_name.keys() <= {key(name) for name in trained.classes} and not (positive and present):
        return [own_name.get(key(name), name) for name in trained.classes]
    if len(trained.classes) == len(present) == 2:
        return order_classes(cohort.table, column, present, positive)
    if len(trained.classes) == 2 and len(present) == 1 and positive:
        chosen = find_class(cohort.table, column, positive, "--positive-class")
        return [next((name for name in present if name != chosen), f"not {chosen}"), chosen]
    raise InputError(
        f"{cohort.table.name}: column '{column}' has {listing(present)}, "
        f"but the model tells {listing(trained.classes)} "
        "apart. Choose with --classes and --positive-class."
    )


def apply_model(folder: Path, facts: Facts, saved: SavedModel, store: FeatureStore, copies: list[list[int]]) -> None:
    """Write the predictions and, as far as there are labels, the metrics."""
    cohort, trained = store.cohort, saved.description
    data = _data(trained, store)
    scores = saved.model.decide(data)[None]
    rows = results.prediction_rows(trained.name, cohort.subjects, cohort.labels, facts.classes, scores, None)
    distances = saved.spread.distances(data.features)
    write_table(folder, "predictions", [row | {"distance": far} for row, far in zip(rows, distances, strict=True)])

    if labelled := [index for index, label in enumerate(cohort.labels) if label]:
        sites = [cohort.sites[index] for index in labelled]
        codes = np.array([facts.classes.index(str(cohort.labels[index])) for index in labelled])
        everyone = Design.of(cohort.subjects, cohort.sites, joined(cohort.families, copies), cohort.strata)
        design = replace(everyone.subset(np.array(labelled)), labels=codes)
        scoring = results.Scoring(design, np.zeros((1, len(codes)), np.intp), facts.classes, sites, True, inflation=1)
        for name, table in scoring.tables(trained.name, scores[:, labelled]).items():
            write_table(folder, name, table)

    facts.adjusted_for = covariates.sources(trained.nuisance)
    facts.notes += _differences(trained, cohort)
    facts.transfer = {
        "participants": trained.participants,
        "classes": trained.classes,
        "distance": float(np.median(distances)),
        "shift": saved.spread.shift(data.features),
        "overlap": "none" if saved.signatures is not None else _overlap_in_format_1(saved, data),
    }


def _overlap_in_format_1(saved: SavedModel, data: Data) -> str:
    """Such a model has no signatures, but its mean features give the whole training set away."""
    same_people = len(data.features) == saved.description.participants and saved.spread.has_mean_of(data.features)
    return "all" if same_people else "unknown"


def _data(trained: Description, store: FeatureStore) -> Data:
    cohort, people = store.cohort, len(store.cohort.subjects)
    sites = np.array([trained.sites.index(site) if site in trained.sites else -1 for site in cohort.sites])
    if trained.baseline:
        return Data(saved_baseline(cohort, trained), np.empty((people, 0)), sites)
    dropped = tuple(map(trained.regions.index, trained.dropped_regions))
    recipe = Recipe(MODELS[trained.name].features, trained.provenance.networks, dropped=dropped).changed(
        trained.choices
    )
    return Data(store.get([recipe])[0], saved_nuisance(cohort, trained), sites)


def _differences(trained: Description, cohort: Cohort) -> list[str]:
    """Say where the acquisition or the denoising differs from the training data's, or is not known."""
    notes = []
    denoising = {run.denoising for runs in cohort.runs for run in runs}
    comparisons: list[tuple[str, set[Any], set[Any]]] = [
        ("TR", set(trained.trs), set(cohort.quality["tr"])),
        ("upstream denoising", set(trained.denoising), denoising),
    ]
    if trained.provenance.method_version != cohort.provenance.method_version:
        comparisons.pop()  # each version words the denoising in its own way
        notes.append("The model and these time series come from different versions of the methods: see the changelog.")
    lacking = cohort.missing[:, ~np.isin(trained.regions, trained.dropped_regions)].any(axis=1)
    if lacking.any() and not trained.baseline:
        who = listing(f"sub-{subject}" for subject in compress(cohort.subjects, np.ravel(lacking)))
        notes.append(f"Regions that the model uses are missing in {who}, which shifts their scores.")
    for what, then, now in comparisons:
        if None in then | now:
            notes.append(f"The {what} of the {'new' if None in now else 'training'} data is unknown, so it may differ.")
        elif now - then:
            notes.append(f"The {what} differs: {listing(sorted(now))} here, and {listing(sorted(then))} in training.")
    return notes
