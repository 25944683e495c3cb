"""From one preprocessed image to denoised regional signals, for all its atlases in one pass."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import nibabel as nib
import numpy as np

from fbnapp.analysis.provenance import RunRecord
from fbnapp.arrays import Array, Mask
from fbnapp.config import Signals
from fbnapp.derivatives.scans import RunSignals
from fbnapp.errors import InputError
from fbnapp.inputs.atlases import Atlas
from fbnapp.inputs.confounds import Confounds
from fbnapp.inputs.entities import space_of
from fbnapp.inputs.images import Grayordinates, Volumes, open_series
from fbnapp.inputs.resampling import linear_map
from fbnapp.inputs.runs import Run
from fbnapp.interfaces import quality
from fbnapp.interfaces.failures import unusable_run
from fbnapp.signals import STRATEGIES, average_regions, degrees_of_freedom, denoise
from fbnapp.signals.denoising import MIN_DEGREES_OF_FREEDOM
from fbnapp.signals.motion import SLOWEST_TR_FOR_BREATHING, breathing_rate, motion_spectrum

_FRAMES_IN_MEAN_IMAGE = 20


def signals_from_image(run: Run, record: RunRecord, atlases: list[Atlas], settings: Signals) -> list[RunSignals]:
    """Return the run's signals in each atlas. The quality rules are applied before any voxel is read.

    A fault of the run is raised. What is wrong with one atlas is in that atlas's record, and spares the others.
    """
    image, confounds, tr = _open(run)
    dummies = confounds.non_steady_frames() if settings.dummy_scans == "auto" else int(settings.dummy_scans)
    record = _with_breathing(replace(record, tr=tr), confounds.motion(), dummies, tr)
    if settings.motion_filter:
        confounds.filter_motion(settings.motion_filter, tr)
    displacement = confounds.displacement(required=settings.fd_thresh > 0)[dummies:]
    limit = settings.fd_thresh or np.inf
    kept = np.isnan(displacement) | (displacement <= limit)
    regressors = confounds.regressors(STRATEGIES[settings.denoise_strategy])[dummies:]
    freedom = degrees_of_freedom(kept, tr, regressors.shape[1], settings.band)
    try:
        quality.check_duration(kept, tr, settings.min_time)
        if freedom < MIN_DEGREES_OF_FREEDOM:  # the advice tries every strategy, so it is worked out only then
            quality.check_freedom(freedom, _what_would_fit(confounds, kept, tr, settings))
    except quality.ExclusionError as error:
        return [unusable_run(run, record, error)] * len(atlases)
    record = replace(
        record,
        frames=len(kept),
        censored_frames=int((~kept).sum()),
        dummy_frames=dummies,
        degrees_of_freedom=freedom,
        mean_fd=quality.mean_displacement(displacement),
        denoising=f"fbnapp {settings.denoise_strategy}",
    )

    results: dict[int, RunSignals] = {}  # by the atlas's place in the list
    parcellations = {}
    for place, atlas in enumerate(atlases):
        try:
            parcellations[place] = linear_map(atlas, space_of(run.entities), image)
        except Exception as error:
            results[place] = unusable_run(run, record, error)
    if not parcellations:
        return list(results.values())

    brain = image.brain(run.companions.get("mask"))
    total = np.zeros(len(brain), np.float32)
    sampled = set(np.flatnonzero(kept)[:: len(kept) // _FRAMES_IN_MEAN_IMAGE + 1])

    def frames() -> Iterator[Array]:
        for index, frame in enumerate(image.frames(), -dummies):
            if index in sampled:
                np.add(total, frame, out=total, casting="unsafe")
            if index >= 0:
                yield frame

    averages = average_regions(frames, list(parcellations.values()), brain, kept, settings.min_coverage)
    for (place, parcellation), (series, coverage) in zip(parcellations.items(), averages, strict=True):
        names = [region.name for region in atlases[place].regions]
        raw = series * image.slope + image.intercept
        preview = {"raw": raw.astype(np.float32), "displacement": displacement}
        try:
            if isinstance(image, Volumes):
                preview |= _slices(image, total * image.slope, parcellation.as_labels())
            clean = denoise(raw, tr, regressors, kept, settings.band) if np.isfinite(raw).any() else np.zeros_like(raw)
            results[place] = quality.usable_run(record, clean, names, coverage, preview)
        except Exception as error:
            results[place] = unusable_run(run, record, error)
    return [results[place] for place in range(len(atlases))]


def _open(run: Run) -> tuple[Volumes | Grayordinates, Confounds, float]:
    image = open_series(run.source)
    if "confounds" not in run.companions:
        raise InputError(f"{run.source}: its confounds file (desc-confounds_timeseries.tsv) is not beside it.")
    confounds = Confounds(run.companions["confounds"], run.companions.get("confounds_sidecar"))
    if len(confounds) != image.length:
        raise InputError(
            f"{run.source}: it has {image.length} frames, but {confounds.path.name} has {len(confounds)} rows."
        )
    if (tr := quality.repetition_time(run, run.metadata())) is None:
        raise InputError(f"{run.source}: no JSON sidecar gives its RepetitionTime. Add one, or give --tr.")
    return image, confounds, tr


def _with_breathing(record: RunRecord, motion: Array | None, dummies: int, tr: float) -> RunRecord:
    """Note a peak of breathing in the motion estimates. Slower scans spread it over all rates."""
    if motion is None or tr >= SLOWEST_TR_FOR_BREATHING:
        return record
    spectrum = motion_spectrum(motion[dummies:], tr)
    if (rate := breathing_rate(spectrum, tr)) is None:
        return record
    return replace(record, breathing_rate=rate, motion_spectrum=(spectrum / spectrum.max()).round(3).tolist())


def _what_would_fit(confounds: Confounds, kept: Mask, tr: float, settings: Signals) -> str:
    """Name the fullest strategy that leaves enough. Dropping the filter comes before dropping all regressors."""
    costs = {}
    for name, strategy in STRATEGIES.items():
        with suppress(InputError):
            costs[name] = confounds.regressors(strategy).shape[1]
    others = sorted(costs, key=lambda name: -costs[name])
    options = [(name, settings.band) for name in others if costs[name]]
    options += [(name, (0.0, 0.0)) for name in [settings.denoise_strategy, *others]]
    for name, band in options:
        if degrees_of_freedom(kept, tr, costs[name], band) >= MIN_DEGREES_OF_FREEDOM:
            without_filter = " --disable-bandpass-filter" if band != settings.band else ""
            return f"--denoise-strategy {name}{without_filter} would fit"
    return "no strategy would fit"


def _slices(image: Volumes, mean: Array, labels: Array) -> dict[str, Array]:
    """Cut the mean image and the atlas through the brain, as (2, rows, columns) with right on the right."""
    orientation = nib.orientations.io_orientation(image.image.affine)
    volumes = [
        nib.orientations.apply_orientation(flat.reshape(image.shape, order="F"), orientation) for flat in (mean, labels)
    ]
    inside = np.argwhere(volumes[1]) if labels.any() else np.zeros((1, 3))

    def place(axis: int, share: float) -> int:
        """Return the slice that has this share of the atlas's voxels before it."""
        return int(np.quantile(inside[:, axis], share))

    cuts = {
        "sagittal": np.s_[place(0, 0.42)],  # beside the midline, where there are few regions
        "coronal": np.s_[:, place(1, 0.5)],
        "lower_axial": np.s_[..., place(2, 0.35)],
        "upper_axial": np.s_[..., place(2, 0.7)],
    }
    return {f"slice_{name}": np.array([volume[cut].T for volume in volumes], np.float32) for name, cut in cuts.items()}
