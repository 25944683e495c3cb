"""Everyone's features, computed in worker processes and kept while there is room."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from fbnapp.arrays import Array, Network
from fbnapp.derivatives.layout import FUSED
from fbnapp.derivatives.scans import read_network, read_series
from fbnapp.errors import InputError
from fbnapp.networks import VIEWS
from fbnapp.networks.scans import Recipe, ScanNetworks, common_tr
from fbnapp.networks.settings import Networks
from fbnapp.resources import Processes
from fbnapp.signals.pooling import blank_censored, kept_frames
from fbnapp.signals.signatures import signature
from fbnapp.workflows.group.cohort import Cohort
from fbnapp.workflows.group.copies import Signatures
from fbnapp.workflows.group.scans import StoredScan

_BYTES_IN_A_MESSAGE = 2**22


class FeatureStore:
    """A person's networks do not depend on labels, so each recipe is computed once for all folds."""

    def __init__(self, cohort: Cohort, output_dir: Path, processes: Processes, keep_mb: float = 0) -> None:
        self.cohort, self.output_dir, self.processes = cohort, output_dir, processes
        self.keep_bytes = keep_mb * 2**20
        self._kept: OrderedDict[Recipe, Array] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, recipes: Sequence[Recipe]) -> list[Array]:
        """Return (people, features) for each recipe. Those asked for together share the reading and the views."""
        with self._lock:
            new = [recipe for recipe in dict.fromkeys(recipes) if recipe not in self._kept]
            self._kept.update(zip(new, self._compute(new), strict=True) if new else ())
            found = [self._kept[recipe] for recipe in recipes]
            for recipe in recipes:
                self._kept.move_to_end(recipe)
            while sum(features.nbytes for features in self._kept.values()) > self.keep_bytes:
                self._kept.popitem(last=False)
            return found

    def signatures(self) -> Signatures:
        """Return what each run can be known by."""
        work = partial(_person_signatures, self.output_dir, [region.name for region in self.cohort.regions])
        return Signatures.of(list(self.processes.map(work, self.cohort.scans, 8)))

    def _compute(self, recipes: list[Recipe]) -> list[Array]:
        regions = [region.name for region in self.cohort.regions]
        work = partial(_person_features, self.output_dir, regions, recipes)
        chunk = int(np.clip(_BYTES_IN_A_MESSAGE // (8 * len(recipes) * len(regions) ** 2), 1, 8))
        matrices: list[Array] = []
        for row, vectors in enumerate(self.processes.map(work, self.cohort.scans, chunk)):
            matrices = matrices or [np.empty((len(self.cohort.scans), len(vector)), np.float32) for vector in vectors]
            for matrix, vector in zip(matrices, vectors, strict=True):
                matrix[row] = vector
        return matrices


def _person_features(
    output_dir: Path, regions: list[str], recipes: list[Recipe], scans: list[StoredScan]
) -> list[Array]:
    """Average the features of a person's sessions. A region that any of them lacks is missing."""
    sessions = [_open(output_dir, regions, scan) for scan in scans]
    return [np.mean([session.features(recipe) for session in sessions], axis=0) for recipe in recipes]


def _person_signatures(output_dir: Path, regions: list[str], scans: list[StoredScan]) -> list[Array]:
    runs = [run for scan in scans for run in _open(output_dir, regions, scan).runs]
    if any(kept_frames(blank_censored(run)).sum() < kept_frames(run).sum() for run in runs):
        raise InputError(
            f"{output_dir}: an earlier fbnapp took the frames of zeros of sub-{scans[0]['subject']} for data. "
            "Rerun the participant level, which now censors them."
        )
    return [signature(run) for run in runs]


def _open(output_dir: Path, regions: list[str], scan: StoredScan) -> ScanNetworks:
    record, made_with = scan.record, scan.record.provenance.networks

    def stored(name: str, settings: Networks) -> Network | None:
        """Read the networks that cost more to compute than to read, if they are of these runs and settings."""
        if name == FUSED:
            stat, usable = FUSED, settings == made_with and not record.note
        else:
            same = name in made_with.views and settings.value_for(name) == made_with.value_for(name)
            stat, usable = VIEWS[name].stat, VIEWS[name].penalised and same
        if not usable or scan.runs != record.usable_runs:
            return None
        return read_network(output_dir, record, stat, regions)

    series = [read_series(output_dir, record, run, regions)[0] for run in scan.runs]
    return ScanNetworks(series, common_tr([run.tr for run in scan.runs]), stored)
