"""Apply a fitted model to other people."""

import re
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from fbnapp.analysis import tabulation, terms
from fbnapp.analysis.cohort import Cohort
from fbnapp.analysis.confounds import confounds_of, correlate_rows, correlates_of
from fbnapp.analysis.copies import Signatures, joined
from fbnapp.analysis.features import FeatureStore
from fbnapp.analysis.fitted import FittedModel, Training
from fbnapp.analysis.frames import Rows
from fbnapp.analysis.options import Options
from fbnapp.analysis.outcome import Facts
from fbnapp.analysis.provenance import PER_PARTICIPANT
from fbnapp.analysis.scans import ARRAYS
from fbnapp.analysis.table.classes import find_class, is_control, order_classes
from fbnapp.analysis.verdict import ConfoundCheck
from fbnapp.errors import InputError, listing
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data, OutOfFold
from fbnapp.learning.evaluation import Validated
from fbnapp.learning.permutation import permuted_without_refitting
from fbnapp.learning.targets import Classes, Number, Target
from fbnapp.regions import NUMBER_PREFIX, without_outdated_parts


def matched_cohort(cohort: Cohort, model: FittedModel, source: str) -> Cohort:
    """Refuse features that were made in another way. Return the cohort with its regions in the model's order."""
    differences = _settings_that_differ(cohort, model)
    names = _names_here(model.training, cohort)
    if odd := sorted(set(cohort.region_names) ^ set(names)):
        differences.append(f"the regions {listing(odd, 3)} are in one atlas only")
    if differences:
        raise InputError(
            f"{source}: the model's features were made differently from these: {listing(differences)}. "
            "Rerun the participant level with the model's atlas and settings."
        )
    regions = {region.name: region for region in cohort.regions}
    others = {
        name: matched_cohort(cohort.other_atlases[name], own, source) for name, own in model.other_atlases.items()
    }
    return replace(cohort, regions=[regions[name] for name in names], other_atlases=others)


def _settings_that_differ(cohort: Cohort, model: FittedModel) -> list[str]:
    then, now = model.training.provenance, cohort.provenance
    if now.atlas == ARRAYS:  # nothing is known of how they were made
        return []
    used = model.recipe.settings_in_use().keys() - model.choices.keys()
    ignored = [name for name in vars(then.networks) if name not in used]
    same_source = then.from_images == now.from_images and then.atlas != ARRAYS
    ignored += PER_PARTICIPANT if same_source else vars(then.signals)  # those of tables are upstream's
    return replace(then, atlas=now.atlas if then.atlas == ARRAYS else then.atlas).differences(now, ignore=ignored)


def _names_here(training: Training, cohort: Cohort) -> list[str]:
    """Return the model's regions under the names that they have in the cohort."""
    trained, present = training.regions, cohort.region_names
    if set(trained) == set(present):
        return trained
    counted = [str(number) for number in range(1, len(trained) + 1)]
    sides = ((training.provenance.atlas, trained), (cohort.provenance.atlas, present))
    if (ARRAYS, counted) in sides and len(present) == len(trained):  # arrays without names go by their order
        return present
    if training.provenance.method_version == cohort.provenance.method_version:
        return trained
    return _renamed_since_version_1(trained, present)


def _renamed_since_version_1(trained: list[str], present: list[str]) -> list[str]:
    """Version 1 of the methods kept counts from 0, numbers' prefixes, XCP-D's hashes and Schaefer's outdated names."""
    numbers = [re.fullmatch(rf"(?:[A-Za-z]*Mean_|{NUMBER_PREFIX})?(\d+)", name) for name in trained]
    codes = [int(number[1]) for number in numbers if number]
    if len(codes) == len(trained) == len(present):
        by_number = sorted(present, key=int) if all(name.isdecimal() for name in present) else present
        return [by_number[rank] for rank in np.argsort(np.argsort(codes))]
    return without_outdated_parts([re.sub(r"_hash-\S+$", "", name) for name in trained])


