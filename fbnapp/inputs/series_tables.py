"""Read a table of time series, and tell its frames from its regions."""

import re
from collections.abc import Iterable
from itertools import compress
from pathlib import Path

import numpy as np

from fbnapp.arrays import Array, Series
from fbnapp.cells import as_number
from fbnapp.errors import InputError, listing
from fbnapp.inputs.grids import Grid, read_grid
from fbnapp.inputs.text_tables import is_ramp
from fbnapp.limits import check_limit
from fbnapp.signals.pooling import blank_censored, kept_frames

FRAMES_BY_REGIONS, REGIONS_BY_FRAMES = "frames-by-regions", "regions-by-frames"
_FILL_VALUE = 1e30  # no signal is so large
_CLEARLY_SMOOTHER = 0.3
_COUNT_PREFIX = re.compile(r"(?i)^(v|x|var|col(umn)?|t|tr|time(point)?|frame|vol(ume)?)[ _.]?(?=\d)")
_AFNI_STATISTIC = re.compile(r"(?i)(NZ)?(mean|count|voxels|sigma|min|max|med|mode?|sum)_")
_NO_REGION = re.compile(
    r"""(time(point|stamp)?|frame|vol(ume)?|tr|scan|onset)(s|secs?|seconds|ms|index|idx|id|no|nr|num(ber)?)?
    | index | seconds | (sub|subj|subject|participant|ses|session|run|site)(id)? | group | diagnosis | age | sex
    | fd | framewisedisplacement | (std)?dvars | globalsignal | (trans|rot)[xyz]""",
    re.VERBOSE,
)
_CENSORING = re.compile(r"censor(ed|ing)?|scrub(bed|bing)?|outliers?|tmask")


def read_series(
    path: Path, layout: str | None, regions: int | None, usual: str | None
) -> tuple[Series, list[str] | None]:
    """Return (frames, regions) with NaN in censored frames, and the regions' names or numbers.

    The orientation is ``layout`` if given, or else what the file or the atlas's size shows, or else the ``usual`` one.
    """
    grid = _read(path)
    if min(grid.values.shape) < 2:
        raise InputError(f"{path}: it holds a single row or column of numbers, not a table of frames and regions.")
    if path.suffix.lower() == ".netts":  # 3dNetCorr writes a row for each region
        layout = layout or REGIONS_BY_FRAMES
    layout = layout or _shown_layout(grid, regions) or usual
    if layout is None:
        raise InputError(
            f"{path}: nothing shows whether its {len(grid.values)} rows are frames or regions. "
            f"Say so with --table-layout {FRAMES_BY_REGIONS} or {REGIONS_BY_FRAMES}."
        )
    if layout == FRAMES_BY_REGIONS:
        series, names = grid.values, grid.column_names
    else:
        series, names = grid.values.T, grid.row_names or grid.row_numbers
    check_limit("frames", len(series), path)
    check_limit("regions", series.shape[1], path)
    if names and len(set(names) - {""}) < len(names):
        repeated = sorted({name or "(empty)" for name in names if not name or names.count(name) > 1})
        raise InputError(f"{path}: every region needs a name of its own, which {listing(repeated)} is not.")
    absent = ~np.isfinite(series) | (np.abs(series) > _FILL_VALUE)
    series = np.where(absent, np.nan, series)
    if series.shape[0] == series.shape[1] and np.allclose(series, series.T, atol=0, equal_nan=True):
        raise InputError(f"{path}: this is a connectivity matrix, not a time series.")

    series = blank_censored(series)
    absent = np.isnan(series)
    stray = absent & ~absent.all(axis=0) & ~absent.all(axis=1, keepdims=True)
    if stray.any():
        frame, region = np.argwhere(stray)[0] + 1
        raise InputError(
            f"{path}: region {region} has no value in frame {frame}. Only whole frames or whole regions may be missing."
        )
    return series, names


def shared_layout(paths: Iterable[Path]) -> str | None:
    """Return the orientation in which all tables have as many regions, if only one has."""
    shapes = set()
    for path in paths:
        try:
            grid = _read(path)
        except InputError:
            continue  # it fails by name when its turn comes
        if _shown_layout(grid):
            return None  # it speaks for itself, and for no table that was saved another way
        shapes.add(grid.values.shape)
        if len(shapes) > 1:
            rows, columns = (len(set(sizes)) for sizes in zip(*shapes, strict=True))
            values = grid.values if columns == 1 else grid.values.T
            # Tools that drop empty regions leave the frames as the shared axis. Signals are smooth in time.
            if min(rows, columns) > 1 or _smoothness(values.T) > max(_smoothness(values), 0) + _CLEARLY_SMOOTHER:
                return None
            return FRAMES_BY_REGIONS if columns == 1 else REGIONS_BY_FRAMES
    return None


def _read(path: Path) -> Grid:
    """Read a table. Of the statistics that AFNI's 3dROIstats gives for each region in each frame, keep the mean."""
    grid = read_grid(path)
    names = grid.column_names or []
    if all(map(_AFNI_STATISTIC.match, names)):
        for prefix in ("Mean_", "NZMean_"):
            if means := [column for column, name in enumerate(names) if name.startswith(prefix)]:
                return Grid(grid.values[:, means], [names[column] for column in means])
    return _only_regions(path, grid) if names else grid


def _only_regions(path: Path, grid: Grid) -> Grid:
    """Drop the columns whose heading says that they hold a clock, a fact about the person, motion or flags."""
    names = grid.column_names or []
    headings = [re.sub(r"[\W_]", "", name.lower()) for name in names]
    is_region = [not (_NO_REGION.fullmatch(heading) or _CENSORING.fullmatch(heading)) for heading in headings]
    if all(is_region):
        return grid
    signals = grid.values[:, is_region]
    for name, heading, flags in zip(names, headings, grid.values.T, strict=True):
        # Some tools write 1 for a frame to keep, and others for one to drop.
        if _CENSORING.fullmatch(heading) and len(np.unique(flags[kept_frames(blank_censored(signals))])) > 1:
            raise InputError(
                f"{path}: column '{name}' flags frames, but does not say which of its values means censored. "
                "Write n/a or 0 for every region in the frames to leave out, or delete the column to keep them all."
            )
    return grid._replace(values=signals, column_names=list(compress(names, is_region)))


def _shown_layout(grid: Grid, regions: int | None = None) -> str | None:
    """Return the orientation that the names or the atlas's size settle, if they do."""
    rows, columns = grid.values.shape
    named = _are_names(grid.row_names), _are_names(grid.column_names)
    for in_rows, in_columns in (named, (rows == regions, columns == regions)):
        if in_rows != in_columns:
            return REGIONS_BY_FRAMES if in_rows else FRAMES_BY_REGIONS
    return None


def _are_names(labels: list[str] | None) -> bool:
    """Mere counts, such as R's V1, V2 and V3, fit frames as well as regions."""
    return labels is not None and not is_ramp([as_number(_COUNT_PREFIX.sub("", label)) for label in labels])


def _smoothness(series: Array) -> float:
    """Return the typical correlation between neighbouring rows, once rows' and columns' levels are removed."""
    centred = np.nan_to_num(series)
    centred = centred - centred.mean(axis=0)
    centred = centred - centred.mean(axis=1, keepdims=True)
    return float(np.sum(centred[1:] * centred[:-1]) / max(np.sum(centred**2), 1e-300))
