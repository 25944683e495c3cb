"""Choose the regions to leave out for everyone, since a model can learn a gap that people share."""

import numpy as np

from fbnapp.arrays import Mask
from fbnapp.limits import FEWEST_REGIONS

COMMON = 0.05
"""The share of people from which a gap counts as common."""
_MOST_DROPPED, _MOST_DROPPED_IF_COMMON = 0.25, 0.75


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
        if dropped.mean() <= allowed and regions_left.min() >= FEWEST_REGIONS:
            return dropped
    return np.zeros(missing.shape[1], bool)
