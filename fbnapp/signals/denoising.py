"""Censor, detrend, filter and regress, so that a censored frame's value affects nothing."""

from typing import TypeAlias

import numpy as np

from fbnapp.arrays import Array, Mask, Series
from fbnapp.signals.pooling import kept_frames

Band: TypeAlias = tuple[float, float]
"""Pass band in Hz. An edge of 0 is open."""

BAND: Band = (0.01, 0.1)
FD_THRESHOLD = 0.5
MIN_TIME = 120.0
MIN_FRAMES_WITHOUT_TR = 60
MIN_DEGREES_OF_FREEDOM = 15
FILTER_ORDER = 5
_ROUNDING_ERROR = 1e-12


def denoise(
    series: Series, tr: float, confounds: Array | None = None, kept: Mask | None = None, band: Band = BAND
) -> Series:
    """Return the signals with drift, other frequencies and the confounds removed.

    Parameters
    ----------
    series : (frames, regions)
    tr : float
        Seconds between frames.
    confounds : (frames, regressors), optional
        NaN is interpolated.
    kept : (frames,), optional
        False where a frame is censored. Rows of NaN are censored too.
    band : (low, high)
        The pass band in Hz. An edge of 0 is open.

    Returns
    -------
    clean : (frames, regions)
        NaN in censored frames and missing regions.
    """
    series = np.asarray(series, float)
    kept = kept_frames(series) if kept is None else kept_frames(series) & kept
    present = np.isfinite(series[kept]).all(axis=0)
    confounds = np.empty((len(series), 0)) if confounds is None else np.asarray(confounds, float)

    both = _interpolate(np.hstack([series[:, present], confounds]), kept)
    scale = np.abs(both).max(axis=0)
    trend = np.linspace(-1, 1, len(both))[:, None]
    both = _filter(_residuals(both, trend), tr, band)[kept]
    signals, regressors = np.hsplit(both, [present.sum()])
    # A constant confound leaves only rounding error, which would cost a random direction.
    informative = regressors.std(axis=0) > _ROUNDING_ERROR * scale[present.sum() :]

    clean = np.full(series.shape, np.nan)
    clean[np.ix_(kept, present)] = _residuals(signals, regressors[:, informative])
    return clean


def degrees_of_freedom(kept: Mask, tr: float, regressors: int, band: Band = BAND) -> int:
    """Count the independent samples that censoring, filtering and regression leave.

    Parameters
    ----------
    kept : (frames,)
        False where a frame is censored.
    tr : float
        Seconds between frames.
    regressors : int
        How many confounds are regressed out.
    band : (low, high)
        The pass band in Hz. An edge of 0 is open.

    Returns
    -------
    count : int
        Negative if there are more regressors than samples.
    """
    low, high = _realisable(band, tr)
    bandwidth = (high or 0.5 / tr) - low
    in_band = 2 * bandwidth * len(kept) * tr + 1e-9  # so that rounding error does not cost a whole sample
    return int(min(kept.sum(), in_band)) - regressors


def _interpolate(columns: Array, kept: Mask) -> Array:
    frames = np.arange(len(columns))
    known = kept[:, None] & np.isfinite(columns)
    return np.column_stack([np.interp(frames, frames[ok], x[ok]) for x, ok in zip(columns.T, known.T, strict=True)])


def _residuals(signals: Array, regressors: Array) -> Array:
    centred = regressors - regressors.mean(axis=0)
    design = np.column_stack([np.ones(len(signals)), centred / centred.std(axis=0)])
    return signals - design @ np.linalg.lstsq(design, signals, rcond=1e-10)[0]


def _realisable(band: Band, tr: float) -> Band:
    """Open the upper edge if it is at or past the Nyquist frequency."""
    return band[0], band[1] if band[1] < 0.5 / tr else 0.0


def _filter(columns: Array, tr: float, band: Band) -> Array:
    low, high = _realisable(band, tr)
    if not low and not high:
        return columns
    from scipy import signal  # slow to import, and tables are rarely filtered

    if low and high:
        kind, edges = "bandpass", [low, high]
    elif low:
        kind, edges = "highpass", [low]
    else:
        kind, edges = "lowpass", [high]
    sections = signal.butter(FILTER_ORDER, edges, kind, output="sos", fs=1 / tr)
    usual_padding = 3 * (2 * len(sections) + 1)
    # scipy's odd padding pivots on the first frame, which turns that frame's noise into a step.
    return signal.sosfiltfilt(sections, columns, axis=0, padtype="even", padlen=min(usual_padding, len(columns) - 1))
