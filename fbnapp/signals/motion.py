"""Head motion, and the breathing that passes for it in fast scans.

Motion is (frames, 6): three translations in mm, then three rotations in radians. Rates are in breaths a minute.
"""

import math
from collections.abc import Sequence

import numpy as np

from fbnapp.arrays import Array

HEAD_RADIUS = 50
"""In mm, as in fMRIPrep and XCP-D. It turns a rotation into a distance."""
SLOWEST_TR_FOR_BREATHING = 1.2
BREATHING = (10, 60)
"""From a resting adult to an infant."""
_SECONDS_IN_A_SEGMENT = 40
_SLOWEST_BACKGROUND = 6
_HEIGHT_OF_A_PEAK = 4
_LARGEST_USUAL_STEP = 5  # in median steps
MARGIN = 5
"""The notch is weak near its edges, so a band should reach this far beyond a peak."""


def framewise_displacement(motion: Array) -> Array:
    """Return how far the head moved since the frame before, in mm (Power et al. 2012). The first frame has NaN."""
    return np.concatenate([[np.nan], np.abs(_steps(motion)).sum(axis=1)])


def highest_rate(tr: float) -> float:
    """Return the Nyquist frequency: the fastest breathing that frames so far apart can follow."""
    return 30 / tr


def as_sampled(band: Sequence[float], tr: float) -> tuple[float, float]:
    """Return where a band appears in the frames. As in XCP-D, an edge past the Nyquist frequency is folded back."""
    frames_a_minute = 60 / tr
    low, high = sorted(abs(rate - round(rate / frames_a_minute) * frames_a_minute) for rate in band)
    return low, high


def notch_filtered(motion: Array, tr: float, band: Sequence[float]) -> Array:
    """Remove a band, with XCP-D's default notch filter: of second order, run forwards and backwards."""
    from scipy import signal  # slow to import

    low, high = as_sampled(band, tr)
    centre = (low + high) / 2
    numerator, denominator = signal.iirnotch(centre, centre / (high - low), fs=60 / tr)
    return signal.filtfilt(numerator, denominator, motion, axis=0, padtype="constant", padlen=len(motion) - 1)


def motion_spectrum(motion: Array, tr: float) -> Array:
    """Return the power of the steps between frames, at rates that are evenly spaced from 0 to the highest.

    Steps are clipped first: a jerk has power at every rate, and would bury a peak.
    """
    from scipy import signal  # slow to import

    steps = _steps(motion)
    segment = 2 * round(_SECONDS_IN_A_SEGMENT / tr / 2)
    if len(steps) < 2 * segment:
        return np.empty(0)
    largest = _LARGEST_USUAL_STEP * np.median(np.abs(steps), axis=0)
    return signal.welch(steps.clip(-largest, largest), 60 / tr, nperseg=segment, axis=0)[1].sum(axis=1)


def breathing_rate(spectrum: Array, tr: float) -> float | None:
    """Return the rate of a clear peak in the breathing band, if there is one."""
    rates = np.linspace(0, highest_rate(tr), len(spectrum))
    band = np.flatnonzero((rates >= BREATHING[0]) & (rates <= BREATHING[1]))
    if not band.size:
        return None
    peak = band[spectrum[band].argmax()]
    is_a_summit = spectrum[peak] > spectrum[peak - 1]  # and not the flank of something slower
    is_high = spectrum[peak] > _HEIGHT_OF_A_PEAK * np.median(spectrum[rates >= _SLOWEST_BACKGROUND])
    return round(float(rates[peak]), 1) if is_a_summit and is_high else None


def band_around(rates: Sequence[float], tr: float) -> tuple[int, int]:
    """Return a band to filter that holds most of these peaks in its middle, where the notch is deepest."""
    slow, fast = np.quantile(rates, [0.1, 0.9])
    margin = min(MARGIN, max(highest_rate(tr) - fast, 1))
    return math.floor(slow - margin), math.floor(min(fast + margin + 0.5, highest_rate(tr)))


def _steps(motion: Array) -> Array:
    return np.diff(motion * np.repeat([1, HEAD_RADIUS], 3), axis=0)
