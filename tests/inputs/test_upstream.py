"""Runs have the same description of their denoising exactly when they were denoised alike."""

import json

import pytest

from fbnapp.inputs.dataset import open_dataset
from fbnapp.inputs.upstream import denoising_of
from tests.fmriprep import describe

XCPD = "sub-1/func/sub-1_task-rest_atlas-Toy_stat-mean_timeseries.tsv"
GIGA = "sub-1/func/sub-1_task-rest_seg-Toy_desc-denoise{}_timeseries.tsv"
CPAC = "sub-1/ses-1/func/sub-1_ses-1_task-rest_atlas-Toy_{}_desc-Mean_timeseries.1D"
HALFPIPE = "sub-1/func/task-rest/sub-1_task-rest_feature-{}_atlas-Toy_timeseries.tsv"


def denoising(root, name=XCPD, design=None, threshold=None, tr=2.0, **sidecar):
    (path := root / name).parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    path.with_suffix(".json").write_text(json.dumps(sidecar))
    if design is not None:
        path.with_name("sub-1_task-rest_design.tsv").write_text(design.replace(" ", "\t") + "\n")
    if threshold is not None:
        outliers = {"framewise_displacement": {"Threshold": threshold}}
        path.with_name("sub-1_task-rest_outliers.json").write_text(json.dumps(outliers))
    dataset = open_dataset(describe(root, "XCP-D") if name == XCPD else root)
    (run,) = dataset.runs(*dataset.subjects())
    return denoising_of(run, run.metadata(), tr)


def band(low_pass, **others):
    edges = {"High-pass cutoff (Hz)": 0.01, "Low-pass cutoff (Hz)": low_pass, "Filter order": 2}
    return {"SoftwareFilters": {"Bandpass filter": edges, **others}}


def halfpipe(feature, *confounds, **setting):
    return {"name": HALFPIPE.format(feature), "Setting": {"Name": feature, "ConfoundsRemoval": confounds, **setting}}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"design": "csf trans_x"}, {"design": "trans_x_hash-0a+1b csf_hash-0a+1b"}),
        ({"design": "cosine00 a_comp_cor_00"}, {"design": "cosine00 cosine01 a_comp_cor_00 a_comp_cor_11"}),
        ({"design": "csf"}, {"design": "csf motion_outlier00 non_steady_state_outlier00"}),
        ({"design": "csf", "NuisanceParameters": "custom"}, {"design": "csf"}),
        (band(0.25), band(0.1667) | {"tr": 3.0}),
        (band(0.08, notch={"cutoff": [0.2, 0.3]}), band(0.08, notch={"cutoff": [0.1, 0.2]})),
        ({"name": CPAC.format("reg-36P")}, {"name": CPAC.format("filt-none_reg-36P")}),
        (halfpipe("mine", "csf", "rot_[xyz]"), halfpipe("yours", "rot_[xyz]", "csf")),
        ({"name": "NYU/patients/gsr/01.txt"}, {"name": "UCLA/controls/GSR/02.txt"}),
    ],
)
def test_what_follows_the_run_is_no_difference(tmp_path, first, second):
    assert denoising(tmp_path / "a", **first) == denoising(tmp_path / "b", **second) is not None


@pytest.mark.parametrize(
    ("first", "second", "term"),
    [
        ({"design": "csf global_signal"}, {"design": "csf"}, "global_signal"),
        ({"design": "csf csf_power2"}, {"design": "csf"}, "csf_power2"),
        ({"NuisanceParameters": "36P"}, {"NuisanceParameters": "24P"}, "regressors 36P"),
        (band(0.08), band(0.1), "low-pass 0.08 Hz"),
        ({"threshold": 0.3}, {"threshold": 0.5}, "censoring threshold 0.3"),
        ({"name": GIGA.format("Scrubbing.2")}, {"name": GIGA.format("Scrubbing.5+gsr")}, "desc-denoiseScrubbing.2"),
        ({"name": CPAC.format("reg-36P")}, {"name": CPAC.format("reg-aCompCor")}, "reg-36P"),
        ({"name": CPAC.format("filt-notch_reg-36P")}, {"name": CPAC.format("reg-36P")}, "filt-notch"),
        ({"name": HALFPIPE.format("one")}, {"name": HALFPIPE.format("two")}, "feature-one"),
        (halfpipe("one", "csf", ICAAROMA=True), halfpipe("one", "csf", ICAAROMA=False), "ICAAROMA"),
        ({"name": "P1_desc-gsr_timeseries.csv"}, {"name": "P1_desc-simple_timeseries.csv"}, "desc-gsr"),
        ({"name": "cpac/filt_global/1.1D"}, {"name": "cpac/filt_noglobal/1.1D"}, "global_signal"),
        ({"name": "cpac/filt_global/rois_aal/1.1D"}, {"name": "niak/filt_global/rois_aal/1.1D"}, "pipeline cpac"),
        ({"name": "ROISignals_FunImgARglobalCWF/1.txt"}, {"name": "ROISignals_FunImgARCWF/1.txt"}, "global_signal"),
    ],
)
def test_a_difference_is_a_term_of_its_own(tmp_path, first, second, term):
    assert term in denoising(tmp_path / "a", **first).split(", ")
    assert term not in denoising(tmp_path / "b", **second).split(", ")


@pytest.mark.parametrize("name", [XCPD, "NYU/patients/sub-01/timeseries.csv", "sub-1_desc-mean_timeseries.tsv"])
def test_unstated_denoising_is_unknown(tmp_path, name):
    assert denoising(tmp_path, name) is None
