"""Apply a saved model to another dataset."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fbnapp.analysis.classes import find_class, order_classes
from fbnapp.derivatives.analysis import Facts, write_table
from fbnapp.derivatives.records import PER_PARTICIPANT
from fbnapp.derivatives.saved_models import Description, SavedModel
from fbnapp.errors import InputError, listing
from fbnapp.learning.catalog import MODELS
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data
from fbnapp.regions import without_outdated_parts
from fbnapp.workflows.group import covariates, results
from fbnapp.workflows.group.cohort import Cohort
from fbnapp.workflows.group.features import FeatureStore
from fbnapp.workflows.group.saved_columns import saved_baseline, saved_nuisance
from fbnapp.workflows.scan_networks import Recipe


def matched_cohort(cohort: Cohort, trained: Description, path: Path) -> Cohort:
    """Refuse features that were made in another way. Return the cohort with its regions in the model's order."""
    same_source = trained.provenance.from_images == cohort.provenance.from_images
    ignored = PER_PARTICIPANT if same_source else vars(cohort.provenance.signals)  # those of tables are upstream's
    differences = trained.provenance.differences(cohort.provenance, ignore=ignored)
    regions = {region.name: region for region in cohort.regions}
    # A saved model may hold Schaefer's outdated names.
    names = trained.regions if regions.keys() == set(trained.regions) else without_outdated_parts(trained.regions)
    if odd := sorted(regions.keys() ^ set(names)):
        differences.append(f"the regions {listing(odd, 3)} are in one atlas only")
    if differences:
        raise InputError(
            f"{path}: the model's features were made differently from these: {listing(differences)}. "
            "Rerun the participant level with the model's atlas and settings."
        )
    return replace(cohort, regions=[regions[name] for name in names])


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


def apply_model(folder: Path, facts: Facts, saved: SavedModel, store: FeatureStore) -> None:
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
        design = replace(Design.of(codes, sites, [cohort.families[index] for index in labelled]), labels=codes)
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
    }


def _data(trained: Description, store: FeatureStore) -> Data:
    cohort, people = store.cohort, len(store.cohort.subjects)
    sites = np.array([trained.sites.index(site) if site in trained.sites else -1 for site in cohort.sites])
    if trained.baseline:
        return Data(saved_baseline(cohort, trained), np.empty((people, 0)), sites)
    recipe = Recipe(MODELS[trained.name].features, trained.provenance.networks).changed(trained.choices)
    return Data(store.get([recipe])[0], saved_nuisance(cohort, trained), sites)


def _differences(trained: Description, cohort: Cohort) -> list[str]:
    """Say where the acquisition or the denoising differs from the training data's, or is not known."""
    notes = []
    denoising = {run.denoising for runs in cohort.runs for run in runs}
    comparisons: list[tuple[str, set[Any], set[Any]]] = [
        ("TR", set(trained.trs), set(cohort.quality["tr"])),
        ("upstream denoising", set(trained.denoising), denoising),
    ]
    for what, then, now in comparisons:
        if None in then | now:
            notes.append(f"The {what} of the {'new' if None in now else 'training'} data is unknown, so it may differ.")
        elif now - then:
            notes.append(f"The {what} differs: {listing(sorted(now))} here, and {listing(sorted(then))} in training.")
    return notes
