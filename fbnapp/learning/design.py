"""Who is who: labels, sites and families, and the folds and permutations that respect them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fbnapp.arrays import Array, Indices
from fbnapp.learning.catalog import FOLDS, REPEATS, SCHEMES


@dataclass(frozen=True)
class Design:
    """Integer codes, one for each person. With two classes, label 1 is the positive one."""

    labels: Indices
    sites: Indices
    families: Indices
    strata: Indices
    """People are compared only within a stratum: a site, or a part of one whose data were made alike."""

    @classmethod
    def of(
        cls,
        labels: ArrayLike,
        sites: ArrayLike | None = None,
        families: ArrayLike | None = None,
        strata: ArrayLike | None = None,
    ) -> Self:
        """Code values of any kind in their sorted order. By default there is one site, and nobody is related."""
        count = len(np.asarray(labels))
        sites = np.zeros(count) if sites is None else sites
        families = np.arange(count) if families is None else families
        return cls(_codes(labels), _codes(sites), _codes(families), _codes(sites if strata is None else strata))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def classes(self) -> int:
        """The number of classes."""
        return int(self.labels.max()) + 1

    def subset(self, rows: Indices) -> Self:
        """Return the design of some of the people."""
        return type(self)(self.labels[rows], self.sites[rows], _codes(self.families[rows]), self.strata[rows])

    def families_per_class(self) -> Array:
        """Count the independent units in each class."""
        return np.bincount(np.unique(self.families * self.classes + self.labels) % self.classes)

    def shuffled(self, rng: np.random.Generator) -> Self:
        """Permute the labels within strata. Families trade labels whole, with families of the same make-up."""
        block = self._exchange_blocks[self.families]
        as_they_are = np.lexsort((self.strata, self.families, block))
        at_random = np.lexsort((rng.random(len(self)), self.strata, rng.random(len(self))[self.families], block))
        labels = np.empty_like(self.labels)
        labels[as_they_are] = self.labels[at_random]
        return replace(self, labels=labels)

    def can_be_shuffled(self) -> bool:
        """Whether any permutation changes a label."""
        cells = self._exchange_blocks[self.families] * (self.strata.max() + 1) + self.strata
        return len(np.unique(cells * self.classes + self.labels)) > len(np.unique(cells))

    @cached_property
    def _exchange_blocks(self) -> Indices:
        members_by_stratum = np.zeros((self.families.max() + 1, self.strata.max() + 1), np.intp)
        np.add.at(members_by_stratum, (self.families, self.strata), 1)
        return np.unique(members_by_stratum, axis=0, return_inverse=True)[1].ravel()


@dataclass(frozen=True)
class Scheme:
    """A way to divide people into folds."""

    kind: str = SCHEMES[0]
    folds: int = FOLDS
    repeats: int = REPEATS

    @property
    def pooled(self) -> bool:
        """Whether folds are too small for an AUC of their own."""
        return self.kind == "loo"

    def draw(self, design: Design, rng: np.random.Generator) -> Indices:
        """Return each person's fold as (repeats, people). Relatives share a fold."""
        if self.kind == "loo":
            return design.families[None]
        if self.kind == "leave-site-out":
            first_member = np.unique(design.families, return_index=True)[1]
            return _codes(design.sites[first_member[design.families]])[None]
        if self.kind != "kfold":
            raise ValueError(f"The scheme must be one of {SCHEMES}, not '{self.kind}'.")
        count = max(2, min(self.folds, design.families_per_class().min()))
        size = np.bincount(design.families)
        label, stratum = (np.bincount(design.families, codes) / size for codes in (design.labels, design.strata))
        folds = np.empty((self.repeats, len(size)), np.intp)
        for repeat in folds:  # dealing sorted families out in turn spreads every class and stratum evenly
            repeat[np.lexsort((rng.random(len(size)), size, stratum, label))] = np.arange(len(size)) % count
        return folds[:, design.families]


def indicators(labels: Indices, classes: int) -> Array:
    """Return one column for each score that a model gives: the positive class of two, or every class of more."""
    return (labels[:, None] == (np.arange(classes) if classes > 2 else 1)).astype(float)


def predicted_labels(scores: Array) -> Indices:
    """Turn scores, with the columns of :func:`indicators` last, into labels."""
    return scores.argmax(axis=-1) if scores.shape[-1] > 1 else (scores[..., 0] > 0).astype(np.intp)


def _codes(values: ArrayLike) -> Indices:
    return np.unique(values, return_inverse=True)[1]
