"""Show progress within participants, since one alone may take minutes.

The workers are other processes. Each adds a byte to a file when it ends a step, and a thread here counts the bytes.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fbnapp.progress import progress
from fbnapp.workflows.participant.jobs import ScanJob

_TALLY = "steps"
_SECONDS_BETWEEN_LOOKS = 0.25
_NETWORK_STEPS = 3  # the views, their fusion, and co-activity


def count_steps(jobs: list[ScanJob]) -> int:
    """Count one participant's steps: reading each run, estimating networks, and storing each scan."""
    runs = {run.source for job in jobs for run in job.runs}
    return len(runs) + _NETWORK_STEPS * sum(job.with_networks for job in jobs) + len(jobs)


def note_step(work_dir: Path) -> None:
    """Say that a step has ended."""
    with suppress(OSError), (work_dir / _TALLY).open("ab") as tally:  # the work itself reports a full disk
        tally.write(b".")


@contextmanager
def showing_steps(title: str, total: int, work_dir: Path) -> Iterator[None]:
    """Show the steps that are noted in this folder while the block runs."""
    ended = threading.Event()
    with progress(title, total) as tick:

        def follow() -> None:
            shown = 0
            while not ended.wait(_SECONDS_BETWEEN_LOOKS):
                for _ in range(shown, min(_steps_noted(work_dir), total)):
                    tick()
                    shown += 1

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            ended.set()
            follower.join()


def _steps_noted(work_dir: Path) -> int:
    with suppress(OSError):
        return (work_dir / _TALLY).stat().st_size
    return 0
