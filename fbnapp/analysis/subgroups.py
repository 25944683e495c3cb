"""For whom does a model work? Divide people by sex, and into thirds by age."""

from typing import TypeAlias

import numpy as np

from fbnapp.analysis.cohort import Cohort
from fbnapp.arrays import Array, Indices

Subgroups: TypeAlias = dict[tuple[str, str], Indices]
"""By variable and level, the places of its people."""


def subgroups_of(cohort: Cohort, rows: Indices) -> Subgroups:
    """Divide these rows of a cohort. A variable that is unknown, or the same for all, gives no subgroups."""
    sexes = np.array(cohort.values(cohort.roles.sex), object)[rows]
    by_variable = {
        "sex": {level: np.flatnonzero(sexes == level) for level in sorted(set(sexes) - {None})},
        "age": _thirds(np.array(cohort.numbers(cohort.roles.age), float)[rows]),
    }
    return {
        (variable, level): places
        for variable, levels in by_variable.items()
        for level, places in levels.items()
        if len(levels) > 1
    }


def _thirds(ages: Array) -> dict[str, Indices]:
    """People of one age stay together, so ties can make the thirds unequal, or fewer."""
    if np.isnan(ages).all():
        return {}
    third = np.searchsorted(np.nanquantile(ages, [1 / 3, 2 / 3]), ages)
    groups = [np.flatnonzero((third == code) & ~np.isnan(ages)) for code in range(3)]
    return {f"{ages[own].min():.4g} to {ages[own].max():.4g}": own for own in groups if own.size}
