"""Check the arrays and data frames that a user makes a study of."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fbnapp.analysis.scans import ArrayScans, ArraySession
from fbnapp.analysis.table.people import People
from fbnapp.arrays import Scan, Series
from fbnapp.errors import InputError, listing
from fbnapp.limits import LONGEST_TR, check_limit
from fbnapp.regions import named_region
from fbnapp.signals.checks import checked_runs

logger = logging.getLogger(__name__)
_FEW_FRAMES = 30


def table_for(scans: Sequence[Scan], participants: pd.DataFrame | None) -> People:
    """Return the table, with a row for each scan."""
    if isinstance(scans, Mapping | pd.DataFrame) or not hasattr(scans, "__len__") or getattr(scans, "ndim", 3) == 2:
        raise InputError("scans: give a list with one (frames, regions) array for each row of participants.")
    if not isinstance(participants, pd.DataFrame | pd.Series | Mapping | None):
        raise InputError("participants: give a data frame, such as pandas.read_csv returns.")
    frame = pd.DataFrame(index=range(len(scans))) if participants is None else pd.DataFrame(participants)
    if len(frame) != len(scans) or not len(scans):
        raise InputError(f"participants: it has {len(frame)} rows for {len(scans)} scans. Give one row for each scan.")
    check_limit("participants", len(scans), "scans")
    if pd.api.types.is_integer_dtype(frame.index):  # as IDs, padded numbers sort in the order of the rows
        digits = len(str(frame.index.max()))
        frame = frame.rename(index=lambda number: f"{number:0{digits}d}")
    table = People.from_frame(frame)
    if len(table.rows) < len(frame):
        raise InputError(
            "participants: an ID occurs twice. Give each person one row, and their runs as a list. If it is only the "
            "index that repeats, use reset_index(drop=True)."
        )
    return table


def trs(tr: Any, participants: pd.DataFrame | None, table: People) -> list[float | None]:
    """Return each person's TR, from one number, one for each, or the name of a column."""
    if tr is None:
        logger.warning("No tr was given, so lags count frames. Give seconds, or the name of their column.")
    elif isinstance(tr, str):
        tr = table.numbers(table.column(tr, "tr"), list(table.rows)) or tr
    elif isinstance(tr, pd.Series) and isinstance(participants, pd.DataFrame):
        same_labels = tr.index.is_unique and set(tr.index) == set(participants.index)
        tr = tr[participants.index] if same_labels else tr
    try:
        seconds = np.broadcast_to(np.array(tr, float), len(table.rows))
    except (TypeError, ValueError) as error:
        raise InputError("tr: give seconds as one number, as one for each scan, or as a column's name.") from error
    if odd := [value for value in seconds if value <= 0 or value > LONGEST_TR]:
        raise InputError(f"tr: {odd[0]:g} is not a time in seconds.")
    return [None if np.isnan(value) else float(value) for value in seconds]


def atlas_of(
    scans: Sequence[Scan], subjects: list[str], seconds: list[float | None], regions: Sequence[str] | None
) -> ArrayScans:
    """Return the scans as one session for each person."""
    scans = list(scans)
    first_run = _as_list(scans[0])[0]
    headings = _headings(first_run)
    names = _checked_names(regions if regions is not None else headings or range(1, _width(first_run) + 1))
    # Data frames are put in one order by their headings, which ``regions`` may then rename.
    order = headings if headings and set(headings) != set(names) else names
    sessions = {}
    for subject, scan, tr in zip(subjects, scans, seconds, strict=True):
        runs = _checked_scan([_in_order(run, order, subject) for run in _as_list(scan)], len(names), subject)
        sessions[subject] = [ArraySession(f"sub-{subject}", runs, tr, names)]
    if short := [own.name for (own,) in sessions.values() if sum(map(len, own.series)) < _FEW_FRAMES]:
        logger.warning("Under %d frames in %s. Are frames in rows?", _FEW_FRAMES, listing(short, 3))
    return ArrayScans.of(sessions, [named_region(index, name) for index, name in enumerate(names, 1)])


def _as_list(scan: Any) -> list[Any]:
    several = isinstance(scan, list | tuple | np.ndarray) and len(scan) > 0 and np.ndim(scan[0]) == 2
    return list(scan) if several else [scan]


def _width(run: Any) -> int:
    return int(np.atleast_1d(run).shape[-1])


def _headings(run: Any) -> list[str] | None:
    named = isinstance(run, pd.DataFrame) and not run.columns.equals(pd.RangeIndex(run.shape[1]))
    return [str(name) for name in run.columns] if named else None


def _checked_names(regions: Sequence[object]) -> list[str]:
    names = [str(name) for name in regions]
    if odd := [repr(name) for name, count in Counter(names).items() if count > 1 or name.strip() in ("", "n/a")]:
        raise InputError(f"regions: every region needs a name of its own, which {listing(odd)} is not.")
    check_limit("regions", len(names), "scans")
    return names


def _in_order(run: Any, order: list[str], subject: str) -> Any:
    if (headings := _headings(run)) is None:
        return run
    if odd := sorted(set(headings) ^ set(order)):
        raise InputError(
            f"The scan of sub-{subject} has other columns than the first scan: only one has {listing(odd, 4)}. "
            "Give all the same names, with NaN for a missing region."
        )
    return run.rename(columns=str)[order]


def _checked_scan(scan: list[Any], regions: int, subject: str) -> list[Series]:
    where = f"The scan of sub-{subject}"
    try:
        runs = checked_runs(scan)
    except ValueError as error:
        raise InputError(f"{where}: {error}") from error
    if runs[0].shape[1] != regions:
        raise InputError(
            f"{where} has {runs[0].shape[1]} columns, but there are {regions} regions. "
            "Frames go in rows, and regions in columns."
        )
    if len(runs[0]) == regions and np.allclose(runs[0], runs[0].T, equal_nan=True):
        raise InputError(f"{where} is a symmetric matrix. Give time series, from which fbnapp makes the networks.")
    check_limit("frames", max(map(len, runs)), where)
    return runs
