"""The group level from start to finished analysis."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

from fbnapp.analysis.provenance import METHOD_VERSION, differing_settings
from fbnapp.config import Settings
from fbnapp.derivatives.analysis import (
    Analysis,
    Facts,
    altered_files,
    has_report,
    replacing_report,
    replacing_results,
    write_facts,
    written_files,
)
from fbnapp.derivatives.description import check_output_dir, log_settings
from fbnapp.derivatives.folders import finish_update
from fbnapp.derivatives.layout import analysis_dir
from fbnapp.derivatives.past_settings import with_past_values
from fbnapp.derivatives.saved_models import load_model
from fbnapp.derivatives.storage import locked
from fbnapp.errors import InputError, UsageError, listing
from fbnapp.inputs.entities import stem
from fbnapp.inputs.files import read_json
from fbnapp.learning.catalog import PRIMARY_MODEL
from fbnapp.networks.scans import Recipe
from fbnapp.reports.methods import software_versions
from fbnapp.resources import Processes, count_workers, granted_memory_mb
from fbnapp.workflows.group import transfer
from fbnapp.workflows.group.cohort import Cohort, assemble_cohort
from fbnapp.workflows.group.copies import copies_text
from fbnapp.workflows.group.features import FeatureStore
from fbnapp.workflows.group.models import chosen_covariates
from fbnapp.workflows.group.overview import write_overview
from fbnapp.workflows.group.validation import Validation
from fbnapp.workflows.group.validity import checked_design, completed_design

logger = logging.getLogger(__name__)
_READER_MB = 100
_MEMORY_SHARE_FOR_TUNING = 0.25


def run_group_level(settings: Settings) -> Analysis:
    """Make the analysis, unless it is there and current, and its report."""
    check_output_dir(settings)
    name, execution = settings.evaluation.analysis_name, settings.execution
    folder = analysis_dir(settings.output_dir, name)
    if not settings.output_dir.is_dir():
        raise InputError(f"{settings.output_dir}: no such folder. Run the participant level first.")
    with locked(settings.output_dir, f"group-{name}"):
        finish_update(folder)
        if execution.reports_only:
            _check_finished(folder)
        else:
            _analyse(folder, settings)
        analysis = Analysis(folder)
        if execution.reports_only or not (execution.no_reports or has_report(folder)):
            from fbnapp.reports.group import write_group_report  # plotting is slow to import

            with replacing_report(folder, execution.overwrite) as draft:
                write_group_report(analysis, draft)
    return analysis


def _check_finished(folder: Path) -> None:
    if not (folder / "analysis.json").exists():
        raise InputError(f"{folder}: there is no finished analysis here. Run without --reports-only first.")
    if altered := altered_files(folder):
        raise InputError(
            f"{folder}: {listing(altered)} was changed or removed after the analysis. Run without --reports-only."
        )


def _protect_inputs(folder: Path, settings: Settings) -> None:
    """Refuse to replace an analysis by one that reads its files."""
    own = {(folder / name).resolve() for name in written_files(folder)}
    for option, path in (
        ("--apply-model", settings.evaluation.apply_model),
        ("--participants-file", settings.labels.participants_file),
    ):
        if path and path.resolve() in own:
            raise UsageError(
                f"{path}: the file given to {option} is part of the analysis '{folder.name}', which this one would "
                "replace. Choose another --analysis-name."
            )


def _analyse(folder: Path, settings: Settings) -> None:
    chosen, execution = settings.evaluation, settings.execution
    _protect_inputs(folder, settings)
    saved = load_model(chosen.apply_model) if chosen.apply_model else None
    if saved and chosen.apply_model:
        needed = [] if saved.description.baseline else saved.description.covariates
        cohort = transfer.matched_cohort(
            assemble_cohort(settings, needed, need_labels=False), saved.description, chosen.apply_model
        )
        classes = transfer.matched_classes(cohort, saved.description, settings.labels.positive_class)
        facts = _facts(settings, cohort, classes, saved.description.name)
    else:
        cohort = assemble_cohort(settings, chosen_covariates(settings))
        design, classes = checked_design(cohort, settings)
        brain_models = [name for name in chosen.models if name != "covariates"] or chosen.models
        facts = _facts(settings, cohort, classes, PRIMARY_MODEL if PRIMARY_MODEL in brain_models else brain_models[0])
    if not execution.overwrite and _is_current(folder, facts, cohort):
        logger.info("The analysis in %s is up to date", folder)
        return

    logger.info(
        "Columns: %s", ", ".join(f"{role} '{column}'" for role, column in facts.columns.items() if column) or "none"
    )
    logger.info("Classes: %s%s", listing(classes), f"; the positive one is {classes[1]}" * (len(classes) == 2))
    log_settings(settings)
    keep_mb = _MEMORY_SHARE_FOR_TUNING * (execution.mem_mb or granted_memory_mb()) * chosen.tune
    with (
        Processes(count_workers(execution, "Reading the results", _READER_MB)) as processes,
        replacing_results(folder, execution.overwrite) as draft,
    ):
        store = FeatureStore(cohort, settings.output_dir, processes, keep_mb)
        signatures = store.signatures()
        if copies := signatures.copies():
            logger.warning(copies_text(cohort.subjects, copies))
        if saved and chosen.apply_model:
            transfer.refuse_training_people(saved, chosen.apply_model, cohort, signatures)
            transfer.apply_model(draft, facts, saved, store, copies)
        else:
            design = completed_design(design, cohort, classes, copies)
            Validation(draft, facts, design, store, settings, signatures.values).run()
        write_overview(draft, cohort, store.get([Recipe(("pearson",), cohort.provenance.networks)])[0], classes, copies)
        write_facts(draft, facts)


def _facts(settings: Settings, cohort: Cohort, classes: list[str], primary: str) -> Facts:
    chosen = vars(settings.selection) | vars(settings.labels) | vars(settings.evaluation)
    chosen |= {"random_seed": settings.execution.random_seed, "atlases": [cohort.provenance.atlas]}
    del chosen["skip_bids_validation"]
    # Files count by their name and content, since containers mount them in different places.
    files = {name: path for name, path in chosen.items() if isinstance(path, Path)}
    chosen |= {name: path.name for name, path in files.items()}
    scans = [(scan.record.fingerprint(), scan.runs) for own in cohort.scans for scan in own]
    digest = hashlib.sha256(repr((scans, cohort.regions, cohort.values_in_use(), classes)).encode())
    if settings.evaluation.apply_model:
        digest.update(settings.evaluation.apply_model.read_bytes())

    description = settings.bids_dir / "dataset_description.json"
    unused = cohort.roles.unused_groupings(cohort.table)
    advice = "If it is, name it with --site-column or --family-column."
    notes = [f"The column '{column}' looks like a scanner or a family, but was not used. {advice}" for column in unused]
    if cohort.provenance.method_version < METHOD_VERSION:
        notes.append("An earlier fbnapp made the time series. Rerun the participant level to bring them up to date.")
    return Facts(
        chosen,
        digest.hexdigest(),
        cohort.provenance,
        classes,
        primary,
        read_json(description).get("Name") if description.exists() else None,
        cohort.task,
        vars(cohort.roles),
        software_versions(),
        readings=cohort.readings(),
        harmonised={},
        scans=[stem(scan.record.entities) for own in cohort.scans for scan in own],
        notes=notes,
    )


def _is_current(folder: Path, facts: Facts, cohort: Cohort) -> bool:
    """Whether the stored analysis is this one. One of other settings or another study is never replaced unasked."""
    if not (folder / "analysis.json").exists():
        return False
    try:
        stored = Analysis(folder)
    except InputError as error:
        raise InputError(f"{error} Use --overwrite to replace the analysis, or another --analysis-name.") from error
    differences = differing_settings(with_past_values(stored.facts.settings), facts.settings)
    if differences := differences or stored.facts.provenance.differences(facts.provenance):
        raise InputError(
            f"{folder}: it holds an analysis with other settings: {listing(differences)}. "
            "Use --overwrite to replace it, or another --analysis-name."
        )
    _refuse_another_study(stored, facts, cohort)
    same = (stored.facts.inputs, stored.facts.versions["fbnapp"]) == (facts.inputs, facts.versions["fbnapp"])
    return same and not altered_files(folder) and all((folder / name).exists() for name in stored.files)


def _refuse_another_study(stored: Analysis, facts: Facts, cohort: Cohort) -> None:
    """A study may gain any number of people and lose a few. One that has lost most of its scans is another."""
    then, now = set(stored.facts.scans), set(facts.scans)
    if not then:  # format 1 names only the people
        with suppress(InputError, OSError, ValueError):  # a damaged table is made again
            then, now = set(stored.included["participant_id"]), {f"sub-{subject}" for subject in cohort.subjects}
    if len(lost := then - now) > len(then) / 2:
        raise InputError(
            f"{stored.folder}: it seems to hold the analysis of another study, since this one would lack "
            f"{listing(sorted(lost), 3)}. Use --overwrite to replace it, or another --analysis-name."
        )
