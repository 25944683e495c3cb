"""Write the scripts for what is missing, and submit them."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from math import ceil
from pathlib import Path

from fbnapp.config import Settings
from fbnapp.derivatives.storage import write, write_json, writing
from fbnapp.errors import InputError, listing
from fbnapp.inputs.files import read_json
from fbnapp.workflows.cluster import checks, pending, scheduler, scripts
from fbnapp.workflows.cluster.request import Request
from fbnapp.workflows.cluster.scheduler import Job
from fbnapp.workflows.participant.jobs import ScanJob

logger = logging.getLogger(__name__)
_LOGS = "logs/slurm"
_RECEIPT = "array.json"
_ARRAY = "participant.sbatch"


def submit_study(settings: Settings, request: Request) -> Iterator[str]:
    """Yield a line for the user as each step is done, so that an error hides no job that was submitted before it."""
    output = settings.output_dir
    checks.check_places(settings, request)
    queued = _queued_arrays(output)  # before the records are read, so that a task that ends meanwhile is seen in them
    planned = pending.plan_scans(settings) if "participant" in request.levels else {}
    subjects = _subjects_left(settings, planned, queued) if planned else []
    if not (subjects or queued or next(output.glob("sub-*"), None)):
        raise InputError(f"{output}: it holds no participant-level results. Run the participant level first.")
    if "group" in request.levels:
        checks.check_table(settings, planned)
    elif not subjects:
        yield "Nothing to submit."
        return

    folder = output / _LOGS / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
    array, group = folder / _ARRAY, folder / "group.sbatch"
    if work_dir := settings.execution.work_dir:
        _make_folder(work_dir)  # a container can only mount what exists
    if subjects:
        most_tasks = request.max_array_size or scheduler.max_array_size()
        per_task = max(request.per_task, ceil(len(subjects) / most_tasks))
        write(array, scripts.participant_script(settings, request, subjects, per_task))
        tasks = ceil(len(subjects) / per_task)
        yield f"Wrote {array}: {tasks} tasks of up to {per_task} for {len(subjects)} participants"
    if "group" in request.levels:
        write(group, scripts.group_script(settings, request))
        yield f"Wrote {group}"
    if request.dry_run:
        yield "This is a dry run: nothing was submitted."
        return

    after = list(queued)
    if subjects:
        for subject in subjects:
            # The group level lists everyone who has a folder, even if their job is killed before it writes a file.
            _make_folder(output / f"sub-{subject}")
        after.append(scheduler.submit(array))
        write_json(folder / _RECEIPT, {"job": after[-1].id, "cluster": after[-1].cluster, "participants": subjects})
        yield f"Submitted the participants as job {after[-1]}"
    if "group" in request.levels:
        job = scheduler.submit(group, after)
        yield f"Submitted the group level as job {job}" + (f", to start after {listing(after)}" if after else "")


def _subjects_left(settings: Settings, planned: dict[str, list[ScanJob]], queued: dict[Job, list[str]]) -> list[str]:
    left = pending.with_work_left(planned, settings)
    waiting = set(left) & {subject for subjects in queued.values() for subject in subjects}
    logger.info("Participants: %d finished, %d to submit", len(planned) - len(left), len(left) - len(waiting))
    if waiting:
        logger.info("%d more belong to job %s, which is still in the queue", len(waiting), listing(queued))
    return [subject for subject in left if subject not in waiting]


def _queued_arrays(output_dir: Path) -> dict[Job, list[str]]:
    """Return the participants of each earlier array that has not ended."""
    arrays = {}
    for path in sorted((output_dir / _LOGS).glob(f"*/{_RECEIPT}")):
        receipt, script = read_json(path), path.with_name(_ARRAY)
        cluster = receipt.get("cluster") or scheduler.clusters_asked_for(script)  # older receipts name none
        arrays[Job(receipt["job"], cluster, script)] = receipt["participants"]
    return {job: arrays[job] for job in scheduler.still_queued(list(arrays))}


def _make_folder(path: Path) -> None:
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
