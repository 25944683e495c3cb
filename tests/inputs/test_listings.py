"""Trees of empty files, built from listings of real outputs, give the expected runs."""

import pytest

from fbnapp.config import Settings
from fbnapp.workflows.participant.planning import Planner
from tests.fmriprep import MNI, describe
from tests.support import fbnapp


def build(listing, root, pipeline):
    names = listing.read_text().split()
    for path in (root / name for name in names if "." in name.rpartition("/")[2]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return describe(root, pipeline)


def planned_runs(root):
    planner = Planner(Settings.of(root, root.parent / "out", "participant"))
    return [run for subject in planner.subjects() for job in planner.jobs(subject) for run in job.runs]


BALLOON = [f"sub-{s}_task-balloonanalogrisktask_run-{r}" for s in (10, 11, 13, 16) for r in (1, 2, 3)]
MACHINE = [f"sub-100185_task-machinegame_run-0{run}" for run in (1, 2)]
GAMBLES = ["sub-01_task-mixedgamblestask_run-02"]
TREES = {
    "ds000001-fmriprep": (BALLOON, "_res-2"),
    "ds002748-fmriprep": ([f"sub-{s}_task-rest" for s in ("01", "02", "03", "52", "53", "54")], "_res-2"),
    "ds005_outputs": ([], ""),
    "ds005_fasttrack_outputs": ([], ""),
    "ds005_partial_outputs": (GAMBLES, ""),
    "ds005_partial_fasttrack_outputs": (GAMBLES, ""),
    "ds054_outputs": (MACHINE, "_res-2"),
    "ds054_fasttrack_outputs": (MACHINE, "_res-2"),
    "ds210_outputs": (["sub-02_task-cuedSGT_run-01"], ""),
    "ds210_fasttrack_outputs": (["sub-02_task-cuedSGT_run-01"], ""),
}


def test_every_listing_has_its_expectation(real_data):
    assert {path.stem for path in (real_data / "fmriprep/trees").iterdir()} == TREES.keys()


@pytest.mark.parametrize("described", [True, False])
@pytest.mark.parametrize("name", [name for name, (runs, _) in TREES.items() if runs])
def test_fmriprep_trees(real_data, tmp_path, name, described):
    root = build(real_data / f"fmriprep/trees/{name}.txt", tmp_path / "data", "fMRIPrep")
    if not described:
        (root / "dataset_description.json").unlink()
    stems, resolution = TREES[name]
    found = [
        [
            run.problem,
            *(
                path.name
                for path in (run.source, run.companions["mask"], run.companions["confounds"], run.sidecars[-1])
            ),
        ]
        for run in planned_runs(root)
    ]
    endings = ("preproc_bold.nii.gz", "brain_mask.nii.gz", None, "preproc_bold.json")
    assert found == [
        [
            None,
            *(
                f"{stem}_space-{MNI}{resolution}_desc-{e}" if e else f"{stem}_desc-confounds_timeseries.tsv"
                for e in endings
            ),
        ]
        for stem in stems
    ]


@pytest.mark.parametrize("name", [name for name, (runs, _) in TREES.items() if not runs])
def test_fmriprep_trees_without_volumes_say_how_to_rerun(real_data, tmp_path, name):
    root = build(real_data / f"fmriprep/trees/{name}.txt", tmp_path / "data", "fMRIPrep")
    assert f"--output-spaces {MNI}" in fbnapp(root, tmp_path / "out", "participant", expect=1).text


def test_xcpd_s_cifti_tree_gives_each_run_once_for_each_atlas(real_data, tmp_path):
    runs = planned_runs(build(real_data / "peers/xcpd_ds001419_cifti_outputs.txt", tmp_path / "data", "xcp_d"))
    assert sorted(
        (run.atlas, run.entities.get("run"), run.companions["outliers"].name, run.problem) for run in runs
    ) == [
        (f"4S{size}56Parcels", run, f"sub-01_task-imagery_run-{run}_outliers.tsv", None)
        for size in (1, 2, 3, 4)
        for run in ("01", "02")
    ]


def test_xcpd_s_tree_without_time_series_says_how_to_rerun(real_data, tmp_path):
    root = build(real_data / "peers/xcpd_ds001419_nifti_outputs.txt", tmp_path / "data", "xcp_d")
    assert "Rerun XCP-D with --atlases" in fbnapp(root, tmp_path / "out", "participant", expect=1).text
