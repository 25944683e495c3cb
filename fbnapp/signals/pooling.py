"""Find the usable frames and regions of a scan, and pool its runs."""

from collections.abc import Sequence

import numpy as np

from fbnapp.arrays import Mask, Scan, Series

STEP_SECONDS = 2.0


def as_runs(scan: Scan) -> list[Series]:
    """Return a scan's runs as floating-point arrays."""
    several = isinstance(scan, list | tuple) and np.ndim(scan[0]) == 2
    runs = [np.asarray(run, float) for run in (scan if several else [scan])]
    if any(run.ndim != 2 or run.shape[1] != runs[0].shape[1] for run in runs):
        raise ValueError("A scan is a frames-by-regions array, or a list of such arrays with the same regions.")
    return runs


def kept_frames(series: Series) -> Mask:
    """Mark the frames that are not censored."""
    return np.asarray(~np.isnan(series).all(axis=1))


def blank_censored(series: Series) -> Series:
    """Return (frames, regions) with NaN in the frames that were censored by filling them in.

    AFNI and C-PAC write such frames as zeros. No measured frame has one value in all regions, so any constant is taken
    that way. Regions that are empty or never change have no say.
    """
    if not series.size:
        return series
    varying = np.fmax.reduce(series, axis=0) > np.fmin.reduce(series, axis=0)  # these two pass over NaN
    signals = series[:, varying]
    if signals.shape[1] < 2:
        return series
    censored = (signals == signals[:, :1]).all(axis=1) | np.isnan(signals).all(axis=1)
    if censored.all():  # the regions are copies of one signal
        return series
    return np.where(censored[:, None], np.nan, series)


def present_regions(scan: Scan) -> Mask:
    """Mark the regions that are finite and not constant over the kept frames of every run."""
    frames = [run[kept_frames(run)] for run in as_runs(scan)]
    if min(map(len, frames)) < 3:
        raise ValueError("A run needs at least three frames that are not censored.")
    return np.all([np.isfinite(run).all(axis=0) & (run != run[0]).any(axis=0) for run in frames], axis=0)


def zscore(series: Series) -> Series:
    """Centre each region and scale it to unit variance over the kept frames."""
    frames = series[kept_frames(series)]
    return (series - frames.mean(axis=0)) / frames.std(axis=0)


def present_runs(scan: Scan) -> tuple[list[Series], Mask]:
    """Return the runs cut to the present regions, and which regions those are."""
    runs = as_runs(scan)
    present = present_regions(runs)
    if present.sum() < 2:
        raise ValueError("A network needs at least two regions with a signal.")
    return [run[:, present] for run in runs], present


def stack_kept(runs: list[Series]) -> Series:
    """Join the kept frames of several runs."""
    return np.vstack([run[kept_frames(run)] for run in runs])


def pool(scan: Scan) -> tuple[Series, Mask]:
    """Z-score each run and join them. Return the kept frames of the present regions, and those regions."""
    runs, present = present_runs(scan)
    return stack_kept([zscore(run) for run in runs]), present


def frames_per_step(tr: float | None) -> int:
    """Return the whole number of frames nearest to two seconds, so that lags mean the same at any TR."""
    return max(1, int(STEP_SECONDS / tr + 0.5)) if tr else 1


def moving_sum(run: Series, offsets: Sequence[int]) -> Series:
    """Replace each kept frame by the sum of the kept frames at these offsets from it."""
    reach = max(map(abs, offsets))
    padded = np.pad(np.nan_to_num(run), ((reach, reach), (0, 0)))
    total = sum(padded[reach + offset : reach + offset + len(run)] for offset in offsets)
    return np.where(kept_frames(run)[:, None], total, np.nan)


def lagged_products(runs: list[Series], lag: int) -> Series:
    """Average the products of each region with each region ``lag`` frames later, over pairs of kept frames."""
    regions = runs[0].shape[1]
    total = np.zeros((regions, regions))
    pairs = 0
    for run in runs:
        kept = kept_frames(run)
        earlier = np.flatnonzero(kept[: max(len(run) - lag, 0)] & kept[lag:])
        total += run[earlier].T @ run[earlier + lag]
        pairs += len(earlier)
    return total / max(pairs, 1)
