"""The group level from start to finished analysis."""

import hashlib
import logging
from pathlib import Path

from fbnapp.config import Settings
from fbnapp.derivatives.analysis import Analysis, Facts, replacing, write_facts
from fbnapp.derivatives.description import check_output_dir, log_settings
from fbnapp.derivatives.layout import analysis_dir
from fbnapp.derivatives.records import differing_settings
from fbnapp.derivatives.saved_models import load_model
from fbnapp.derivatives.storage import locked
from fbnapp.errors import InputError, listing
from fbnapp.inputs.files import read_json
from fbnapp.learning.catalog import PRIMARY_MODEL
from fbnapp.reports.methods import software_versions
from fbnapp.workflows.group import transfer
from fbnapp.workflows.group.cohort import Cohort, assemble_cohort
from fbnapp.workflows.group.features import FeatureStore
from fbnapp.workflows.group.models import chosen_covariates
from fbnapp.workflows.group.overview import write_overview
from fbnapp.workflows.group.validation import Validation
from fbnapp.workflows.group.validity import checked_design
from fbnapp.workflows.resources import Processes, count_workers, granted_memory_mb
from fbnapp.workflows.scan_networks import Recipe

logger = logging.getLogger(__name__)
_READER_MB = 100
_MEMORY_SHARE_FOR_TUNING = 0.25


def run_group_level(settings: Settings) -> Analysis:
    """Make the analysis, unless it is there and current, and its report."""
    check_output_dir(settings)
    name, execution = settings.evaluation.analysis_name, settings.execution
    folder = analysis_dir(settings.output_dir, name)
    if execution.reports_only and not (folder / "analysis.json").exists():
        raise InputError(f"{folder}: there is no finished analysis here. Run without --reports-only first.")
    if not settings.output_dir.is_dir():
        raise InputError(f"{settings.output_dir}: no such folder. Run the participant level first.")
    with locked(settings.output_dir, f"group-{name}"):
        if not execution.reports_only:
            _analyse(folder, settings)
        analysis = Analysis(folder)
        if execution.reports_only or not (execution.no_reports or (folder / "report.html").exists()):
            from fbnapp.reports.group import write_group_report  # plotting is slow to import

            write_group_report(analysis)
    return analysis


def _analyse(folder: Path, settings: Settings) -> None:
    chosen, execution = settings.evaluation, settings.execution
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
    if not execution.overwrite and _is_current(folder, facts):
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
        replacing(folder) as draft,
    ):
        store = FeatureStore(cohort, settings.output_dir, processes, keep_mb)
        if saved:
            transfer.apply_model(draft, facts, saved, store)
        else:
            Validation(draft, facts, design, store, settings).run()
        write_overview(draft, cohort, store.get([Recipe(("pearson",), cohort.provenance.networks)])[0], classes)
        write_facts(draft, facts)


def _facts(settings: Settings, cohort: Cohort, classes: list[str], primary: str) -> Facts:
    chosen = vars(settings.selection) | vars(settings.labels) | vars(settings.evaluation)
    chosen |= {"random_seed": settings.execution.random_seed, "atlases": [cohort.provenance.atlas]}
    del chosen["skip_bids_validation"]
    # Files count by their name and content, since containers mount them in different places.
    files = {name: path for name, path in chosen.items() if isinstance(path, Path)}
    chosen |= {name: path.name for name, path in files.items()}
    digest = hashlib.sha256(repr((cohort.scans, cohort.values_in_use(), classes)).encode())
    for path in files.values():
        digest.update(path.read_bytes())

    description = settings.bids_dir / "dataset_description.json"
    unused = cohort.roles.unused_groupings(cohort.table)
    advice = "If it is, name it with --site-column or --family-column."
    notes = [f"The column '{column}' looks like a scanner or a family, but was not used. {advice}" for column in unused]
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
        notes=notes,
    )


def _is_current(folder: Path, facts: Facts) -> bool:
    """Whether the stored analysis is this one. One with other settings is never replaced unasked."""
    if not (folder / "analysis.json").exists():
        return False
    stored = Analysis(folder)
    differences = differing_settings(stored.facts.settings, facts.settings)
    if differences := differences or stored.facts.provenance.differences(facts.provenance):
        raise InputError(
            f"{folder}: it holds an analysis with other settings: {listing(differences)}. "
            "Use --overwrite to replace it, or another --analysis-name."
        )
    same = (stored.facts.inputs, stored.facts.versions["fbnapp"]) == (facts.inputs, facts.versions["fbnapp"])
    return same and all((folder / name).exists() for name in stored.files)
