"""The figures that describe the quality of each person's scans."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from fbnapp.analysis.provenance import RunRecord
from fbnapp.analysis.scans import AtlasScans, runs_of
from fbnapp.analysis.table.columns import Numbers
from fbnapp.networks.scans import common_tr

UNITS = {
    "mean_fd": "mm",
    "tr": "s",
    "kept_frames": None,
    "censored_share": None,
    "degrees_of_freedom": None,
    "missing_regions": None,
}


def missing_in(runs: Sequence[RunRecord], absent: Iterable[str]) -> set[str]:
    """Return the regions that a person lacks in any run, or for which their table has no column."""
    return set(absent).union(*(run.missing_regions for run in runs))


def figures_of(runs: Sequence[RunRecord], listed_motion: float | None, missing_regions: int) -> dict[str, float | None]:
    """Return one person's. The table's head motion stands in where none was measured."""
    measured = [run.mean_fd for run in runs if run.mean_fd is not None]
    freedom = [run.degrees_of_freedom for run in runs if run.degrees_of_freedom]
    frames, censored = sum(run.frames for run in runs), sum(run.censored_frames for run in runs)
    return {
        "mean_fd": float(np.mean(measured)) if measured else listed_motion,
        "tr": common_tr([run.tr for run in runs]),
        "kept_frames": frames - censored,
        "censored_share": censored / frames,
        "degrees_of_freedom": sum(freedom) if freedom else None,
        "missing_regions": missing_regions,
    }


def as_columns(atlas: AtlasScans, motion: Numbers | None) -> dict[str, Callable[[], Numbers]]:
    """Offer each figure as a column of the table, to be made if an option names it."""
    return {name: partial(_column, name, atlas, motion) for name in UNITS}


def _column(name: str, atlas: AtlasScans, motion: Numbers | None) -> Numbers:
    runs = {subject: runs_of(own) for subject, own in atlas.sessions.items()}
    # A table of numbered regions may have no column for one, which only the other tables show.
    may_be_absent = name == "missing_regions" and any(run.numbered_regions for own in runs.values() for run in own)
    absent = atlas.regions_of(list(runs)).absent if may_be_absent else {}
    values, faults = {}, {}
    for subject, own in runs.items():
        missing = missing_in(own, absent.get(subject, ()))
        listed_motion = motion.by_person.get(subject) if motion else None
        value = figures_of(own, listed_motion, len(missing))[name]
        if value is not None:
            values[subject] = value
        elif name == "mean_fd" and motion and subject in motion.faults:
            faults[subject] = motion.faults[subject]
    return Numbers(name, values, faults, missing_marks=(), unit=UNITS[name])
