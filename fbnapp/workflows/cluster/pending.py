"""Decide which participants need a job, as the participant level itself would."""

import logging

from fbnapp.config import Settings
from fbnapp.derivatives import layout
from fbnapp.errors import InputError, listing
from fbnapp.workflows.participant import backlog
from fbnapp.workflows.participant.jobs import ScanJob
from fbnapp.workflows.participant.planning import Planner

logger = logging.getLogger(__name__)


def plan_scans(settings: Settings) -> dict[str, list[ScanJob]]:
    """Return the scans of each selected participant who has any."""
    planner = Planner(settings)
    planned, problems = backlog.plan(planner)
    if problems:
        raise InputError(problems[0])
    if without := [f"sub-{subject}" for subject, jobs in planned.items() if not jobs]:
        problem = f"{planner.dataset.root}: no run of {listing(without)} matches the selection"
        if settings.selection.participant_label:
            raise InputError(f"{problem}.")
        logger.info("%s, so there is no job for them", problem)
    return {subject: jobs for subject, jobs in planned.items() if jobs}


def with_work_left(planned: dict[str, list[ScanJob]], settings: Settings) -> list[str]:
    """Return those whose scans or report are missing or out of date. Raises where a job would refuse to run."""
    if settings.execution.reports_only:
        return [subject for subject in planned if layout.record_paths(settings.output_dir, subject)]
    return [subject for subject, own in backlog.backlogs(planned, settings).items() if own.has_work]
