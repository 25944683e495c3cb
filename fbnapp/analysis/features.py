"""Everyone's features, computed in worker processes and kept while there is room."""

import pickle
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from uuid import UUID, uuid4

import numpy as np

from fbnapp.analysis.copies import Signatures
from fbnapp.analysis.scans import Session
from fbnapp.arrays import Array
from fbnapp.config import Execution
from fbnapp.errors import InputError, UsageError, listing
from fbnapp.networks import VIEWS
from fbnapp.networks.fusion import NoComponentError
from fbnapp.networks.recipes import Recipe
from fbnapp.networks.scans import ScanNetworks
from fbnapp.networks.settings import Networks
from fbnapp.progress import Tick, no_tick, progress
from fbnapp.resources import Processes, count_workers, limited_threads
from fbnapp.signals.pooling import blank_censored, kept_frames
from fbnapp.signals.signatures import signature

_READER_MB = 100
_BYTES_IN_A_MESSAGE = 2**22
_MOST_PEOPLE_IN_A_MESSAGE = 8
_VIEWS_IN_TUNING = 16
Measure = Callable[[ScanNetworks], Array]
_remembered: dict[UUID, dict[int, list[ScanNetworks]]] = {}
"""This process's scans, by the piece of work that they are kept for and the person's row."""


class FeatureStore:
    """A person's features do not depend on labels, so each recipe is computed once for all folds."""

    def __init__(
        self, people: Sequence[Sequence[Session]], regions: list[str], processes: Processes, keep_mb: float
    ) -> None:
        self.people, self.regions, self.processes, self.keep_mb = people, regions, processes, keep_mb
        self._kept: OrderedDict[Recipe, Array] = OrderedDict()
        self._lock = threading.Lock()
        self._memo: UUID | None = None

    def get(self, recipes: Sequence[Recipe], tick: Tick = no_tick) -> list[Array]:
        """Return (people, features) for each recipe. Those asked for together share the reading and the views."""
        with self._lock:
            if new := [recipe for recipe in dict.fromkeys(recipes) if recipe not in self._kept]:
                self._kept.update(zip(new, self._compute([recipe.compute for recipe in new], tick), strict=True))
            found = [self._kept[recipe] for recipe in recipes]
            for recipe in recipes:
                self._kept.move_to_end(recipe)
            while sum(features.nbytes for features in self._kept.values()) > self.keep_mb * 2**20:
                self._kept.popitem(last=False)
            return found

    def of(self, people: Sequence[Sequence[Session]], regions: list[str], keep_mb: float) -> "FeatureStore":
        """Return a store of other scans, with the same workers."""
        return FeatureStore(people, regions, self.processes, keep_mb)

    @contextmanager
    def remembering_views(self) -> Iterator[None]:
        """Have each process keep its scans and their views, if there is room. Tuning needs them in every fold."""
        needed_mb = self.processes.count * len(self.people) * _VIEWS_IN_TUNING * len(self.regions) ** 2 * 4 / 2**20
        self._memo = uuid4() if needed_mb < self.keep_mb else None
        try:
            yield
        finally:
            self._memo = None
            _remembered.clear()

    def networks(self, name: str, settings: Networks) -> Array:
        """Return a view, or the fused network, as (people, regions, regions)."""
        if name not in (known := [*VIEWS, "fused"]):
            raise UsageError(f"'{name}' is no network. There are {listing(known)}.")
        return self._compute([partial(_network, name, settings)])[0]

    def signatures(self) -> Signatures:
        """Return what each run can be known by."""
        work = partial(_person_signatures, self.regions)
        signatures = []
        with progress("Reading the time series", len(self.people), only_if_slow=True) as tick:
            for own in self.processes.map(work, self.people, _MOST_PEOPLE_IN_A_MESSAGE):
                signatures.append(own)
                tick()
        return Signatures.of(signatures)

    def _compute(self, measures: list[Measure], tick: Tick = no_tick) -> list[Array]:
        work = partial(_person_values, self.regions, measures, self._memo)
        bytes_for_a_person = 8 * len(measures) * len(self.regions) ** 2
        chunk = int(np.clip(_BYTES_IN_A_MESSAGE // bytes_for_a_person, 1, _MOST_PEOPLE_IN_A_MESSAGE))
        people = enumerate(self.people)
        rows = self.processes.map(work, people, chunk) if _can_be_sent(work) else map(work, people)
        stacks: list[Array] = []
        for row, values in enumerate(rows):
            stacks = stacks or [np.empty((len(self.people), *own.shape), np.float32) for own in values]
            for stack, own in zip(stacks, values, strict=True):
                stack[row] = own
            tick()
        return stacks


@contextmanager
def open_store(
    people: Sequence[Sequence[Session]], regions: list[str], execution: Execution, keep_mb: float = 0
) -> Iterator[FeatureStore]:
    """Start the workers, and hold the numerical libraries to their share of the cores."""
    workers = count_workers(execution, "Reading the time series", _READER_MB)
    with limited_threads(execution), Processes(workers) as processes:
        yield FeatureStore(people, regions, processes, keep_mb)


def _can_be_sent(work: object) -> bool:
    """A user's kind of feature may be defined inside a function, where no other process can find it."""
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        return bool(pickle.dumps(work))
    return False


def _person_values(
    regions: list[str], measures: list[Measure], memo: UUID | None, person: tuple[int, Sequence[Session]]
) -> list[Array]:
    """Average over a person's sessions. A region that any of them lacks is missing."""
    row, sessions = person
    if memo not in _remembered:  # a worker learns only here that the last piece of work is over
        _remembered.clear()
    kept = _remembered.setdefault(memo, {}) if memo else {}
    scans = kept[row] = kept.get(row) or [session.open(regions) for session in sessions]
    return [np.mean([measure(scan) for scan in scans], axis=0) for measure in measures]


def _network(name: str, settings: Networks, scan: ScanNetworks) -> Array:
    with suppress(NoComponentError):
        return scan.view(name, settings) if name in VIEWS else scan.fused(settings)
    return np.full((scan.regions, scan.regions), np.nan)


def _person_signatures(regions: list[str], sessions: Sequence[Session]) -> list[Array]:
    runs = [run for session in sessions for run in session.open(regions).runs]
    if any(kept_frames(blank_censored(run)).sum() < kept_frames(run).sum() for run in runs):
        raise InputError(
            f"{sessions[0].name}: an earlier fbnapp took its frames of zeros for data. "
            "Rerun the participant level, which now censors them."
        )
    return [signature(run) for run in runs]