def matched_target(cohort: Cohort, model: FittedModel, positive: str | None) -> Target:
    """Return the model's number or classes under the new dataset's names."""
    if isinstance(model.target, Number):
        return Number(cohort.roles.label or model.target.name)
    column, trained = cohort.roles.label, model.target.names
    if column is None:
        return model.target
    present = sorted(set(filter(None, cohort.values(column))))
    key = cohort.table.categories(column).key
    for spelling in (cohort.name_of, str):  # a model may know the classes by their names or by their codes
        own_name = {key(spelling(value)): cohort.name_of(value) for value in present}
        if own_name.keys() <= set(map(key, trained)) and not (positive and present):
            names = tuple(own_name.get(key(name), name) for name in trained)
            if len(names) == 2 and is_control(names[1]) and not is_control(trained[1]):
                raise InputError(
                    f"{cohort.table.name}: the model's positive class is {trained[1]}, which here stands for "
                    f"{names[1]}. Name the class that it was trained to find with --positive-class."
                )
            return Classes(names)
    named = cohort.name_of(positive or "")
    if len(trained) == 2 and not named.isdecimal() and key(named) == key(trained[0]):
        raise InputError(  # a number is only a code, which another study may use the other way round
            f"--positive-class is {named}, but the model was trained with {trained[1]} as the positive class, "
            f"against {trained[0]}. Leave the option out."
        )
    if len(trained) == len(present) == 2:
        return Classes(tuple(map(cohort.name_of, order_classes(cohort.table, column, present, positive))))
    if len(trained) == 2 and len(present) == 1 and positive:
        chosen = find_class(cohort.table, column, positive, "--positive-class")
        other = next((value for value in present if value != chosen), f"not {cohort.name_of(chosen)}")
        return Classes((cohort.name_of(other), cohort.name_of(chosen)))
    raise InputError(
        f"{cohort.table.name}: column '{column}' has {listing(present)}, but the model tells {listing(trained)} "
        "apart. Choose with --classes and --positive-class, or match them with --class-names."
    )


def refuse_training_people(model: FittedModel, source: str, cohort: Cohort, signatures: Signatures) -> None:
    """A model knows the answers of those that it was trained on, so its scores of them would mean nothing."""
    known = [] if model.training.signatures is None else signatures.owners_of(model.training.signatures)
    if len(known) == len(cohort.subjects):
        raise InputError(
            f"{source}: the model was trained on these very scans. Apply it to other people. The analysis that saved "
            "it has honest scores of these, in predictions.tsv."
        )
    if known:
        rules = " ".join(f"participant_id=sub-{cohort.subjects[person]}" for person in known)
        raise InputError(
            f"{source}: the model was trained on the scans of {len(known)} of these people, under these or other IDs. "
            f"Leave them out with --exclude {rules}"
        )


def apply_model(
    model: FittedModel, cohort: Cohort, store: FeatureStore, options: Options, facts: Facts, copies: list[list[int]]
) -> dict[str, Rows]:
    """Return the predictions and, as far as there are labels, the metrics. Add to the facts."""
    data, target = _data(model, cohort, store), facts.target
    scores = model.predictor.decide(data)
    distances = model.spread.distances(data.features)
    gaps = [terms.gap_values(cohort, model.nuisance, model.recipe.kept)]
    for atlas, part in model.other_atlases.items():
        there = cohort.other_atlases[atlas]
        scores += part.predictor.decide(_data(part, there, store.of(there.sessions, there.region_names, keep_mb=0)))
        gaps.append(terms.gap_values(there, part.nuisance, part.recipe.kept))
    scored = OutOfFold(scores[None], [], [], model.calibration.apply(scores) if model.calibration else None)
    overlap = "none" if model.training.signatures is not None else _overlap_in_format_1(model, data)
    rows = tabulation.prediction_rows(model.name, cohort, np.arange(len(scores)), target, scored, None)
    tables = {"predictions": [row | {"distance": far} for row, far in zip(rows, distances, strict=True)]}

    if (labelled := np.flatnonzero([label is not None for label in cohort.labels])).size:
        labels = target.coded([cohort.labels[labelled[0]] if label is None else label for label in cohort.labels])
        design = Design.of(labels, cohort.sites, joined(cohort.families, copies), cohort.strata, target)
        scoring = tabulation.Scoring.held_out(design, cohort, labelled)
        scored = scored.among(labelled)
        tables |= scoring.tables(model.name, scored)
        columns = [*model.covariates, *options.labels.baseline_columns]
        confounds = [own.among(labelled) for own in confounds_of(cohort, columns, np.hstack(gaps))]
        if len(np.unique(scoring.design.labels)) > 1 and overlap != "all":
            check = ConfoundCheck(confounds, scoring, options.execution.random_seed)
            tables |= _tested(model, scored, check, options.evaluation.n_permutations, tables["metrics"])
            check.conclude(scored.scores, tables["metrics"], facts)
        asked_for = [own.among(labelled) for own in correlates_of(cohort, options.labels.correlates)]
        tables["correlates"] = correlate_rows(confounds, asked_for, scoring.design, scored.scores)
    elif options.labels.correlates:
        facts.notes.append("--correlates has no effect: it allows for the label, and nobody here has one.")

    facts.models, facts.features = {model.name: model.sentence}, model.recipe.sentences()
    facts.adjusted_for = terms.titles(model.nuisance)
    facts.notes += _differences(model, cohort)
    facts.transfer = {
        "participants": model.training.participants,
        "classes": list(model.target.names),
        "number": model.target.name if isinstance(model.target, Number) else None,
        "distance": float(np.median(distances)),
        "shift": model.spread.shift(data.features),
        "overlap": overlap,
    }
    return {name: rows for name, rows in tables.items() if rows}


