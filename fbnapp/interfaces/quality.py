"""What every run goes through, from an image or a table: finding its TR, and the rules that exclude it."""

from dataclasses import replace
from typing import Any

import numpy as np

from fbnapp.analysis.provenance import RunRecord
from fbnapp.arrays import Array, Mask, Series
from fbnapp.derivatives.scans import RunSignals
from fbnapp.errors import InputError
from fbnapp.inputs.runs import Run
from fbnapp.limits import LONGEST_TR
from fbnapp.signals import present_regions
from fbnapp.signals.denoising import MIN_DEGREES_OF_FREEDOM, MIN_FRAMES_WITHOUT_TR

_FEWEST_REGIONS = 3
_TR_TOLERANCE, _ROUNDING = 1e-3, 1e-9  # seconds


class ExclusionError(Exception):
    """A run falls short of a stated quality rule. That is no failure."""


def repetition_time(run: Run, metadata: dict[str, Any]) -> float | None:
    """Return the TR from the sidecars or from ``--tr``. Image headers are too often wrong to be asked."""
    rate = metadata.get("SamplingFrequency")
    stated = metadata.get("RepetitionTime")
    if stated is None and isinstance(rate, int | float) and rate > 0:
        stated = rate if "feature" in run.entities else 1 / rate  # HALFpipe writes the TR itself under that key
    tr = run.tr if stated is None else stated
    if tr is not None and (isinstance(tr, bool) or not isinstance(tr, int | float) or not 0 < tr <= LONGEST_TR):
        raise InputError(
            f"{run.sidecars[-1] if stated is not None else run.source}: the TR {tr!r} is not a time in seconds."
        )
    if run.tr and tr and abs(run.tr - tr) > _TR_TOLERANCE:
        raise InputError(f"{run.source}: its sidecar gives a TR of {tr:g} s, but --tr gives {run.tr:g} s.")
    return None if tr is None else float(tr)


def check_duration(kept: Mask, tr: float | None, min_time: float) -> None:
    """Exclude a run that keeps too little."""
    count = f"{kept.sum()} of {len(kept)} frames"
    if tr is None and kept.sum() < MIN_FRAMES_WITHOUT_TR:
        raise ExclusionError(f"it keeps {count}, under the {MIN_FRAMES_WITHOUT_TR} needed when the TR is unknown")
    if tr and kept.sum() * tr < min_time - _ROUNDING:
        raise ExclusionError(f"it keeps {count} ({kept.sum() * tr:g} s), under --min-time {min_time:g}")


def check_freedom(freedom: int, advice: str) -> None:
    """Exclude a run whose correlations would be mostly noise."""
    if freedom < MIN_DEGREES_OF_FREEDOM:
        raise ExclusionError(f"it keeps {max(freedom, 0)} degrees of freedom, under {MIN_DEGREES_OF_FREEDOM}; {advice}")


def usable_run(
    record: RunRecord, series: Series, regions: list[str], coverage: Array | None, preview: dict[str, Array]
) -> RunSignals:
    """Round the series as it will be stored, and blank the regions that have no signal."""
    series = series.astype(np.float32)
    present = present_regions(series)
    if present.sum() < _FEWEST_REGIONS:
        why = "" if coverage is None else "; the others lie outside the brain mask, or under --min-coverage"
        raise ExclusionError(f"only {present.sum()} of {len(regions)} regions have a signal{why}")
    series[:, ~present] = np.nan
    record = replace(record, missing_regions=[name for name, there in zip(regions, present, strict=True) if not there])
    return RunSignals(record, series, regions, present.astype(float) if coverage is None else coverage, preview)


def mean_displacement(displacement: Array) -> float | None:
    """Average the frames whose displacement is known."""
    return float(np.nanmean(displacement)) if np.isfinite(displacement).any() else None
