"""The participant level from start to closing summary."""

import logging
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from fbnapp.analysis.provenance import RunRecord
from fbnapp.config import Settings
from fbnapp.derivatives import layout
from fbnapp.derivatives.description import check_output_dir, describe_dataset, log_settings
from fbnapp.derivatives.storage import locked
from fbnapp.errors import InputError, listing
from fbnapp.reports.breathing import breathing_advice
from fbnapp.reports.methods import only_series_advice
from fbnapp.resources import Processes, count_workers
from fbnapp.workflows.interrupts import interruptible_task, raise_if_interrupted
from fbnapp.workflows.participant import backlog, currency
from fbnapp.workflows.participant.jobs import ScanJob
from fbnapp.workflows.participant.planning import Planner
from fbnapp.workflows.participant.steps import count_steps, note_step, showing_steps
from fbnapp.workflows.participant.studies import note_on_orphans

logger = logging.getLogger(__name__)
_BASE_MB, _MB_PER_SQUARED_REGION = 250, 2e-4


@dataclass
class Outcome:
    """What became of the runs that were asked for."""

    counts: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    breathing: dict[str, RunRecord] = field(default_factory=dict)
    """The runs whose motion estimates show breathing, by their sources."""

    @property
    def succeeded(self) -> bool:
        """Whether nothing failed, and something is usable."""
        return not self.counts["failed"] and self.counts["done"] + self.counts["already done"] > 0

    def add(self, status: str, remark: str | None = None) -> None:
        """Count a run."""
        self.counts[status] += 1
        self.remarks += [f"{status}: {remark}"] if remark else []

    def add_run(self, run: RunRecord, status: str) -> None:
        """Count a run that has a record."""
        self.add(status, run.reason)
        if run.breathing_rate:
            self.breathing[run.source] = run

    def __str__(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in self.counts.items())
        return "\n".join([f"Runs: {counts}.", *(f"  {remark}" for remark in dict.fromkeys(self.remarks))])


@dataclass(frozen=True)
class _Task:
    subject: str
    jobs: list[ScanJob]
    report: bool


def run_participant_level(settings: Settings) -> Outcome:
    """Do what is left to do for the selected participants."""
    check_output_dir(settings)
    if settings.execution.reports_only:
        return _rebuild_reports(settings)
    planner, outcome = Planner(settings), Outcome()
    planned, problems = backlog.plan(planner)
    for problem in problems:
        outcome.add("failed", problem)
    if not any(planned.values()):
        return outcome
    tasks = _tasks_left(planned, settings, outcome)

    regions = max((planner.count_regions(job) for task in tasks for job in task.jobs if job.with_networks), default=0)
    workers = count_workers(settings.execution, "One worker", _BASE_MB + _MB_PER_SQUARED_REGION * regions**2)
    describe_dataset(settings.output_dir, planner.dataset.root)
    log_settings(settings)
    if tasks:
        to_describe = next((planned[task.subject] for task in tasks if task.jobs), [])
        with closing(_execute(tasks, settings, workers, to_describe)) as results:
            for task, crash in results:
                _account(task, crash, outcome)
                if outcome.counts["failed"] and settings.execution.stop_on_first_crash:
                    break
    if only_reports := sum(not task.jobs for task in tasks):
        outcome.remarks.append(f"note: Reports were written for earlier results ({only_reports} in all).")
    jobs = [job for own in planned.values() for job in own]
    outcome.remarks += [f"note: {note}" for note in _closing_notes(jobs, settings, outcome) if note]
    return outcome


def _tasks_left(planned: dict[str, list[ScanJob]], settings: Settings, outcome: Outcome) -> list[_Task]:
    """Return a task for each participant who needs work. What needs none is counted in the outcome."""
    tasks = []
    for subject, own in backlog.backlogs(planned, settings).items():
        for job, record in own.finished:
            currency.renew_stamps(job, record)
            for run in record.runs:
                outcome.add_run(run, "already done" if run.status == "done" else run.status)
        if own.has_work:
            tasks.append(_Task(subject, own.left, report=not settings.execution.no_reports))
        if not planned[subject]:
            problem = f"sub-{subject} has no run that matches the selection."
            if settings.selection.participant_label:
                outcome.add("failed", problem)
            else:
                outcome.remarks.append(f"skipped: {problem}")
    return tasks


