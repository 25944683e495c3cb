"""What is made of an image and its confounds."""

import json

import nibabel as nib
import numpy as np
import pytest

from fbnapp.inputs.images import Volumes
from tests.fmriprep import (
    AFFINE,
    FRAMES,
    LABELS,
    MNI,
    NAMES,
    UNTOUCHED,
    contents,
    detrended,
    painted,
    save_image,
    save_tsv,
    simulated_confounds,
    simulated_signals,
    stored,
    stored_runs,
    stored_sidecar,
    write_atlas,
)
from tests.support import fbnapp, read_tsv

SIDECAR = f"sub-01_task-rest_space-{MNI}_desc-preproc_bold.json"


def test_each_region_gets_its_own_signal_and_name(study):
    study.add()
    study.run(*UNTOUCHED)
    assert list(study.series()) == NAMES
    assert study.holds(0)


def test_the_unknown_first_row_of_derivatives_and_displacement_is_kept(study):
    study.add()
    study.run()
    assert study.series().shape == (FRAMES, 6)
    assert study.series().notna().all(axis=None)


def test_the_values_of_censored_frames_change_no_result(study):
    results = []
    for value in (0, 1e6, np.nan):
        data = painted(simulated_signals())
        data[..., [20, 129]] = value
        study.add(data=data, confounds=simulated_confounds(moved=[20, 129]))
        study.run("--overwrite")
        results.append({name: content for name, content in contents(study.out).items() if name.endswith(".tsv")})
    assert results[0] == results[1] == results[2]
    assert np.flatnonzero(study.series().isna().any(axis=1)).tolist() == [20, 129]


def test_censored_ends_stay_blank_and_dummy_frames_go(study):
    confounds = simulated_confounds(moved=[2, 3, 198, 199])
    confounds[["non_steady_state_outlier00", "non_steady_state_outlier01"]] = np.eye(FRAMES, 2)
    study.add(confounds=confounds)
    study.run()
    assert len(study.series()) == FRAMES - 2
    assert np.flatnonzero(study.series().isna().any(axis=1)).tolist() == [0, 1, 196, 197]
    study.run("--overwrite", "--dummy-scans", "5", "--fd-thresh", "0")
    assert len(study.series().dropna()) == FRAMES - 5


def test_a_run_that_is_all_censored_is_excluded_and_the_good_one_kept(study):
    study.add("sub-01_task-rest_run-1", confounds=simulated_confounds(moved=range(FRAMES)))
    study.add("sub-01_task-rest_run-2", seed=2)
    assert "it keeps 0 of 200 frames (0 s), under --min-time 120" in study.run(*UNTOUCHED)
    assert study.holds(2)
    pearson = stored(study.out, "pearsoncorrelation", "_relmat.tsv").set_index("Node")
    assert pearson.loc["A", "B"] == pytest.approx(np.corrcoef(study.series().T)[0, 1], abs=1e-5)


def test_a_short_run_is_excluded_with_a_strategy_that_fits(study):
    study.add(data=painted(simulated_signals(frames=80)))
    text = study.run(expect=1)
    assert "under 15; --denoise-strategy 27P --disable-bandpass-filter would fit" in text
    study.run("--disable-bandpass-filter")
    assert stored_sidecar(study.out)["DegreesOfFreedom"] == 80 - 27


def test_the_tr_is_inherited_and_the_header_is_not_asked(study):
    assert nib.load(study.add()).header.get_zooms()[3] == 1
    study.path(SIDECAR).unlink()
    assert "no JSON sidecar gives its RepetitionTime" in study.run(expect=1)
    (study.root / "task-rest_bold.json").write_text('{"RepetitionTime": 2.2}')
    (study.root / "task-other_bold.json").write_text('{"RepetitionTime": 3}')
    study.run()
    assert stored_sidecar(study.out)["RepetitionTime"] == 2.2
    study.path(SIDECAR).write_text('{"RepetitionTime": 1.8}')
    study.run()
    assert stored_sidecar(study.out)["RepetitionTime"] == 1.8


@pytest.mark.parametrize(
    ("stated", "options", "message"),
    [(2000, (), "the TR 2000 is not a time in seconds"), (2, ("--tr", "3"), "TR of 2 s, but --tr gives 3 s")],
)
def test_a_doubtful_tr_is_refused(study, stated, options, message):
    study.add()
    study.path(SIDECAR).write_text(json.dumps({"RepetitionTime": stated}))
    assert message in study.run(*options, expect=1)


def flipped(study, data):
    study.add(data=data[::-1], affine=AFFINE @ nib.affines.from_matvec(np.diag([-1, 1, 1]), [len(data) - 1, 0, 0]))


