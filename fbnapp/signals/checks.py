"""Check a scan that comes from a user's own code."""

import numpy as np

from fbnapp.arrays import Scan, Series
from fbnapp.signals.pooling import as_runs, blank_censored, kept_frames, present_runs


def checked_runs(scan: Scan) -> list[Series]:
    """Return a scan's runs as arrays of floats, with NaN in the frames that were censored by writing zeros.

    Parameters
    ----------
    scan : (frames, regions), or a list of such runs

    Raises
    ------
    ValueError
        If no network can be made of it. The message is a sentence, to follow the scan's name and a colon.
    """
    try:
        runs = as_runs(scan)
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(
            "A scan is a frames-by-regions array of numbers, or a list of such arrays with the same regions."
        ) from error
    if any(np.isinf(run).any() for run in runs):
        raise ValueError("It holds infinite values. Set their whole frames or regions to NaN.")
    runs = [blank_censored(run) for run in runs]
    for run in runs:
        _refuse_stray_nan(run)
    present_runs(runs)  # refuses too few frames or regions
    return runs


def _refuse_stray_nan(run: Series) -> None:
    unknown = np.isnan(run) & kept_frames(run)[:, None]
    missing_regions = np.isnan(run).all(axis=0)
    stray = np.argwhere(unknown & ~missing_regions)
    if len(stray):
        row, column = stray[0]
        raise ValueError(
            f"It has NaN at [{row}, {column}], but not in that whole frame or region. "
            "Set the whole row to NaN to censor the frame, or the whole column to leave out the region."
        )