def _closing_notes(jobs: list[ScanJob], settings: Settings, outcome: Outcome) -> Iterator[str | None]:
    if without_networks := [job.provenance.atlas for job in jobs if not job.with_networks]:
        yield only_series_advice(without_networks)
    yield breathing_advice(outcome.breathing.values(), settings.signals.motion_filter)
    if not settings.selection.participant_label:
        yield note_on_orphans(jobs[0].root, settings.output_dir, {currency.record_path(job) for job in jobs})


def _execute(
    tasks: list[_Task], settings: Settings, workers: int, to_describe: list[ScanJob]
) -> Generator[tuple[_Task, str | None], None, None]:
    """Yield each task with the reason why it crashed, if it did. The citations are those of ``to_describe``."""
    from fbnapp.workflows.participant import execution  # a rerun with nothing to do need not wait for nipype

    pending = [task.jobs for task in tasks if task.jobs]
    with execution.private_work_dir(settings.execution.work_dir) as work_dir:
        if to_describe:
            execution.write_citations(to_describe, work_dir)
        plugin_crash, left = None, tasks
        if pending and settings.execution.use_plugin:
            plugin_crash = execution.run_with_plugin(pending, work_dir, settings.execution, workers)
            left = [replace(task, jobs=[]) for task in tasks]  # only the reports
        with closing(_in_workers(left, settings.output_dir, work_dir, workers)) as crashes:
            for task, crash in zip(tasks, crashes, strict=True):
                if plugin_crash and not crash and not _has_current_records(task):
                    crash = plugin_crash
                yield task, crash


def _in_workers(
    tasks: list[_Task], output_dir: Path, work_dir: Path, workers: int
) -> Generator[str | None, None, None]:
    """Do the tasks, and yield for each the reason why it crashed, if it did."""
    total = sum(count_steps(task.jobs) + task.report for task in tasks)
    if not total:
        yield from [None] * len(tasks)
        return
    title = "Steps" if any(task.jobs for task in tasks) else "Reports"
    with Processes(min(workers, len(tasks))) as processes, showing_steps(title, total, work_dir):
        for crash in processes.map(partial(_work, output_dir, work_dir), tasks):
            raise_if_interrupted()
            yield crash


@interruptible_task()
def _work(output_dir: Path, work_dir: Path, task: _Task) -> str | None:
    crash = None
    try:
        if task.jobs:
            from fbnapp.workflows.participant.execution import run_participant

            crash = run_participant(task.jobs, work_dir)
        if task.report and layout.record_paths(output_dir, task.subject):
            from fbnapp.reports.participant import write_participant_report

            with locked(output_dir, f"sub-{task.subject}"):
                write_participant_report(output_dir, task.subject)
            note_step(work_dir)
    except Exception as error:  # one participant must not stop the others
        logger.debug("sub-%s crashed", task.subject, exc_info=True)
        return crash or str(error)
    return crash


def _has_current_records(task: _Task) -> bool:
    return all(currency.is_current(job, currency.stored_record(job)) for job in task.jobs)


def _account(task: _Task, crash: str | None, outcome: Outcome) -> None:
    if crash:
        outcome.add("failed", f"sub-{task.subject}: {crash}")
    for job in task.jobs:
        with nullcontext() if crash else locked(job.output_dir, f"sub-{task.subject}"):
            record = currency.stored_record(job)
        if record and currency.is_current(job, record):
            for run in record.runs:
                outcome.add_run(run, run.status)
            outcome.remarks += [f"note: {job.names.stem}: {record.note}"] if record.note else []


def _rebuild_reports(settings: Settings) -> Outcome:
    stored = layout.subjects_in(settings.output_dir)
    subjects = settings.selection.participant_label or stored
    unknown = sorted(set(subjects) - set(stored)) if stored else ["any participant"]
    if unknown:
        raise InputError(
            f"{settings.output_dir}: it has no results for {listing(unknown)}. Run without --reports-only first."
        )
    outcome, tasks = Outcome(), [_Task(subject, [], report=True) for subject in subjects]
    workers = count_workers(settings.execution, "One worker", _BASE_MB)
    for task, crash in _execute(tasks, settings, workers, to_describe=[]):
        outcome.add("failed" if crash else "done", crash and f"sub-{task.subject}: {crash}")
    return outcome
