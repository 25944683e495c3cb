"""From one table of time series to regional signals."""

from dataclasses import replace

import numpy as np

from fbnapp.analysis.provenance import RunRecord
from fbnapp.arrays import Array
from fbnapp.derivatives.scans import RunSignals
from fbnapp.errors import InputError
from fbnapp.inputs.grids import read_columns, read_grid
from fbnapp.inputs.postprocessed import restore_censoring
from fbnapp.inputs.runs import Run
from fbnapp.inputs.series_tables import read_series
from fbnapp.inputs.table_regions import name_regions
from fbnapp.inputs.upstream import denoising_of
from fbnapp.interfaces import quality
from fbnapp.signals import degrees_of_freedom, denoise, kept_frames, present_regions
from fbnapp.signals.denoising import MIN_TIME
from fbnapp.workflows.participant.jobs import ScanJob


def signals_from_table(run: Run, record: RunRecord, job: ScanJob) -> RunSignals:
    """Return the run's signals. They are taken as denoised, and filtered only if the user asked."""
    settings, metadata = job.provenance.signals, run.metadata()
    size = len(job.atlas.regions) if job.atlas else None
    series, header = read_series(run.source, settings.table_layout, size, job.usual_layout)
    series, regions, numbered = name_regions(run.source, series, header, job.atlas)
    dummies = 0 if settings.dummy_scans == "auto" else int(settings.dummy_scans)
    series = restore_censoring(series, run)[dummies:]
    kept, tr = kept_frames(series), quality.repetition_time(run, metadata)
    if tr is None and (any(settings.band) or settings.min_time != MIN_TIME):
        raise InputError(f"{run.source}: its TR is unknown, and --min-time and the filter need it. Give --tr.")

    freedom = degrees_of_freedom(kept, tr or 1, 0, settings.band)
    quality.check_duration(kept, tr, settings.min_time)
    quality.check_freedom(freedom, "a wider pass band or a longer run would fit")
    if tr and any(settings.band) and (present := present_regions(series)).any():
        series = denoise(np.where(present, series, np.nan), tr, band=settings.band)

    displacement = _displacement(run)[dummies:]
    removed = int(metadata.get("NumberOfVolumesDiscardedByMotionScrubbing") or 0)  # giga_connectome says not where
    stated_motion = metadata.get("MeanFramewiseDisplacement", metadata.get("FDMean"))
    record = replace(
        record,
        tr=tr,
        frames=len(kept) + removed,
        censored_frames=int((~kept).sum()) + removed,
        dummy_frames=dummies,
        mean_fd=quality.mean_displacement(displacement) or stated_motion,
        denoising=denoising_of(run, metadata, tr),
        numbered_regions=numbered,
    )
    return quality.usable_run(
        record, series, regions, None, {"displacement": displacement} if displacement.size else {}
    )


def _displacement(run: Run) -> Array:
    if "displacement" in run.companions:  # C-PAC's single column, whose first frame has nothing to be compared with
        return np.append(np.nan, read_grid(run.companions["displacement"]).values[1:, 0])
    columns = read_columns(run.companions["motion"]) if "motion" in run.companions else {}
    return columns.get("framewise_displacement", np.empty(0))
