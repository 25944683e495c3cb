"""Decide which participants need a job, as the participant level itself would."""

import logging

from fbnapp.config import Settings
from fbnapp.derivatives import layout
from fbnapp.errors import InputError, listing
from fbnapp.workflows.participant import currency
from fbnapp.workflows.participant.jobs import ScanJob
from fbnapp.workflows.participant.planning import Planner

logger = logging.getLogger(__name__)


def plan_scans(settings: Settings) -> dict[str, list[ScanJob]]:
    """Return the scans of each selected participant who has any."""
    planner = Planner(settings)
    planned = {subject: planner.jobs(subject) for subject in planner.subjects()}
    if not any(planned.values()):
        raise planner.nothing_found()
    if without := [f"sub-{subject}" for subject, jobs in planned.items() if not jobs]:
        problem = f"{planner.dataset.root}: no run of {listing(without)} matches the selection"
        if settings.selection.participant_label:
            raise InputError(f"{problem}.")
        logger.info("%s, so there is no job for them", problem)
    return {subject: jobs for subject, jobs in planned.items() if jobs}


def has_work_left(subject: str, jobs: list[ScanJob], settings: Settings) -> bool:
    """Whether a scan or the report is missing or out of date. Raises where the job would refuse to replace results."""
    execution = settings.execution
    if execution.reports_only:
        return bool(layout.record_paths(settings.output_dir, subject))
    records = [currency.stored_record(job) for job in jobs]
    for job, record in zip(jobs, records, strict=True):
        currency.refuse_silent_replacement(job, record)
    reported = execution.no_reports or layout.participant_report(settings.output_dir, subject).exists()
    return execution.overwrite or not reported or not all(map(currency.is_finished, jobs, records))
