"""What is left to do for each participant. The participant level and ``fbnapp-slurm`` both ask here."""

from dataclasses import dataclass, field

from fbnapp.config import Settings
from fbnapp.derivatives import layout
from fbnapp.derivatives.description import is_atlas_described
from fbnapp.derivatives.records import ScanRecord
from fbnapp.workflows.participant import currency
from fbnapp.workflows.participant.jobs import ScanJob
from fbnapp.workflows.participant.planning import Planner
from fbnapp.workflows.participant.studies import StudyCheck


@dataclass
class Backlog:
    """One participant's scans, sorted by whether they need work."""

    left: list[ScanJob] = field(default_factory=list)
    finished: list[tuple[ScanJob, ScanRecord]] = field(default_factory=list)
    lacks_report: bool = False

    @property
    def has_work(self) -> bool:
        """Whether a scan or the report is missing or out of date."""
        return bool(self.left) or self.lacks_report


def plan(planner: Planner) -> tuple[dict[str, list[ScanJob]], list[str]]:
    """Return each selected participant's scans, and why those of some cannot be listed."""
    planned, problems = {}, []
    for subject in planner.subjects():
        try:
            planned[subject] = planner.jobs(subject)
        except OSError as error:  # such as a folder that a colleague has kept private
            problems.append(f"sub-{subject}: cannot read {error.filename} ({error.strerror}).")
    if any(planned.values()):
        planner.check_selection()
    elif not problems:
        raise planner.nothing_found()
    return planned, problems


def backlogs(planned: dict[str, list[ScanJob]], settings: Settings) -> dict[str, Backlog]:
    """Compare the scans with what is stored. Raises where doing them would lose results unasked."""
    output, execution = settings.output_dir, settings.execution
    jobs = [job for own in planned.values() for job in own]
    studies = {root: StudyCheck(root, output) for root in {job.root for job in jobs}}
    undescribed = {name for name in {job.provenance.atlas for job in jobs} if not is_atlas_described(output, name)}
    found = {subject: Backlog() for subject in planned}
    for subject, backlog in found.items():
        for job in planned[subject]:
            record = None if execution.overwrite else currency.stored_record(job)
            if record:
                studies[job.root].refuse_another_study(record)
                currency.refuse_silent_replacement(job, record)
            if record is None or not currency.is_finished(job, record):
                backlog.left.append(job)
            elif job.provenance.atlas in undescribed and record.usable_runs:
                undescribed.remove(job.provenance.atlas)  # doing one scan again brings the atlas's table back
                backlog.left.append(job)
            else:
                backlog.finished.append((job, record))
        if planned[subject] and not execution.no_reports:
            backlog.lacks_report = not layout.participant_report(output, subject).exists()
    return found
