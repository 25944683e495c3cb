"""What may pass for a difference between the classes, and the columns that stand for it in a regression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fbnapp.arrays import Array, Indices, Mask
from fbnapp.learning.design import Design
from fbnapp.learning.numbers import centred_within

_KNOTS = (1 / 3, 2 / 3)
_PEOPLE_FOR_OWN_SLOPES = 40
_NO_VARIATION = 1e-9


@dataclass(frozen=True)
class Confound:
    """One thing that is known of people besides their networks."""

    name: str
    values: Array
    """(people, columns), NaN where unknown. A variable with several categories has a column for each."""
    form: Literal["curve", "line", "stratum"] = "curve"
    """How it is allowed for: by a line that bends, by a straight one, or by comparing only people who share it."""

    @property
    def known(self) -> Mask:
        """Who it is known for."""
        return np.asarray((~np.isnan(self.values)).any(axis=1))

    @property
    def is_measured(self) -> bool:
        """Whether it is known for most people, so that it can be ruled out among them."""
        return bool(self.known.mean() > 0.5)

    def among(self, rows: Indices) -> "Confound":
        """Return it for some of the people."""
        return replace(self, values=self.values[rows])


def stratified(design: Design, confounds: Sequence[Confound]) -> Design:
    """Split the design's strata by the confounds that people must share.

    Nobody can be shown to be like a person who lacks a measured confound, so that person is a stratum alone.
    """
    lacks_one = ~np.all([np.ones(len(design), bool), *(own.known for own in confounds if own.is_measured)], axis=0)
    alone = lacks_one.cumsum() * lacks_one
    shared = [np.nan_to_num(confound.values, nan=-1) for confound in confounds if confound.form == "stratum"]
    strata = np.unique(np.column_stack([alone, design.strata, *shared]), axis=0, return_inverse=True)[1]
    return replace(design, strata=strata.ravel())


def basis(confounds: Sequence[Confound], strata: Indices, knots: Sequence[float] = _KNOTS) -> Array:
    """Return (people, columns): an intercept for each stratum, then the confounds, centred in strata and scaled."""
    columns: list[Array] = []
    for confound in confounds:
        if confound.form == "line":
            columns += list(np.nan_to_num(confound.values).T)
        elif confound.form == "curve":
            columns += [column for values in confound.values.T for column in _curve(values, strata, knots)]
    centred = [centred_within(column, strata) for column in columns]
    scaled = [column / column.std() for column in centred if column.std() > _NO_VARIATION]
    return np.column_stack([strata[:, None] == np.unique(strata), *scaled]).astype(float)


def _curve(values: Array, strata: Indices, quantiles: Sequence[float]) -> list[Array]:
    """Return a flag for the unknown values, a line that bends at the quantiles, and each large stratum's own slope."""
    if (unknown := np.isnan(values)).all():
        return []
    values = np.where(unknown, np.nanmedian(values), values)
    knots = np.unique(np.quantile(values, quantiles)).tolist() if len(np.unique(values)) > 2 else []
    bends = [np.maximum(values - knot, 0) for knot in knots if values.min() < knot < values.max()]
    large = np.flatnonzero(np.bincount(strata) >= _PEOPLE_FOR_OWN_SLOPES).tolist() if strata.any() else []
    return [unknown.astype(float), values, *bends, *(values * (strata == stratum) for stratum in large)]