def _tested(
    model: FittedModel, scored: OutOfFold, check: ConfoundCheck, permutations: int, metrics: Rows
) -> dict[str, Rows]:
    """Return the metrics with their p-values, and the null."""
    design = check.scoring.design
    testable = permutations and design.can_be_shuffled()
    null = permuted_without_refitting(scored.scores, design, permutations, check.seed) if testable else None
    validated = Validated.of(scored, design, check.scoring.folds, True, null)
    p_values = tabulation.corrected_p_values({model.name: validated}, design.target)
    metrics = [row | {"p_value": p_values.get((model.name, row["metric"]))} for row in metrics]
    if model.recipe.kinds:
        metrics.append(check.metric_row(model.name, scored.scores, permutations))
    return {"metrics": metrics, "permutations": tabulation.permutation_rows(model.name, validated)}


def _overlap_in_format_1(model: FittedModel, data: Data) -> str:
    """Such a model has no signatures, but its mean features give the whole training set away."""
    same_people = len(data.features) == model.training.participants and model.spread.has_mean_of(data.features)
    return "all" if same_people else "unknown"


def _data(model: FittedModel, cohort: Cohort, store: FeatureStore) -> Data:
    known = model.training.sites
    sites = np.array([known.index(site) if site in known else -1 for site in cohort.sites])
    nuisance = terms.term_values(cohort, model.nuisance, model.recipe.kept, model.numbers_as_written)
    terms.check_coding(cohort, model.nuisance, nuisance)
    if model.recipe.kinds:
        return Data(store.get([model.recipe])[0], np.nan_to_num(nuisance), sites)
    return Data(terms.term_values(cohort, model.baseline, as_written=model.numbers_as_written), nuisance, sites)


def _differences(model: FittedModel, cohort: Cohort) -> list[str]:
    """Say where the new data differ from the training data, or may."""
    training = model.training
    notes = [] if model.calibration else ["The model gives no probabilities, since an earlier fbnapp trained it."]
    comparisons: dict[str, tuple[set[Any], set[Any]]] = {"TR": (set(training.trs), set(cohort.quality["tr"]))}
    if training.provenance.method_version == cohort.provenance.method_version:  # each words denoising in its own way
        denoising = {run.denoising for runs in cohort.runs for run in runs}
        comparisons["upstream denoising"] = set(training.denoising), denoising
    else:
        notes.append("The model and these time series come from different versions of the methods: see the changelog.")
    for what, (then, now) in comparisons.items():
        if None in then | now:
            notes.append(f"The {what} of the {'new' if None in now else 'training'} data is unknown, so it may differ.")
        elif now - then:
            notes.append(f"The {what} differs: {listing(sorted(now))} here, and {listing(sorted(then))} in training.")
    lacking = list(compress(cohort.subjects, np.ravel(cohort.missing[:, model.recipe.kept].any(axis=1))))
    if lacking and model.recipe.kinds:
        who = listing(f"sub-{subject}" for subject in lacking)
        notes.append(f"Regions that the model uses are missing in {who}, which shifts their scores.")
    return notes
