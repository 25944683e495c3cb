"""Find scans that are filed under two IDs, or that a saved model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fbnapp.arrays import Array, Indices
from fbnapp.errors import listing
from fbnapp.signals.signatures import matching_runs


@dataclass(frozen=True)
class Signatures:
    """The signature of every run in a cohort."""

    values: Array
    """(runs, length)"""
    owners: Indices
    """Each run's person."""

    @classmethod
    def of(cls, by_person: Sequence[Sequence[Array]]) -> Self:
        """Stack each person's runs."""
        owners = np.repeat(np.arange(len(by_person)), [len(own) for own in by_person])
        return cls(np.array([run for own in by_person for run in own]), owners)

    def copies(self) -> list[list[int]]:
        """Return the groups of people who share a run."""
        groups = joined(np.arange(self.owners.max() + 1), self.owners[matching_runs(self.values)].tolist())
        return [np.flatnonzero(groups == group).tolist() for group in np.flatnonzero(np.bincount(groups) > 1)]

    def among(self, people: Indices) -> "Signatures":
        """Return the runs of some of the people, who are counted anew."""
        runs = np.isin(self.owners, people)
        return Signatures(self.values[runs], np.searchsorted(people, self.owners[runs]))

    def owners_of(self, others: Array) -> list[int]:
        """Return the people who have one of these other runs."""
        return np.unique(self.owners[matching_runs(self.values, others)[:, 0]]).tolist()


def copies_text(subjects: Sequence[str], copies: list[list[int]]) -> str:
    """Name the people who share a scan."""
    groups = listing(" = ".join(f"sub-{subjects[person]}" for person in group) for group in copies)
    return f"These IDs hold copies of the same scan: {groups}."


def joined(families: ArrayLike, groups: list[list[int]]) -> Indices:
    """Return a code for each person's family, once each of these groups of people has been made one family."""
    codes = np.unique(families, return_inverse=True)[1]
    pairs = np.array([(group[0], other) for group in groups for other in group], np.intp).reshape(-1, 2)
    links = coo_array((np.ones(len(pairs)), tuple(codes[pairs].T)), shape=(codes.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][codes]