def transposed(study, data):
    study.add(data=data.transpose(2, 0, 1, 3), affine=AFFINE[:, [2, 0, 1, 3]])


def slightly_shifted(study, data):
    study.add(data=data[1:], affine=AFFINE @ nib.affines.from_matvec(np.eye(3), [1.02, -0.03, 0.01]))


def scaled_integers(study, data):
    path = study.add()
    nib.save(nib.Nifti1Image(data, AFFINE, dtype=np.int16), path)
    assert nib.load(path).dataobj.slope != 1


def uncompressed_big_endian(study, data):
    path = study.add()
    path.unlink()
    nib.save(nib.Nifti1Image(data, AFFINE, nib.Nifti1Header(endianness=">")), path.with_suffix(""))


@pytest.mark.parametrize("save", [flipped, transposed, slightly_shifted, scaled_integers, uncompressed_big_endian])
def test_the_way_an_image_is_stored_changes_nothing(study, save):
    save(study, painted(simulated_signals()))
    study.run(*UNTOUCHED)
    np.testing.assert_allclose(study.series(), detrended(simulated_signals()), atol=1e-3)


@pytest.mark.parametrize("lost_by", ["field of view", "mask", "zeros", "nan"])
def test_uncovered_regions_keep_their_columns_and_coverage_says_so(study, lost_by):
    data, mask = painted(simulated_signals()), np.ones(LABELS.shape)
    if lost_by == "field of view":
        data, mask = data[:4], mask[:4]
    elif lost_by == "mask":
        mask[4:] = 0
    else:
        data[4:] = 0 if lost_by == "zeros" else np.nan
    study.add(data=data, mask=mask)
    study.run(*UNTOUCHED)
    assert list(study.series()) == NAMES
    np.testing.assert_allclose(study.series().iloc[:, :4], detrended(simulated_signals())[:, :4], atol=1e-4)
    assert study.series()[["E", "F"]].isna().all(axis=None)
    assert stored(study.out, "coverage", "_bold.tsv")["coverage"].tolist() == [1, 1, 0.5, 0.5, 0, 0]


def test_min_coverage_decides_what_is_missing(study):
    mask = np.ones(LABELS.shape)
    mask[1, 1, 1] = 0
    study.add(mask=mask)
    study.run("--min-coverage", "0.9")
    assert stored_sidecar(study.out)["MissingRegions"] == ["A"]


def cut_off(image):
    image.write_bytes(image.read_bytes()[:-2000])


def shorter_confounds(image):
    save_tsv(next(image.parent.glob("*confounds*")), simulated_confounds(frames=FRAMES - 1))


def without_orientation(path):
    nib.save(nib.Nifti1Image(np.asanyarray(nib.load(path).dataobj), None), path)


def not_fetched(image):
    image.unlink()
    image.symlink_to("../../.git/annex/objects/content")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut_off, "the file is damaged or cut off"),
        (shorter_confounds, "it has 200 frames, but sub-01_task-rest_desc-confounds_timeseries.tsv has 199 rows"),
        (without_orientation, "its header states no orientation"),
        (not_fetched, "Fetch it with `datalad get`"),
        (lambda image: image.write_text("/annex/objects/MD5E-s1--0.nii.gz\n"), "`datalad get`"),
        (lambda image: image.write_bytes(b""), "the file is damaged or cut off"),
        (lambda image: save_image(image, LABELS), "expected a series of volumes"),
        (lambda image: next(image.parent.glob("*confounds*")).unlink(), "its confounds file"),
        (lambda image: next(image.parent.glob("*mask*")).unlink(), "its brain mask"),
    ],
)
def test_a_bad_run_fails_by_name_and_the_others_finish(study, damage, message):
    bad = study.add()
    study.add("sub-02_task-rest")
    damage(bad)
    text = study.run(expect=1)
    assert "Runs: 1 failed, 1 done." in text
    assert any(bad.name in line and message in line for line in text.splitlines())
    assert stored_runs(study.out) == [f"sub-02_task-rest_space-{MNI}_atlas-Toy"]


def test_an_unforeseen_fault_in_one_run_does_not_cost_the_scan_its_others(study):
    confounds = simulated_confounds(moved=[5])
    confounds.loc[confounds.index != 5, "csf"] = np.nan
    bad = study.add("sub-01_task-rest_run-1", confounds=confounds)
    study.add("sub-01_task-rest_run-2")
    assert bad.name in study.run(expect=1)
    assert stored_runs(study.out) == [f"sub-01_task-rest_run-2_space-{MNI}_atlas-Toy"]


