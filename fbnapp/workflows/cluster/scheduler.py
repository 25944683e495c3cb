"""Talk to SLURM."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fbnapp.errors import InputError, listing
from fbnapp.inputs.files import read_text

DEFAULT_MAX_ARRAY_SIZE = 1001
LOG_NAMES = {"participant": "participant_%A_%a.log", "group": "group_%j.log"}


class Job(NamedTuple):
    """A job that was submitted. Each cluster counts its own IDs."""

    id: str
    cluster: str | None
    """As sbatch named it, which it does not for the login node's own."""
    script: Path

    def __str__(self) -> str:
        return f"{self.id} on {self.cluster}" if self.cluster and clusters_asked_for(self.script) else self.id


def max_array_size() -> int:
    """Return the most tasks that the cluster takes in one array, or SLURM's default where it cannot be asked."""
    try:
        configuration = _call("scontrol", "show", "config")
    except InputError:
        return DEFAULT_MAX_ARRAY_SIZE
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", configuration)
    if not (size := min(map(int, limits), default=DEFAULT_MAX_ARRAY_SIZE)):
        raise InputError("This cluster has job arrays turned off. Run fbnapp in one job with several cores instead.")
    return size


def still_queued(jobs: Sequence[Job]) -> list[Job]:
    """Return those of the user's jobs and arrays that wait or run."""
    if not shutil.which("squeue"):
        return []
    active = {}
    for job in jobs:
        if job.cluster not in active:
            where = [f"--clusters={job.cluster}"] if job.cluster else []
            try:  # without --all, jobs in hidden partitions are left out
                active[job.cluster] = _call("squeue", "--me", "--all", "--noheader", "--format=%F", *where).split()
            except InputError as error:
                advice = f"Try again later or, if job {job} has ended, move {job.script.parent} away."
                raise InputError(f"{error}\n{advice}") from error
    return [job for job in jobs if job.id in active[job.cluster]]


def clusters_asked_for(script: Path) -> str | None:
    """Return the value of a script's ``--clusters``, if it has that option."""
    text = read_text(script) if script.exists() else ""
    asked = re.findall(r'^#SBATCH --clusters?="?([^"\s]+)', text, re.MULTILINE)
    return asked[-1] if asked else None


def submit(script: Path, after: Sequence[Job] = ()) -> Job:
    """Submit a script from its own folder."""
    dependency = _dependency_options(script, after) if after else []
    answer = _call("sbatch", "--parsable", *dependency, *_log_options(script), script.name, folder=script.parent)
    if not (match := re.search(r"^(\d+)(?:;(\S+))?\s*$", answer, re.MULTILINE)):
        raise InputError(f"{script}: sbatch gave no job ID, but '{answer.strip()}'.")
    return Job(match[1], match[2], script)


def _dependency_options(script: Path, after: Sequence[Job]) -> list[str]:
    """A job can only wait for those of its own cluster, so it is sent where they are."""
    # With afterok, one failed task would leave the job pending for ever.
    dependency = f"--dependency=afterany:{':'.join(job.id for job in after)}"
    if not any(map(clusters_asked_for, [script, *(job.script for job in after)])):
        return [dependency]
    cluster = after[0].cluster
    if not cluster or any(job.cluster != cluster for job in after):
        raise InputError(
            f"{script} was not submitted: it cannot wait for job {listing(after)} across clusters. "
            "Give the same command again when the participants are finished."
        )
    return [dependency, f"--clusters={cluster}"]


def _log_options(script: Path) -> list[str]:
    """Keep SLURM from reading the folder's name as a pattern, which would fail every job before it starts."""
    folder = str(script.parent)
    if "\\" in folder:  # this turns all patterns off, so the tasks share one log
        return ["--output=" + str(script.with_suffix(".log")).replace("\\", "\\\\"), "--open-mode=append"]
    return [f"--output={folder.replace('%', '%%')}/{LOG_NAMES[script.stem]}"] if "%" in folder else []


def _call(program: str, *arguments: str, folder: Path | None = None) -> str:
    if not (path := shutil.which(program)):
        raise InputError(f"{program} is not on the PATH. Run this on a login node, or with --dry-run.")
    done = subprocess.run([Path(path).absolute(), *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"{program} {' '.join(arguments)} failed: {done.stderr.strip()}")
    return done.stdout
