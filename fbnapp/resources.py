"""The cores and memory that a job may use, and the processes that use them."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

from threadpoolctl import threadpool_limits

from fbnapp.config import Execution
from fbnapp.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_BYTES_IN_MB = 2**20
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}
"""By controller. Version 2 of cgroups has one tree with no name, and version 1 has a tree for each controller."""


def granted_cores() -> int:
    """Count the cores that affinity, a container's quota and SLURM allow."""
    from joblib import cpu_count

    slurm = _slurm_number("CPUS_PER_TASK") or _slurm_number("CPUS_ON_NODE")
    return int(min(cpu_count(), slurm) if slurm else cpu_count())


def granted_memory_mb() -> int:
    """Return the memory that the machine, a container and SLURM allow."""
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // _BYTES_IN_MB
    cores = _slurm_number("CPUS_ON_NODE") or _slurm_number("CPUS_PER_TASK") or 1
    slurm = _slurm_number("MEM_PER_NODE") or _slurm_number("MEM_PER_CPU") * cores
    return min(machine, slurm or machine, *_cgroup_limits_mb())


def _slurm_number(name: str) -> int:
    """Return one of SLURM's variables, or 0 if it sets no limit."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


def _cgroup_limits_mb() -> Iterator[int]:
    """Yield the limits of this process's cgroup and of those around it. SLURM sets the job's some levels up."""
    own: dict[str, str] = {}
    for line in _system_text(_OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        own |= dict.fromkeys(controllers.split(","), path)
    for controller, name in _LIMIT_FILES.items():
        group = Path(own.get(controller, "").lstrip("/"))
        for folder in (group, *group.parents):
            limit = _system_text(_CGROUP_ROOT / controller / folder / name)
            if limit.isdecimal():
                yield int(limit) // _BYTES_IN_MB


def _system_text(path: Path) -> str:
    return path.read_text().strip() if os.access(path, os.R_OK) else ""


def count_workers(execution: Execution, what: str, each_mb: float, shared_mb: float = 0) -> int:
    """Return how many workers fit the cores and the memory. Refuse if not even one does."""
    memory = execution.mem_mb or granted_memory_mb()
    if shared_mb + each_mb > memory:
        source = "--mem-mb" if execution.mem_mb else "the memory granted; see --mem-mb"
        raise InputError(
            f"{what} needs about {shared_mb + each_mb:,.0f} MB, past the limit of {memory:,} MB ({source})."
        )
    by_cores = (execution.nprocs or granted_cores()) // execution.omp_nthreads
    return max(1, min(by_cores, int((memory - shared_mb) / each_mb)))


def limit_threads(execution: Execution) -> None:
    """Set the threads of the numerical libraries for good: those that are loaded, and those that will be."""
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(_threads(execution))))
    threadpool_limits(_threads(execution))


@contextmanager
def limited_threads(execution: Execution) -> Iterator[None]:
    """Set them for a while, as a library should."""
    import scipy.linalg  # noqa: F401  # its own copy of BLAS must be loaded before it can be limited

    with threadpool_limits(_threads(execution)):
        yield


def _threads(execution: Execution) -> int:
    return min(execution.omp_nthreads, execution.nprocs or execution.omp_nthreads)


class Processes:
    """Maps over worker processes, or in this process if there is to be one worker."""

    def __init__(self, workers: int) -> None:
        self.count, self._pool = workers, None
        if workers > 1 and not multiprocessing.current_process().daemon:  # a daemon may have no children
            # A fork knows the classes that a notebook has defined, and does not run a script again.
            context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
            self._pool = ProcessPoolExecutor(workers, context, initializer=_follow_parent)
            self._pool.submit(int).result()  # forks now, before this process has threads or large arrays

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], chunk: int = 1) -> Iterator[Result]:
        """Yield the results in order."""
        try:
            yield from self._pool.map(function, items, chunksize=chunk) if self._pool else map(function, items)
        except BrokenProcessPool as error:
            raise InputError(
                "A worker was killed, probably for lack of memory. Rerun with a lower --nprocs."
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Die with the parent, so that a killed job leaves no worker behind."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()