def test_several_atlases_share_one_pass(study, monkeypatch):
    passes, frames = [], Volumes.frames
    monkeypatch.setattr(Volumes, "frames", lambda self: passes.append(self.path) or frames(self))
    image = study.add()
    pairs = write_atlas(study.atlas.parent, "atlas-Pairs", (LABELS + 1) // 2, ["AB", "CD", "EF"])
    study.run(*UNTOUCHED, "--atlases", study.atlas, pairs)
    assert passes == [image]
    assert study.holds(0, "atlas-Toy")
    expected = detrended(simulated_signals()).reshape(FRAMES, 3, 2).mean(axis=2)
    np.testing.assert_allclose(study.series("atlas-Pairs"), expected, atol=1e-4)


def test_a_mask_with_no_orientation_is_refused(study):
    without_orientation(next(study.add().parent.glob("*mask*")))
    assert "brain_mask.nii.gz: its header states no orientation" in study.run(expect=1)


@pytest.mark.parametrize(
    ("affine", "message"),
    [
        (nib.affines.from_matvec(4 * np.eye(3), [90, 0, 0]), "only 0 of 6 regions have a signal"),
        (np.diag([4000, 4000, 4000, 1]), "Is its affine in mm?"),
    ],
)
def test_a_bad_atlas_does_not_cost_the_run_its_others(study, tmp_path, affine, message):
    study.add()
    bad = save_image(tmp_path / "Bad.nii", LABELS, affine)
    assert message in study.run(*UNTOUCHED, "--atlases", bad, study.atlas, expect=None)
    assert stored_runs(study.out) == [f"sub-01_task-rest_space-{MNI}_atlas-Toy"]
    assert study.holds(0)


def test_the_default_atlas_is_aal_116(study):
    affine = nib.affines.from_matvec(8 * np.eye(3), [-80, -112, -72])
    study.add(data=np.random.default_rng(0).normal(size=(21, 25, 21, 70)).astype(np.float32), affine=affine)
    fbnapp(study.root, study.out, "participant", *UNTOUCHED, "--views", "pearson", "high-order")
    names = list(study.series("atlas-AAL116"))
    assert (len(names), names[0], names[-1]) == (116, "Precentral_L", "Vermis_10")
    regions = read_tsv(study.out / "atlas-AAL116_dseg.tsv").set_index("name")
    assert regions.loc["Precentral_L", "x"] < -30 < 30 < regions.loc["Precentral_R", "x"]


def cortex(vertices, mesh=20):
    return nib.cifti2.BrainModelAxis.from_surface(vertices, mesh, "CortexLeft")


def write_dlabel(path, mesh=20):
    """Regions of three vertices. Like most such atlases it lists the medial wall, which the data leaves out."""
    table = {index: (name, (0, 0, 0, 1)) for index, name in enumerate(["???", *NAMES])}
    axes = nib.cifti2.LabelAxis(["parcels"], [table]), cortex(np.arange(20), mesh)
    nib.save(nib.Cifti2Image(np.float32([[0, 0, *np.repeat(range(1, 7), 3)]]), axes), path)
    return path


def add_dtseries(study, density="91k", mesh=20):
    axes = nib.cifti2.SeriesAxis(0, 2, FRAMES), cortex(np.arange(2, 20), mesh)
    stem = f"sub-01_task-rest_space-fsLR_den-{density}_bold"
    data = np.repeat(simulated_signals(seed=7), 3, axis=1).astype(np.float32)
    nib.save(nib.Cifti2Image(data, axes), study.path(f"{stem}.dtseries.nii"))
    study.path(f"{stem}.json").write_text('{"RepetitionTime": 2}')


def test_each_kind_of_atlas_takes_its_kind_of_image(study, tmp_path):
    study.add()
    dlabel = write_dlabel(tmp_path / "Surface.dlabel.nii")
    assert "Rerun fMRIPrep with --cifti-output 91k" in study.run("--atlases", dlabel, expect=1)
    add_dtseries(study)
    add_dtseries(study, "170k", mesh=40)
    study.run(*UNTOUCHED, "--atlases", dlabel, study.atlas)
    assert list(study.series("atlas-Surface_den-91k")) == NAMES
    assert study.holds(7, "atlas-Surface")
    assert study.holds(0, "atlas-Toy")


def test_a_dlabel_atlas_on_another_mesh_is_refused(study, tmp_path):
    study.add()
    add_dtseries(study)
    text = study.run("--atlases", write_dlabel(tmp_path / "Surface.dlabel.nii", mesh=30), expect=1)
    assert "mesh or voxel grid is not that of the atlas Surface.dlabel.nii" in text
