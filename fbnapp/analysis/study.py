"""A study: people, and their time series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fbnapp.analysis import given_study
from fbnapp.analysis.features import open_store
from fbnapp.analysis.scans import AtlasScans
from fbnapp.analysis.table.people import People
from fbnapp.arrays import Array, Scan
from fbnapp.config import Execution
from fbnapp.errors import InputError, listing


@dataclass(frozen=True)
class Source:
    """What is known of where a study came from."""

    name: str | None = None
    """The dataset's own."""
    without_scans: Mapping[str, str] = field(default_factory=dict)
    """Why each of the dataset's other people has no scan."""
    sessions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By participant, the labels of the chosen sessions."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The options that chose the scans and the table."""
    label_column: str | None = None
    """The one that was named on loading."""


class Study:
    """People and their regional time series, ready for :func:`fbnapp.analyse`. See also :func:`fbnapp.load`.

    Parameters
    ----------
    scans : one for each row of ``participants``, in their order. A scan is (frames, regions), or a list of such runs,
        and is taken as denoised. A censored frame is a row of NaN or zeros, and a missing region is NaN or constant.
    participants : a data frame, whose columns are recognised as in a participants table. Without an ID column,
        its index gives the IDs. The results' tables are sorted by ID.
    tr : seconds between frames: one number, one for each scan, or the name of a column. Without it, lags count frames.
    regions : the regions' names. By default they are the columns of scans that are data frames, or numbers from 1.
    """

    def __init__(
        self,
        scans: Sequence[Scan],
        participants: pd.DataFrame | None = None,
        tr: float | str | Sequence[float | None] | None = None,
        regions: Sequence[str] | None = None,
    ) -> None:
        self.table = given_study.table_for(scans, participants)
        self.source = Source()
        seconds = given_study.trs(tr, participants, self.table)
        self.atlas: AtlasScans = given_study.atlas_of(scans, list(self.table.rows), seconds, regions)
        self.other_atlases: dict[str, AtlasScans] = {}

    @classmethod
    def from_parts(
        cls, table: People, atlas: AtlasScans, source: Source, others: Mapping[str, AtlasScans] | None = None
    ) -> Self:
        """Make a study of scans that are kept elsewhere."""
        study = cls.__new__(cls)
        study.table, study.atlas, study.source = table, atlas, source
        study.other_atlases = dict(others or {})
        return study

    def with_atlas(self, name: str, scans: Sequence[Scan], regions: Sequence[str] | None = None) -> Self:
        """Return the study with its people's scans in one more atlas, which the primary model combines with the rest.

        ``scans`` and ``regions`` are as for a new study, with a scan for each row of ``participants``.
        """
        if not isinstance(name, str) or not name.isalnum() or name in self.atlases:
            raise InputError(f"{name!r} cannot name another atlas. Choose a new name of letters and digits.")
        if len(scans) != len(self):
            raise InputError(f"Atlas {name} has {len(scans)} scans for {len(self)} people. Give one for each.")
        seconds = [own[0].runs[0].tr for own in self.atlas.sessions.values()]
        added = {name: given_study.atlas_of(scans, self.subjects, seconds, regions)}
        return self.from_parts(self.table, self.atlas, self.source, self.other_atlases | added)

    @property
    def atlases(self) -> dict[str, AtlasScans]:
        """Its scans in each atlas, by name. The first is the lead atlas, which ``regions`` and ``scans`` are of."""
        return {self.atlas.provenance.atlas: self.atlas} | self.other_atlases

    @property
    def subjects(self) -> list[str]:
        """The labels of the people who have a scan, without ``sub-``."""
        return list(self.atlas.sessions)

    @property
    def participants(self) -> pd.DataFrame:
        """A copy of the table as it was read, with a row for each scan."""
        frame = self.table.to_frame().reindex(self.subjects).drop(columns="participant_id", errors="ignore")
        frame.insert(0, "participant_id", [f"sub-{subject}" for subject in self.subjects])
        return frame.reset_index(drop=True)

    @cached_property
    def regions(self) -> list[str]:
        """The regions' names, in the order of the columns."""
        return [region.name for region in self.atlas.regions_of(self.subjects).regions]

    @property
    def scans(self) -> Sequence[Scan]:
        """Each person's (frames, regions) array, or the list of their runs. One is read when it is asked for."""
        return _LazyScans(self)

    def networks(self, name: str = "pearson") -> Array:
        """Return everyone's network as (people, regions, regions), with NaN for missing regions.

        ``name`` is ``pearson``, ``sparse``, ``mutual-information``, ``high-order`` or ``fused``. Sessions are averaged.
        """
        with open_store(list(self.atlas.sessions.values()), self.regions, Execution()) as store:
            return store.networks(name, self.atlas.provenance.networks)

    def __len__(self) -> int:
        return len(self.atlas.sessions)

    def __repr__(self) -> str:
        columns = listing(self.table.columns) or "none"
        return f"<Study of {len(self)} people in {listing(self.atlases)}; columns: {columns}>"


class _LazyScans(Sequence[Scan]):
    def __init__(self, study: Study) -> None:
        self._sessions, self._regions = list(study.atlas.sessions.values()), study.regions

    def __len__(self) -> int:
        return len(self._sessions)

    def __getitem__(self, index: Any) -> Any:
        rows = np.arange(len(self))[index]
        if rows.ndim:
            return [self[row] for row in rows]
        runs = [run.copy() for session in self._sessions[rows] for run in session.open(self._regions).runs]
        return runs[0] if len(runs) == 1 else runs
