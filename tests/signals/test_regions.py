import nibabel as nib
import numpy as np
import pytest
from nilearn.maskers import NiftiLabelsMasker

from fbnapp.inputs.atlases import load_atlases
from fbnapp.inputs.images import Volumes
from fbnapp.inputs.resampling import linear_map
from fbnapp.signals import average_regions, pool
from fbnapp.signals.regions import Parcellation
from tests.fmriprep import AFFINE, save_image


@pytest.mark.filterwarnings("ignore")
def test_averages_are_those_of_nilearn_s_masker(tmp_path):
    rng, indices = np.random.default_rng(0), (3, 10, 11, 500)
    finer = nib.affines.from_matvec(1.5 * np.eye(3), [-20.2, -15.1, -12.3])
    atlas = save_image(tmp_path / "atlas.nii.gz", rng.choice([0, *indices], (28, 24, 20)).astype(np.int16), finer)
    bold = save_image(tmp_path / "bold.nii.gz", rng.normal(100, 5, (8, 6, 5, 12)).astype(np.float32), AFFINE)
    mask = save_image(tmp_path / "mask.nii.gz", (rng.random((8, 6, 5)) < 0.8).astype(np.uint8), AFFINE)

    image = Volumes(bold)
    on_grid = linear_map(*load_atlases(str(atlas)), None, image)
    (ours,) = average_regions(image.frames, [on_grid], image.brain(mask), np.ones(12, bool), 0)
    theirs = NiftiLabelsMasker(atlas, mask_img=mask, resampling_target="data").fit_transform(bold)
    np.testing.assert_allclose(ours.series, theirs, rtol=1e-6)


def test_constant_and_spoiled_voxels_are_left_out_of_every_frame():
    voxels = np.random.default_rng(0).normal(size=(10, 6))
    voxels[:, 1], voxels[7, 2], voxels[:, 5] = 50, np.inf, np.nan
    voxels[3, 1], voxels[3, 4] = 60, np.nan  # a censored frame neither saves nor spoils a voxel
    kept = np.arange(10) != 3
    parcellation = Parcellation(np.array([1, 1, 1, 2, 2, 3]), np.array([3, 2, 1]))
    ((series, coverage),) = average_regions(lambda: voxels, [parcellation], np.ones(6, bool), kept, 0.3)
    expected = np.column_stack([voxels[:, 0], voxels[:, 3:5].mean(axis=1), np.full(10, np.nan)])
    np.testing.assert_allclose(series[kept], expected[kept])
    np.testing.assert_allclose(coverage, [1 / 3, 1, 0])


def test_runs_are_pooled_whatever_their_units():
    first, second = np.random.default_rng(0).normal(size=(2, 30, 4))
    first[5], second[:, 2] = np.nan, 0
    pooled, present = pool([first, 1000 + 50 * second])
    assert pooled.shape == (59, 3)
    assert present.tolist() == [True, True, False, True]
    np.testing.assert_allclose(pooled, pool([first, second])[0])
