"""From one table of time series to regional signals."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from fbnapp.arrays import Array
from fbnapp.cells import as_number
from fbnapp.derivatives.records import RunRecord
from fbnapp.derivatives.scans import RunSignals
from fbnapp.errors import InputError
from fbnapp.inputs.atlases import Atlas, aal
from fbnapp.inputs.grids import read_columns
from fbnapp.inputs.postprocessed import restore_censoring
from fbnapp.inputs.runs import Run
from fbnapp.inputs.series_tables import read_series
from fbnapp.signals import degrees_of_freedom, denoise, kept_frames, present_regions
from fbnapp.signals.denoising import MIN_TIME
from fbnapp.workflows.participant import quality
from fbnapp.workflows.participant.jobs import ScanJob

# How many, the first and the last of AAL's original codes, which rise in the atlas's order.
_AAL_CODES = (116, 2001, 9170)
_DENOISING_KEYS = ("NuisanceParameters", "ConfoundRegressors", "SoftwareFilters")


def signals_from_table(run: Run, record: RunRecord, job: ScanJob) -> RunSignals:
    """Return the run's signals. They are taken as denoised, and filtered only if the user asked."""
    settings, metadata = job.provenance.signals, run.metadata()
    size = len(job.atlas.regions) if job.atlas else None
    series, header = read_series(run.source, settings.table_layout, size, job.usual_layout)
    regions = _region_names(run, header, series.shape[1], job.atlas)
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
    record = replace(
        record,
        tr=tr,
        frames=len(kept) + removed,
        censored_frames=int((~kept).sum()) + removed,
        dummy_frames=dummies,
        mean_fd=quality.mean_displacement(displacement) or metadata.get("MeanFramewiseDisplacement"),
        denoising=_upstream_denoising(run, metadata),
    )
    return quality.usable_run(
        record, series, regions, None, {"displacement": displacement} if displacement.size else {}
    )


def _region_names(run: Run, header: list[str] | None, count: int, atlas: Atlas | None) -> list[str]:
    """Keep the table's own names. Replace mere numbers by the atlas's names where it is known."""
    numbers = [as_number(name) for name in header] if header else range(1, count + 1)
    codes = [int(number) for number in numbers if number is not None and number == int(number)]
    if header and len(set(codes)) < count:
        return header
    atlas = aal() if (count, min(codes), max(codes)) == _AAL_CODES else atlas
    if atlas is None:
        return [str(code) for code in codes]
    if count != len(atlas.regions):
        raise InputError(f"{run.source}: it has {count} regions, but atlas {atlas.name} has {len(atlas.regions)}.")
    return [atlas.regions[rank].name for rank in np.argsort(np.argsort(codes))]


def _displacement(run: Run) -> Array:
    columns = read_columns(run.companions["motion"]) if "motion" in run.companions else {}
    return columns.get("framewise_displacement", np.empty(0))


def _upstream_denoising(run: Run, metadata: dict[str, Any]) -> str | None:
    stated = {key: metadata[key] for key in _DENOISING_KEYS if key in metadata}
    if isinstance(regressors := stated.get("ConfoundRegressors"), list):  # the number of these varies with the run
        stated["ConfoundRegressors"] = sorted({str(name).rstrip("0123456789_") for name in regressors})
    return json.dumps(stated, sort_keys=True) if stated else run.entities.get("desc")
