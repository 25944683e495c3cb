"""The group level as a command: load, analyse and save, unless that has been done."""

import logging
from pathlib import Path

from fbnapp.analysis.options import belongs_to_analysis
from fbnapp.config import Settings
from fbnapp.derivatives import manifests
from fbnapp.derivatives.analysis import read_analysis
from fbnapp.derivatives.description import check_output_dir, log_settings
from fbnapp.derivatives.layout import analysis_dir
from fbnapp.errors import InputError, UsageError
from fbnapp.options import flag
from fbnapp.reports.terminal import summary_text
from fbnapp.workflows.group import saving
from fbnapp.workflows.group.loading import load_study
from fbnapp.workflows.group.results import plan_analysis

logger = logging.getLogger(__name__)


def run_group_level(settings: Settings) -> str:
    """Make the analysis, unless it is there and current, and its report. Return the summary."""
    check_output_dir(settings)
    execution, folder = settings.execution, analysis_dir(settings.output_dir, settings.evaluation.analysis_name)
    if not settings.output_dir.is_dir():
        raise InputError(f"{settings.output_dir}: no such folder. Run the participant level first.")
    with saving.exclusively(folder):
        if execution.reports_only:
            saving.check_finished(folder)
        else:
            _analyse(folder, settings)
        analysis = read_analysis(folder)
        if execution.reports_only or not (execution.no_reports or manifests.has_report(folder)):
            saving.save_report(folder, analysis, execution.overwrite)
    place = f"Report: {folder / 'report.html'}" if manifests.has_report(folder) else f"Results: {folder}"
    return f"\n{summary_text(analysis)}\n\n{place}"


def analysis_options(settings: Settings) -> dict[str, object]:
    """Return the options that the user gave, as ``analyse`` takes them."""
    given = {name: value for name, value in settings.by_name().items() if name in settings.given}
    return {name: value for name, value in given.items() if belongs_to_analysis(name)}


def _analyse(folder: Path, settings: Settings) -> None:
    _protect_inputs(folder, settings)
    study = load_study(settings, need_table=not settings.evaluation.apply_model)
    plan = plan_analysis(study, analysis_options(settings))
    plan.facts.settings["analysis_name"] = folder.name
    if not settings.execution.overwrite and saving.is_current(folder, plan.facts):
        logger.info("The analysis in %s is up to date", folder)
        return
    log_settings(settings)
    saving.save_analysis(folder, plan.run(), settings.execution.overwrite)


def _protect_inputs(folder: Path, settings: Settings) -> None:
    """Refuse to replace an analysis by one that reads its files."""
    own = {(folder / name).resolve() for name in manifests.written_files(folder)}
    for name in ("apply_model", "participants_file"):
        if (path := settings.by_name()[name]) and path.resolve() in own:
            raise UsageError(
                f"{path}: the file given to {flag(name)} is part of the analysis '{folder.name}', which this one "
                "would replace. Choose another --analysis-name."
            )
