"""Work out nuisance regressors from a table of confounds, under the names that fMRIPrep gives them."""

from collections.abc import Mapping

import numpy as np

from fbnapp.arrays import Array
from fbnapp.signals.motion import framewise_displacement
from fbnapp.signals.strategies import MOTION

DISPLACEMENT = "framewise_displacement"


def term(name: str, columns: Mapping[str, Array]) -> Array:
    """Return a column, or work out a square or derivative that is not there. ``KeyError`` names what is lacking."""
    if name in columns and np.isfinite(columns[name]).any():
        return columns[name]
    if name.endswith("_power2"):
        return term(name.removesuffix("_power2"), columns) ** 2
    if name.endswith("_derivative1"):
        return np.diff(term(name.removesuffix("_derivative1"), columns), prepend=np.nan)
    raise KeyError(name)


def with_motion(columns: Mapping[str, Array], motion: Array) -> dict[str, Array]:
    """Put in other motion estimates (frames, 6). What was worked out from the old ones goes with them."""
    others = {name: values for name, values in columns.items() if not name.startswith(MOTION)}
    return others | dict(zip(MOTION, motion.T, strict=True)) | {DISPLACEMENT: framewise_displacement(motion)}
