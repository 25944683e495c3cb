"""Which of fMRIPrep's files are taken, wherever and however they lie."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from fbnapp.derivatives.records import read_records
from fbnapp.reports.methods import participant_level
from tests.fmriprep import (
    FSL,
    LABELS,
    MNI,
    UNTOUCHED,
    Study,
    contents,
    describe,
    painted,
    simulated_confounds,
    simulated_signals,
    stored_runs,
    write_atlas,
)
from tests.support import fbnapp


def test_the_layout_before_version_20_2_is_read(tmp_path):
    study = Study.at(tmp_path, "old/fmriprep")
    (study.root / "dataset_description.json").write_text('{"PipelineDescription": {"Name": "fMRIPrep"}}')
    study.add()
    confounds = study.path("sub-01_task-rest_desc-confounds_timeseries.tsv")
    confounds.rename(study.path("sub-01_task-rest_desc-confounds_regressors.tsv"))
    study.root = study.root.parent
    study.run(*UNTOUCHED)
    assert study.holds(0)


def test_the_names_of_version_1_0_are_read_but_not_its_aroma_variant(study):
    image = study.add()
    (study.root / "dataset_description.json").unlink()
    (study.root / "task-rest_bold.json").write_text('{"RepetitionTime": 2}')
    old = f"sub-01_task-rest_bold_space-{MNI}"
    shutil.copy(image, study.path(f"sub-01_task-other_bold_space-{MNI}_variant-smoothAROMAnonaggr_preproc.nii.gz"))
    image.rename(study.path(f"{old}_preproc.nii.gz"))
    next(image.parent.glob("*brain_mask*")).rename(study.path(f"{old}_brainmask.nii.gz"))
    next(image.parent.glob("*confounds*")).rename(study.path("sub-01_task-rest_bold_confounds.tsv"))
    assert "Runs: 1 done." in study.run(*UNTOUCHED)
    assert study.holds(0)


def test_each_run_is_used_once_with_its_own_confounds_and_mask(study):
    runs = ["acq-a_run-1", "acq-a_run-001", "acq-a_run-10", "acq-b_dir-AP", "acq-b_dir-PA", "rec-x_part-mag"]
    for number, run in enumerate(runs):
        name, confounds = f"sub-01_ses-1_task-rest_{run}", simulated_confounds(moved=[10 + number])
        study.add(name, number, f"{MNI}_res-2", confounds=confounds, mask=number + 1 != LABELS)
        for other in (FSL, "T1w", f"{MNI}_res-1"):
            study.add(name, 9, other, confounds=confounds)
    phase = study.add("sub-01_ses-1_task-rest_rec-x_part-phase")
    shutil.copy(phase, study.path(f"sub-01_ses-1_task-rest_run-3_space-{FSL}_desc-smoothAROMAnonaggr_bold.nii.gz"))
    assert "Runs: 6 done." in study.run()
    for number, run in enumerate(runs):
        blank = study.series(f"{run}_space-{MNI}_atlas-Toy_res-2_").isna()
        assert np.flatnonzero(blank.all(axis=1)).tolist() == [10 + number]
        assert np.flatnonzero(blank.all(axis=0)).tolist() == [number]


@pytest.mark.parametrize("space", [MNI, "T1w"])
def test_one_run_under_two_paddings_counts_once(study, space):
    study.add("sub-01_task-rest_run-1")
    study.add("sub-01_task-rest_run-001", space=space)
    assert "Runs: 1 done." in study.run()


def test_of_a_multi_echo_run_the_combined_image_is_taken(study):
    study.add(seed=5)
    for echo in (1, 2):
        study.add(f"sub-01_task-rest_echo-{echo}", seed=echo, space=None)
        study.add(f"sub-01_task-rest_echo-{echo}", seed=echo)
    study.run(*UNTOUCHED)
    assert study.holds(5)


@pytest.mark.parametrize("space", ["T1w", None])
def test_native_images_name_the_space_to_rerun_with(study, space):
    study.add(space=space)
    assert f"Rerun fMRIPrep with --output-spaces {MNI}" in study.run(expect=1)


@pytest.mark.parametrize("space", [FSL, "MNIPediatricAsym_cohort-3"])
def test_the_image_in_the_atlas_s_template_is_picked(study, space):
    for seed, there in enumerate([MNI, FSL, "MNIPediatricAsym_cohort-2", "MNIPediatricAsym_cohort-3"]):
        study.add(seed=seed if there != space else 8, space=there)
    study.run(*UNTOUCHED, "--atlases", write_atlas(study.atlas.parent, f"tpl-{space}_atlas-Own"))
    assert study.holds(8, space)


@pytest.mark.parametrize("options", [(), ("--space", "MNIInfant:cohort-2"), ("--space", "MNIInfant+2")])
def test_nibabies_s_spelling_of_a_cohort_is_the_same_space(study, options):
    describe(study.root, "NiBabies")
    for cohort in (1, 2):
        study.add(seed=cohort, space=f"MNIInfant+{cohort}")
    study.atlas = write_atlas(study.atlas.parent, "tpl-MNIInfant_cohort-2_atlas-Own")
    study.run(*UNTOUCHED, *options)
    assert study.holds(2)
    text = participant_level(read_records(study.out, "01")[0].provenance, {"Own": None})
    assert "preprocessed by NiBabies" in text
    assert "fMRIPrep" not in text


@pytest.mark.parametrize(
    ("atlas", "space", "named"),
    [
        (f"tpl-{MNI}_atlas-Own", FSL, FSL),
        ("atlas-Own", "MNIPediatricAsym_cohort-2", "MNIPediatricAsym:cohort-2"),
        ("tpl-MNIPediatricAsym_cohort-1_atlas-Own", "MNIPediatricAsym_cohort-2", "MNIPediatricAsym:cohort-2"),
    ],
)
def test_another_template_is_refused_unless_it_is_named(study, atlas, space, named):
    study.add(space=space)
    study.atlas = write_atlas(study.atlas.parent, atlas)
    assert f"accept the mismatch with --space {named}." in study.run(expect=1)
    study.run(*UNTOUCHED, "--space", named)
    assert study.holds(0)


def test_a_raw_dataset_gives_its_fmriprep_folder_and_never_our_own_outputs(tmp_path):
    study = Study.at(tmp_path, "raw/derivatives/fmriprep-23")
    image = study.add()
    image.with_name(image.name.replace(".nii.gz", ".json")).unlink()
    study.root, study.out = describe(tmp_path / "raw", "heudiconv"), tmp_path / "raw/derivatives/fbnapp"
    (study.root / "task-rest_bold.json").write_text('{"RepetitionTime": 2}')
    for other in ("mriqc", "xcp_d"):
        describe(study.root / "derivatives" / other, other)
    assert "Runs: 1 done." in study.run(*UNTOUCHED)
    assert "Runs: 1 already done." in study.run(*UNTOUCHED)
    first, study.out = study.out, study.root / "derivatives/again"
    study.run(*UNTOUCHED)
    assert study.holds(0)
    assert "holds fbnapp's own outputs" in fbnapp(first, tmp_path / "x", "participant", expect=2).text

    describe(study.root / "derivatives/fmriprep-24")
    assert "it holds several datasets" in study.run(expect=1)


def test_raw_data_alone_is_sent_to_fmriprep(study):
    study.add().rename(study.path("sub-01_task-rest_bold.nii.gz"))
    describe(study.root, "heudiconv")
    assert "Run fMRIPrep first" in study.run(expect=1)


@pytest.fixture
def varied(study):
    data = painted(simulated_signals(frames=70))
    for run in ("ses-a_task-rest_run-01", "ses-a_task-rest_acq-mb_run-02", "ses-b_task-motor"):
        study.add(f"sub-01_{run}", data=data)
    return study


def filtered(study, content, *options, expect=0):
    path = study.root.parent / "filter.json"
    path.write_text(json.dumps(content))
    return study.run(*UNTOUCHED, "--bids-filter-file", path, *options, expect=expect)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ({"bold": {"datatype": "func", "suffix": "bold", "session": "b"}}, (), ["motor"]),
        ({"bold": {"run": 1}}, (), ["run-01"]),
        ({"bold": {"acquisition": None, "task": ["rest", "nback"]}}, (), ["run-01"]),
        ({"bold": {"acquisition": "*"}}, (), ["run-02"]),
        ({"bold": {"session": "a"}}, ("--session-label", "ses-b"), ["motor"]),
        ({"t1w": {"session": "a"}}, ("--task-id", "rest"), ["run-02", "run-01"]),
    ],
)
def test_the_filter_file_selects_as_in_fmriprep(varied, content, options, expected):
    filtered(varied, content, *options)
    found = stored_runs(varied.out)
    assert len(found) == len(expected)
    assert all(part in name for part, name in zip(expected, found, strict=True))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"bold": {"sesion": "a"}}, "Did you mean 'session'?"),
        ({"session": "a"}, 'it has no "bold" entry'),
        ({"bold": {"task": "nback"}}, "The runs have task motor and rest."),
    ],
)
def test_a_filter_that_cannot_be_meant_is_explained(varied, content, message):
    assert message in filtered(varied, content, expect=1)


def test_one_job_looks_into_no_other_participant_s_folder(study, monkeypatch):
    study.add()
    for number in range(2, 50):
        (study.root / f"sub-{number:02}/func").mkdir(parents=True)
    touched = []
    for name in ("listdir", "scandir", "stat"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, *a, real=real, **k: touched.append(str(path)) or real(path, *a, **k))
    study.run("--participant-label", "sub-01")
    prefix = f"{study.root}/sub-"
    assert {path.removeprefix(prefix)[:2] for path in touched if path.startswith(prefix)} == {"01"}


def test_an_unreadable_participant_does_not_stop_the_others(study, monkeypatch):
    private, listdir = study.add().parent, os.listdir
    study.add("sub-02_task-rest")

    def refusing(path):
        if path == private:
            raise PermissionError(13, "Permission denied", str(path))
        return listdir(path)

    monkeypatch.setattr(os, "listdir", refusing)
    assert f"cannot read {private} (Permission denied)" in study.run(expect=1)
    assert stored_runs(study.out) == [f"sub-02_task-rest_space-{MNI}_atlas-Toy"]


def test_the_input_is_not_written_and_neither_a_home_nor_a_network_is_needed(study, tmp_path):
    study.add()
    (home := tmp_path / "home").touch()  # not even the superuser can write below a file
    before = sorted(study.root.rglob("*")), contents(study.root)
    script = (
        "import os, sys; from fbnapp.cli.main import main\n"
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and os._exit(9))\n"
        "sys.exit(main())"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    command = [sys.executable, "-c", script, *study.arguments("--no-reports", "--nprocs", "1")]
    subprocess.run(command, env=environment | {"HOME": str(home)}, check=True, capture_output=True)
    assert len(stored_runs(study.out)) == 1
    assert (sorted(study.root.rglob("*")), contents(study.root)) == before
