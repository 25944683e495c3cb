"""Who is who: labels, sites and families, and the folds and permutations that respect them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fbnapp.arrays import Array, Indices
from fbnapp.learning.targets import Classes, Target

SCHEMES = ("kfold", "loo", "leave-site-out")
FOLDS = 10
REPEATS = 5


@dataclass(frozen=True)
class Design:
    """Codes counted from 0, one for each person."""

    target: Target
    labels: Array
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
        target: Target | None = None,
    ) -> Self:
        """Make a design. By default there is one site, nobody is related, and the labels are codes of classes.

        Sites, families and strata may be values of any kind. Classes may not be names, since their
        order would decide which is the positive one.
        """
        labels = np.asarray(labels)
        if target is None:
            if labels.dtype.kind not in "biu":
                raise ValueError("Give the classes as codes from 0. Of two, 1 or True is the positive one.")
            labels = labels.astype(np.intp)
            target = Classes(tuple(map(str, range(max(labels.max() + 1, 2)))))
        sites = np.zeros(len(labels)) if sites is None else sites
        families = np.arange(len(labels)) if families is None else families
        return cls(target, labels, codes(sites), codes(families), codes(sites if strata is None else strata))

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def responses(self) -> Array:
        """(people, scores): what a linear model is fitted to."""
        return self.target.responses(self.labels)

    @cached_property
    def groups(self) -> Indices:
        """The codes that folds are stratified by: for classes, the labels."""
        return self.target.groups(self.labels)

    @property
    def family_sites(self) -> Indices:
        """For each person, the site of their family's first member."""
        first_member = np.unique(self.families, return_index=True)[1]
        return self.sites[first_member[self.families]]

    def subset(self, rows: Indices) -> Self:
        """Return the design of some of the people."""
        return type(self)(
            self.target, self.labels[rows], self.sites[rows], codes(self.families[rows]), self.strata[rows]
        )

    def can_train_on(self, rows: Indices) -> bool:
        """Whether these people hold all that a model must see, such as every class."""
        return self.target.can_be_learned(self.labels[rows], self.labels)

    def families_per_group(self) -> Array:
        """Count the independent units in each class."""
        count = self.groups.max() + 1
        return np.bincount(np.unique(self.families * count + self.groups) % count)

    def shuffled(self, rng: "np.random.Generator") -> Self:
        """Permute the labels within strata. Families trade labels whole, with families of the same make-up.

        Everyone is lined up twice, and each person takes the label of whoever has their place in the
        second line. Both lines go by make-up, then family, then stratum. In the second, the families of
        one make-up, and a family's members in one stratum, are in random order.
        """
        make_up = self.make_ups[self.families]
        random_member, random_family = rng.random(len(self)), rng.random(len(self))[self.families]
        as_they_are = np.lexsort((self.strata, self.families, make_up))  # the last key sorts first
        at_random = np.lexsort((random_member, self.strata, random_family, make_up))
        labels = np.empty_like(self.labels)
        labels[as_they_are] = self.labels[at_random]
        return replace(self, labels=labels)

    def families_by_size(self) -> list[Indices]:
        """Return the people's rows as (families, members), once for each size. Members are in the order of strata."""
        order = np.lexsort((self.strata, self.families))
        sizes = np.bincount(self.families)[self.families[order]]
        return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]

    def can_be_shuffled(self) -> bool:
        """Whether any permutation changes a label."""
        cells = self.make_ups[self.families] * (self.strata.max() + 1) + self.strata
        return len(np.unique(np.column_stack([cells, self.labels]), axis=0)) > len(np.unique(cells))

    @cached_property
    def make_ups(self) -> Indices:
        """A code for each family, shared by those that have equally many members in each stratum."""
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

    def draw(self, design: Design, rng: "np.random.Generator") -> Indices:
        """Return each person's fold as (repeats, people). Relatives share a fold."""
        if self.kind == "loo":
            return design.families[None]
        if self.kind == "leave-site-out":
            return codes(design.family_sites)[None]
        if self.kind != "kfold":
            raise ValueError(f"The scheme must be one of {SCHEMES}, not '{self.kind}'.")
        count = max(2, min(self.folds, design.families_per_group().min()))
        size = np.bincount(design.families)
        group, stratum = (np.bincount(design.families, own) / size for own in (design.groups, design.strata))
        folds = np.empty((self.repeats, len(size)), np.intp)
        for repeat in folds:  # dealing sorted families out in turn spreads every class and stratum evenly
            repeat[np.lexsort((rng.random(len(size)), size, stratum, group))] = np.arange(len(size)) % count
        return folds[:, design.families]


def codes(values: ArrayLike) -> Indices:
    """Number values of any kind in their sorted order."""
    return np.unique(values, return_inverse=True)[1]
