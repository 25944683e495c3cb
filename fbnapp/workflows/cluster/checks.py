"""Refuse at once what would make a job fail after its wait in the queue."""

from typing import Any

from fbnapp.analysis import quality
from fbnapp.analysis.members import NO_RESULTS, choose_members
from fbnapp.analysis.options import Options
from fbnapp.analysis.table.people import People
from fbnapp.analysis.table.rules import parts_of
from fbnapp.analysis.table.spelling import simplified
from fbnapp.analysis.validity import checked_design
from fbnapp.config import Settings
from fbnapp.derivatives.description import check_output_dir
from fbnapp.derivatives.layout import subjects_in
from fbnapp.errors import InputError, UsageError
from fbnapp.identifiers import Matcher
from fbnapp.inputs.participants import find_table
from fbnapp.options import RULE, flag
from fbnapp.workflows.cluster.request import Request
from fbnapp.workflows.group.level import analysis_options
from fbnapp.workflows.group.loading import find_and_read_table
from fbnapp.workflows.participant.jobs import ScanJob

_FILES = ("bids_filter_file", "participants_file", "apply_model", "use_plugin")
_NAMING_COLUMNS = ("include", "exclude", "covariates", "baseline_columns", "correlates")


def check_places(settings: Settings, request: Request) -> None:
    """Check the output folder, and that every file the jobs will read is there."""
    check_output_dir(settings)
    chosen = settings.by_name()
    named = [(name, chosen[name]) for name in _FILES] + [("image", request.image)]
    for name, path in named + [("bind", path) for path in request.binds]:
        if path and not path.exists():
            raise UsageError(f"{path}: no such file for {flag(name)}.")
    needs_table = "group" in request.levels and not (settings.evaluation.apply_model or settings.execution.reports_only)
    labels = settings.labels
    if needs_table and not (
        labels.participants_file or find_table(settings.bids_dir, labels.id_column, labels.label_column)
    ):
        raise InputError(
            f"{settings.bids_dir}: it has no participants.tsv for the group job. "
            "Name the table with --participants-file, or use --only participant."
        )


def check_table(settings: Settings, planned: dict[str, list[ScanJob]]) -> None:
    """Check the table and the options that name its columns, as the group job will if every scan turns out usable."""
    if settings.execution.reports_only:
        return
    sessions = _expected_sessions(settings, planned)
    training = not settings.evaluation.apply_model
    table = find_and_read_table(settings, sessions, (), needed=training)
    options = Options.of(**_without_quality_figures(analysis_options(settings), table))
    others = dict.fromkeys(subjects_in(settings.bids_dir), NO_RESULTS)
    members = choose_members(table, sessions, others, options, options.covariates if training else [], training)
    if training:
        options.for_target(checked_design(members, options).target)


def _without_quality_figures(options: dict[str, Any], table: People) -> dict[str, Any]:
    """Drop the rules and names that need the scans, which only the group job can check."""
    figures = set(map(simplified, quality.UNITS)) - set(map(simplified, table.columns))

    def is_known(text: str) -> bool:
        return simplified(parts_of(text, table)[0] if RULE.fullmatch(text) else text) not in figures

    kept = {name: list(filter(is_known, options.get(name, ()))) or None for name in _NAMING_COLUMNS}
    if not all(map(is_known, options.get("test_on", ()))):  # some of its rules would pick another test set
        kept["test_on"] = None
    return options | kept


def _expected_sessions(settings: Settings, planned: dict[str, list[ScanJob]]) -> dict[str, list[str]]:
    """Return the chosen sessions of everyone who has results or will have."""
    output, chosen = settings.output_dir, settings.selection.session_label
    expected = {}
    for subject in sorted({*subjects_in(output), *(subject for subject, jobs in planned.items() if jobs)}):
        sessions = {folder.name.removeprefix("ses-") for folder in output.glob(f"sub-{subject}/ses-*")}
        sessions |= {str(job.entities["session"]) for job in planned.get(subject, []) if "session" in job.entities}
        named = set(map(Matcher(sessions), chosen))
        if not chosen:
            expected[subject] = sorted(sessions)[:1]  # without --session-label, the group level takes only one
        elif in_use := sessions & named if sessions else named:
            expected[subject] = sorted(in_use)
    return expected
