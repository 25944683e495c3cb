"""The interface that takes a preprocessed image to denoised regional time series."""

import os
from pathlib import Path
from typing import Any

from nipype.interfaces.base import BaseInterfaceInputSpec, Directory, File, SimpleInterface, isdefined, traits

from fbnapp.analysis.provenance import RunRecord
from fbnapp.config import Selection, Signals
from fbnapp.errors import InputError, listing
from fbnapp.inputs.atlases import AAL, Atlas, load_atlases
from fbnapp.inputs.entities import parse, space_of
from fbnapp.inputs.runs import Run
from fbnapp.interfaces.failures import unusable_run
from fbnapp.interfaces.files import RunOutputs, load_atlas, save_runs
from fbnapp.interfaces.from_images import signals_from_image
from fbnapp.interfaces.specs import OneOrMore, Setting, settings_of


class _ExtractionInputs(BaseInterfaceInputSpec):
    bold = File(exists=True, mandatory=True, desc="a preprocessed run: NIfTI or CIFTI")
    confounds = File(exists=True, mandatory=True, desc="its confounds table, as fMRIPrep writes it")
    confounds_sidecar = File(exists=True, desc="the JSON that describes the confounds; by default the one beside them")
    mask = File(exists=True, desc="its brain mask, which only a CIFTI run can do without")
    sidecars = OneOrMore(File(exists=True), desc="JSON files that give the TR; by default the one beside the image")
    tr = traits.Float(desc="the repetition time in seconds, if no sidecar gives it")
    atlases = OneOrMore(
        traits.Str,
        [AAL],
        minlen=1,
        usedefault=True,
        desc="names or absolute paths, as for --atlases, or files from save_atlas",
    )
    sphere_radius = Setting(Selection, "sphere_radius")
    denoise_strategy = Setting(Signals, "denoise_strategy")
    lower_bpf = Setting(Signals, "lower_bpf")
    upper_bpf = Setting(Signals, "upper_bpf")
    disable_bandpass_filter = Setting(Signals, "disable_bandpass_filter")
    dummy_scans = Setting(Signals, "dummy_scans")
    fd_thresh = Setting(Signals, "fd_thresh")
    motion_filter = Setting(Signals, "motion_filter")
    min_time = Setting(Signals, "min_time")
    min_coverage = Setting(Signals, "min_coverage")
    check_space = traits.Bool(
        True, usedefault=True, desc="refuse an image whose name gives another space than an atlas's"
    )
    record_failures = traits.Bool(False, usedefault=True, desc="give the status 'failed' instead of raising an error")
    dataset = Directory(exists=True, desc="the folder from which the quality file names the image; by default its own")


class ROIExtraction(SimpleInterface):
    """Take the signals of each atlas's regions from a run, in one pass over the image, and denoise them.

    A run that falls short of a quality rule is no error: its ``status`` is ``excluded`` and it has no time series.
    """

    input_spec = _ExtractionInputs
    output_spec = RunOutputs

    def _run_interface(self, runtime: Any) -> Any:
        run, settings = self._given_run(), settings_of(Signals, self.inputs)
        if contradiction := settings.contradiction():
            raise InputError(contradiction)
        if not (self.inputs.mask or run.source.name.endswith(".dtseries.nii") or self.inputs.record_failures):
            raise InputError(f"{run.source}: a NIfTI run needs its brain mask. Give the input 'mask'.")
        atlases = _load_atlases(self.inputs.atlases, self.inputs.sphere_radius)
        if self.inputs.check_space:
            _check_space(run, atlases)
        record = RunRecord(os.path.relpath(run.source, self.inputs.dataset or run.source.parent), run.entities, "done")
        try:
            results = signals_from_image(run, record, atlases, settings)
        except Exception as error:
            if not self.inputs.record_failures:
                raise
            results = [unusable_run(run, record, error)] * len(atlases)
        failures = [str(result.record.reason) for result in results if result.record.status == "failed"]
        if failures and not self.inputs.record_failures:
            raise InputError(" ".join(failures))
        by_atlas = {f"atlas-{atlas.name}": result for atlas, result in zip(atlases, results, strict=True)}
        self._results = save_runs(Path(runtime.cwd), by_atlas)
        return runtime

    def _given_run(self) -> Run:
        inputs, bold = self.inputs, Path(self.inputs.bold).absolute()
        companions = {
            "confounds": inputs.confounds,
            "confounds_sidecar": inputs.confounds_sidecar or _sidecar_of(Path(inputs.confounds)),
            "mask": inputs.mask,
        }
        sidecars = inputs.sidecars if isdefined(inputs.sidecars) else [_sidecar_of(bold)]
        return Run(
            bold,
            parse(bold.name),
            companions={role: Path(path) for role, path in companions.items() if path},
            sidecars=tuple(Path(path) for path in sidecars if path),
            tr=inputs.tr if isdefined(inputs.tr) else None,
        )


def _sidecar_of(path: Path) -> Path | None:
    sidecar = path.with_name(path.name.partition(".")[0] + ".json")
    return sidecar if sidecar.exists() else None


def _load_atlases(specs: list[str], sphere_radius: float | None) -> list[Atlas]:
    atlases: list[Atlas] = []
    for spec in specs:
        atlases += [load_atlas(Path(spec))] if spec.endswith(".json") else load_atlases(spec, sphere_radius)
    names = [atlas.name for atlas in atlases]
    if len(set(names)) < len(names):
        raise InputError(f"atlases: each needs a name of its own, but they are called {listing(names)}.")
    return atlases


def _check_space(run: Run, atlases: list[Atlas]) -> None:
    space = space_of(run.entities)
    for atlas in atlases:
        if space and not atlas.serves(space):
            raise InputError(
                f"{run.source}: it is in {space} space, which atlas {atlas.name} does not fit. "
                f"Give an image in {atlas.spaces[0]} space, or accept the mismatch with check_space=False."
            )
