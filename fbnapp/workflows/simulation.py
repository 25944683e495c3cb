"""A simulated fMRIPrep study in which patients have stronger coupling between known pairs of regions."""

import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
from isal import igzip
from scipy.ndimage import binary_dilation, binary_fill_holes, gaussian_filter1d

from fbnapp.arrays import Array
from fbnapp.derivatives.storage import partial_path, write, write_json, writing
from fbnapp.derivatives.tables import write_columns, write_rows
from fbnapp.inputs.atlases import aal
from fbnapp.inputs.files import read_json
from fbnapp.inputs.images import read_labels
from fbnapp.signals.strategies import MOTION

NAME = "Simulated study for fbnapp-demo (no real people)"
PLANTED = (
    ("Precentral_L", "Thalamus_R"),
    ("Precentral_R", "Thalamus_L"),
    ("Frontal_Mid_L", "Parietal_Inf_R"),
    ("Frontal_Mid_R", "Parietal_Inf_L"),
    ("Frontal_Sup_Medial_L", "Precuneus_R"),
    ("Frontal_Sup_Medial_R", "Angular_L"),
    ("Insula_L", "Temporal_Sup_R"),
    ("Insula_R", "Cerebelum_6_L"),
    ("Cingulum_Ant_L", "Putamen_R"),
    ("Hippocampus_L", "Temporal_Mid_R"),
    ("Calcarine_R", "Temporal_Inf_L"),
    ("Fusiform_L", "Cerebelum_Crus1_R"),
)
TR, FRAMES, VOXEL_MM = 2.0, 200, 5
_SPACE = "space-MNI152NLin2009cAsym"


def is_simulated(folder: Path) -> bool:
    """Whether a folder holds a finished simulation."""
    description = folder / "dataset_description.json"
    return description.exists() and read_json(description).get("Name") == NAME


def simulate_study(folder: Path, people: int = 40, seed: int = 0) -> None:
    """Write the study. Every second person is a patient."""
    rng, draft = np.random.default_rng(seed), partial_path(folder)
    values, affine = read_labels(aal().image_for(None))
    labels, affine = values[::VOXEL_MM, ::VOXEL_MM, ::VOXEL_MM], affine @ np.diag([VOXEL_MM] * 3 + [1])
    brain, rows = binary_fill_holes(binary_dilation(labels > 0)), []
    try:
        for number in range(1, people + 1):
            subject, patient = f"sub-{number:02d}", number % 2 == 0
            confounds = _confounds(rng)
            artefact = confounds["framewise_displacement"][:, None] + 5 * confounds["trans_z"][:, None]
            regional = 10 * _brain_signals(rng, patient) + 10 * artefact * rng.normal(size=len(aal().regions))
            background = np.pad(regional, ((0, 0), (1, 0)))[:, labels[brain]] + confounds["global_signal"][:, None]
            bold = np.zeros((*labels.shape, FRAMES), np.int16, order="F")
            bold[brain] = (
                background.T
                + 200 * (labels[brain, None] > 0)
                + 10 * rng.standard_normal(background.T.shape, np.float32)
            )
            _write_run(draft / subject / "func" / f"{subject}_task-rest", bold, brain, affine, confounds)
            age, sex = int(rng.integers(20, 60)), "FM"[number // 2 % 2]
            rows.append(
                {"participant_id": subject, "diagnosis": "patient" if patient else "control", "age": age, "sex": sex}
            )
        write_rows(draft / "participants.tsv", rows, list(rows[0]))
        write(draft / "README", f"{NAME}.\nStronger in patients:\n" + "".join(f"  {a} and {b}\n" for a, b in PLANTED))
        credit = {"Name": "fMRIPrep", "Description": "Only the layout is fMRIPrep's. The data are simulated."}
        description = {"Name": NAME, "BIDSVersion": "1.11.0", "DatasetType": "derivative", "GeneratedBy": [credit]}
        write_json(draft / "dataset_description.json", description)
        with writing(folder):
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _slow(rng: np.random.Generator, columns: int, frames_of_blur: float = 1) -> Array:
    noise = gaussian_filter1d(rng.normal(size=(FRAMES, columns)), frames_of_blur, axis=0)
    return noise / noise.std(axis=0)


def _brain_signals(rng: np.random.Generator, patient: bool) -> Array:
    """Give each region its own signal, its lobe's, and one shared with its twin in the other hemisphere."""
    regions = aal().regions
    lobes = np.unique([str(region.network) for region in regions], return_inverse=True)[1]
    signals = _slow(rng, len(regions)) + 0.8 * _slow(rng, lobes.max() + 1)[:, lobes]
    signals += 0.6 * _slow(rng, len(regions) // 2).repeat(2, axis=1)
    names = [region.name for region in regions]
    for pair in PLANTED:
        shared = _slow(rng, 1) if patient else _slow(rng, 2)  # the same amplitude in both groups
        signals[:, [names.index(name) for name in pair]] += 1.6 * shared
    return signals


def _confounds(rng: np.random.Generator) -> dict[str, Array]:
    jerks = (rng.random((FRAMES, 1)) < rng.uniform(0, 0.03)) * rng.normal(0, 0.2, (FRAMES, 6))
    in_mm = 0.1 * _slow(rng, 6, frames_of_blur=8) + rng.normal(0, rng.uniform(0.005, 0.02), (FRAMES, 6)) + jerks
    confounds = dict(zip(MOTION, (in_mm / [1, 1, 1, 50, 50, 50]).T, strict=True))
    confounds["framewise_displacement"] = np.abs(np.diff(in_mm, axis=0, prepend=in_mm[:1])).sum(axis=1)
    return confounds | dict(zip(("global_signal", "white_matter", "csf"), 800 + 5 * _slow(rng, 3).T, strict=True))


def _write_run(stem: Path, bold: Array, brain: Array, affine: Array, confounds: dict[str, Array]) -> None:
    for name, values in (("preproc_bold", bold), ("brain_mask", brain.astype(np.uint8))):
        content = igzip.compress(nib.Nifti1Image(values, affine).to_bytes(), compresslevel=1)
        write(Path(f"{stem}_{_SPACE}_desc-{name}.nii.gz"), content)
    write_json(Path(f"{stem}_{_SPACE}_desc-preproc_bold.json"), {"RepetitionTime": TR, "Description": "Simulated"})
    write_columns(Path(f"{stem}_desc-confounds_timeseries.tsv"), confounds)
