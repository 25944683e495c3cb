"""Keep missing regions from giving the label away. These rules see who lacks which region, and never a label.

A network computed without a region differs everywhere, so imputing its edges leaves the gap visible.
A gap that people share can be learned, so that region is dropped for everyone. What gaps remain are
regressed out.
"""

import numpy as np

from fbnapp.arrays import Array, Mask

_COSINES = 16
_PEOPLE_FOR_A_COSINE = 5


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
