"""Keep missing regions from giving the label away. These rules see who lacks which region, and never a label.

A network computed without a region differs everywhere, so imputing its edges leaves the gap visible.
A gap that people share can be learned, so that region is dropped for everyone. What gaps remain are
regressed out.
"""

import numpy as np

from fbnapp.arrays import Array, Mask

COMMON = 0.05
"""The share of people from which a gap counts as common."""
_MOST_DROPPED, _MOST_DROPPED_IF_COMMON = 0.25, 0.75
_FEWEST_REGIONS = 3
_COSINES = 16
_PEOPLE_FOR_A_COSINE = 5


def regions_to_drop(missing: Mask) -> Mask:
    """Given (people, regions) flags, mark the regions that two or more people lack.

    Where that is over a quarter of the regions, those that the fewest lack are spared. Common gaps
    may cost up to three quarters.
    """
    lacking = missing.sum(axis=0)
    for fewest in np.unique(lacking[lacking >= 2]):
        dropped = lacking >= fewest
        allowed = _MOST_DROPPED_IF_COMMON if fewest >= COMMON * len(missing) else _MOST_DROPPED
        regions_left = (~missing[:, ~dropped]).sum(axis=1)
        if dropped.mean() <= allowed and regions_left.min() >= _FEWEST_REGIONS:
            return dropped
    return np.zeros(missing.shape[1], bool)


def gap_covariates(missing: Mask) -> Array:
    """Describe (people, regions) flags as (people, 17): whether any is missing, then the flags' cosine components.

    A flag for each region could use up a small study's degrees of freedom. The slowest components,
    of which the first is the count, tell the common patterns apart at a bounded cost.
    """
    regions = missing.shape[1]
    cosines = np.cos(np.pi * np.outer(np.arange(regions) + 0.5, np.arange(_COSINES)) / regions)
    return np.column_stack([missing.any(axis=1), missing @ cosines])


def gap_covariates_needed(missing: Mask) -> range:
    """Return which of :func:`gap_covariates` to regress out. Slopes that rest on a few people only add noise."""
    sharing = missing[:, missing.sum(axis=0) >= 2].any(axis=1).sum()
    if sharing < _PEOPLE_FOR_A_COSINE:
        return range(1, 2) if missing.any() else range(0)
    return range(2 + min(sharing // _PEOPLE_FOR_A_COSINE, _COSINES - 1))
