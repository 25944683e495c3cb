"""A study's time series in one atlas, wherever they are kept."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fbnapp.analysis.provenance import Provenance, RunRecord, differing_settings
from fbnapp.arrays import Series
from fbnapp.config import Signals, stage_from
from fbnapp.errors import InputError, listing
from fbnapp.networks.scans import ScanNetworks
from fbnapp.networks.settings import Networks
from fbnapp.regions import Region
from fbnapp.signals import kept_frames, present_regions

ARRAYS = "arrays"
"""Stands in for the name of the atlas where the time series were given as arrays."""


class Session(ABC):
    """One person's runs from one visit. It is sent to worker processes, which open it."""

    name: str
    runs: list[RunRecord]

    @abstractmethod
    def open(self, regions: list[str]) -> ScanNetworks:
        """Return the runs with their regions in this order."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Return a text that changes whenever the data do."""


def runs_of(sessions: Sequence[Session]) -> list[RunRecord]:
    """Return a person's runs, from all their sessions."""
    return [run for session in sessions for run in session.runs]


class AtlasRegions(NamedTuple):
    """The regions of some people's scans."""

    regions: list[Region]
    absent: dict[str, set[str]]
    """By participant, the regions for which their table has no column."""


@dataclass(frozen=True)
class AtlasScans(ABC):
    """Everyone's sessions in one atlas."""

    sessions: Mapping[str, Sequence[Session]]
    provenance: Provenance
    task: str | None

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of regions of its first scan."""

    @abstractmethod
    def regions_of(self, subjects: Sequence[str]) -> AtlasRegions:
        """Return these people's regions, or refuse if their scans cannot be analysed together."""

    def provenance_under(self, given: Mapping[str, Any]) -> Provenance:
        """Return how the scans were made, or refuse options that say otherwise."""
        if differences := differing_settings(dict(given), self.provenance.settings()):
            raise InputError(
                f"The options contradict those that the time series were made with: {listing(differences)}. "
                "Leave them out, or rerun the participant level with --overwrite."
            )
        return self.provenance


class ArraySession(Session):
    """Runs in memory. They are rounded as the participant level stores them, so that both give the same results."""

    def __init__(self, name: str, runs: list[Series], tr: float | None, regions: list[str]) -> None:
        self.name, self.tr, self.regions = name, tr, regions
        self.series = [run.astype(np.float32) for run in runs]
        self.runs = []
        for series in self.series:
            censored = int((~kept_frames(series)).sum())
            missing = ~present_regions(series)
            series[:, missing] = np.nan
            record = RunRecord(name, {}, "done", tr=tr, frames=len(series), censored_frames=censored)
            self.runs.append(replace(record, missing_regions=[regions[index] for index in np.flatnonzero(missing)]))

    def open(self, regions: list[str]) -> ScanNetworks:
        if regions == self.regions:
            return ScanNetworks(self.series, self.tr)
        column_of = {name: column for column, name in enumerate(self.regions)}
        return ScanNetworks([series[:, [column_of[name] for name in regions]] for series in self.series], self.tr)

    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(series.tobytes() for series in self.series)).hexdigest()


@dataclass(frozen=True)
class ArrayScans(AtlasScans):
    """Time series in memory, which are taken as denoised."""

    regions: list[Region]

    @classmethod
    def of(cls, sessions: Mapping[str, Sequence[Session]], regions: list[Region]) -> "ArrayScans":
        """Give them the provenance of tables."""
        untouched = Signals(denoise_strategy="none", fd_thresh=0.0, disable_bandpass_filter=True)
        return cls(sessions, Provenance(ARRAYS, None, False, untouched, Networks()), None, regions)

    @property
    def size(self) -> int:
        return len(self.regions)

    def regions_of(self, subjects: Sequence[str]) -> AtlasRegions:
        return AtlasRegions(self.regions, {})

    def provenance_under(self, given: Mapping[str, Any]) -> Provenance:
        """No network has been made of them yet, so any settings will do for that."""
        super().provenance_under({name: value for name, value in given.items() if hasattr(Signals, name)})
        return replace(self.provenance, networks=stage_from(Networks, dict(given)))
