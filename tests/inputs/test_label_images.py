import hashlib

import nibabel as nib
import numpy as np
import pytest

from fbnapp.analysis.provenance import METHOD_VERSION
from fbnapp.errors import InputError, UsageError
from fbnapp.inputs.atlases import load_atlases
from fbnapp.inputs.images import Volumes, read_labels
from fbnapp.inputs.resampling import linear_map
from tests.fmriprep import AFFINE, FSL, LABELS, MNI, save_image
from tests.support import fbnapp, names_of, read_tsv, simulated_study


def save_scaled(path, values, dtype):
    nib.save(nib.Nifti1Image(values.astype(float), AFFINE, dtype=dtype), path)
    assert nib.load(path).dataobj.slope != 1
    return path


@pytest.mark.parametrize(("dtype", "largest"), [(np.int16, 9170), (np.int16, 50000), (np.uint8, 200)])
def test_labels_are_recovered_from_a_scale_factor(tmp_path, dtype, largest):
    codes = np.array([0, 1, 2, 31, 32, 117, largest])
    labels, _ = read_labels(save_scaled(tmp_path / "scaled.nii", codes[LABELS], dtype))
    np.testing.assert_array_equal(labels, codes[LABELS])


@pytest.mark.parametrize("largest", [1, 100, 250])
def test_a_scale_factor_does_not_turn_a_map_into_labels(tmp_path, largest):
    shares = np.linspace(0, largest, LABELS.size).reshape(LABELS.shape)
    with pytest.raises(InputError, match="If this is one probabilistic map"):
        read_labels(save_scaled(tmp_path / "map.nii", shares, np.uint8))


def test_labels_that_a_scale_factor_destroyed_are_refused(tmp_path):
    codes = np.array([0, 2001, 2002, 2101, 2102, 4001, 9170], np.int32)
    with pytest.raises(InputError, match="Save the original labels as 32-bit integers"):
        names_of(save_scaled(tmp_path / "coarse.nii", codes[LABELS], np.uint8))
    assert names_of(save_image(tmp_path / "coarse.nii", codes[LABELS])) == list(map(str, codes[1:]))


@pytest.mark.parametrize(("kind", "name"), [(nib.Nifti1Image, "Mine.nii"), (nib.AnalyzeImage, "Mine.img")])
def test_an_atlas_with_no_orientation_is_refused(tmp_path, kind, name):
    nib.save(kind(LABELS, None), tmp_path / name)
    with pytest.raises(InputError, match=rf"{name}: .* no orientation.* as NIfTI with the affine"):
        names_of(tmp_path / name)
    mended = save_image(tmp_path / "Mended.nii", np.asanyarray(nib.load(tmp_path / name).dataobj), AFFINE)
    assert load_atlases(str(mended))[0].regions[0].x == -10


def sided_atlas(folder, names, spacing):
    """One voxel for each name, in a row from left to right that is centred on the midline."""
    affine = nib.affines.from_matvec(spacing * np.eye(3), [-spacing * (len(names) - 1) / 2, 0, 0])
    (folder / "Row.txt").write_text("\n".join(names))
    return save_image(folder / "Row.nii", np.arange(1, len(names) + 1, dtype=np.int16).reshape(-1, 1, 1), affine)


@pytest.mark.parametrize(
    ("left", "right"), [("{}_L", "{}_R"), ("LH_{}_1", "RH_{}_1"), ("Left {}", "Right {}"), ("Left{}", "Right{}")]
)
def test_a_mirrored_atlas_is_refused(tmp_path, left, right):
    names = [left.format("Putamen"), "Brainstem", right.format("Putamen")]
    assert names_of(sided_atlas(tmp_path, names, 25)) == names
    with pytest.raises(InputError, match=rf"wrong side of the brain: {names[2]} \(x = -25 mm\)"):
        names_of(sided_atlas(tmp_path, names[::-1], 25))


def test_one_name_on_the_wrong_side_is_refused_unless_it_is_at_the_midline(tmp_path):
    names = [f"{side}H_Vis_{number}" for side in "LR" for number in range(8)]
    shifted = ["Brainstem", *names[:-1]]
    with pytest.raises(InputError, match=r"brain: LH_Vis_7 \(x = 8 mm\)\. "):
        names_of(sided_atlas(tmp_path, shifted, 16))
    assert names_of(sided_atlas(tmp_path, shifted, 8)) == shifted


def outdated_schaefer(folder, names):
    return load_atlases(str(sided_atlas(folder, names, 0.01)))[0]


def test_outdated_schaefer_names_keep_their_side_and_network(tmp_path):
    names = [f"7Networks_{end}" for end in ("LH_Vis_1", "LH_Default_Temp_1", "LH_Default_PCC_1", "RH_Default_Par_1")]
    regions = outdated_schaefer(tmp_path, [*names, "Brainstem"]).regions
    shortened = [f"7Networks_{end}" for end in ("LH_Vis_1", "LH_Default_1", "LH_Default_2", "RH_Default_1")]
    assert [region.name for region in regions] == [*shortened, "Brainstem"]
    assert [region.network for region in regions] == ["Vis", "Default", "Default", "Default", None]
    corrected = [name.replace("PCC", "pCunPCC") for name in names]
    assert names_of(sided_atlas(tmp_path, corrected, 0.01)) == corrected


@pytest.mark.parametrize(("size", "name", "network"), [(400, "LH_DefaultA_7", "DefaultA"), (500, "LH_7", None)])
def test_outdated_networks_are_dropped_where_some_were_wrong(tmp_path, size, name, network):
    region = outdated_schaefer(tmp_path, [f"17Networks_LH_DefaultA_PCC_{n + 1}" for n in range(size)]).regions[6]
    assert (region.name, region.network) == (f"17Networks_{name}", network)


def test_the_fingerprint_is_of_the_names_as_listed(tmp_path):
    """Earlier results of the same files are then out of date, and not those of another atlas."""
    names = [f"7Networks_LH_Default_PCC_{number}" for number in (1, 2, 3)]
    atlas = outdated_schaefer(tmp_path, names)
    listed = atlas.image_for(None).read_bytes() + repr(list(enumerate(names, 1))).encode()
    assert atlas.fingerprint == hashlib.sha256(listed).hexdigest()[:16]


def test_a_model_with_outdated_schaefer_names_gives_the_same_scores(tmp_path):
    outdated = [f"7Networks_LH_Default_{part}_{number}" for part in ("Temp", "PCC") for number in range(1, 7)]
    shortened = [f"7Networks_LH_Default_{number}" for number in range(1, 13)]
    for study, names, seed in (("trained", outdated, 0), ("outdated", outdated, 1), ("shortened", shortened, 1)):
        simulated_study(tmp_path / study, count=12, seed=seed, regions=names)
        fbnapp(tmp_path / study, tmp_path / f"{study}_out", "participant")
    for record in (tmp_path / "trained_out").glob("sub-*/**/*.json"):  # as the first release left them
        record.write_text(record.read_text().replace(f'"method_version": {METHOD_VERSION}', '"method_version": 1'))
    quick = ("--models", "multiview", "--cv-folds", 2, "--cv-repeats", 1, "--n-permutations", 0)
    fbnapp(tmp_path / "trained", tmp_path / "trained_out", "group", *quick)
    model = tmp_path / "trained_out/group/main/models/multiview"
    predictions = []
    for study in ("outdated", "shortened"):
        fbnapp(tmp_path / study, tmp_path / f"{study}_out", "group", "--apply-model", model)
        predictions.append(read_tsv(tmp_path / f"{study}_out/group/main/predictions.tsv"))
    assert len(predictions[0]) == 12
    assert predictions[0].equals(predictions[1])


def test_templateflow_s_schaefer_names_agree_with_the_corrected_ones(real_data):
    (atlas,) = load_atlases(str(next((real_data / "atlases").glob("tpl-*.nii.gz"))))
    corrected = read_tsv(next((real_data / "atlases").glob("atlas-*_dseg.tsv")))["label_7network"]
    assert [r.name.split("_")[:-1] for r in atlas.regions] == [name.split("_")[:3] for name in corrected]


def test_what_is_no_atlas_is_refused(tmp_path):
    with pytest.raises(InputError, match="If this is one probabilistic map"):
        names_of(save_image(tmp_path / "maps.nii.gz", LABELS / 7))
    with pytest.raises(InputError, match="at least three regions"):
        names_of(save_image(tmp_path / "mask.nii.gz", np.sign(LABELS)))
    with pytest.raises(UsageError, match="Did you mean 'Schaefer200'"):
        names_of("Shaefer200")


@pytest.mark.parametrize(
    ("pattern", "count", "first", "last", "space"),
    [
        ("tpl-*.nii.gz", 200, "7Networks_LH_Vis_1", "7Networks_RH_Default_19", MNI),
        ("*Tian*.nii.gz", 116, "HIP-rh", "7Networks_RH_Default_pCunPCC_2", MNI),
        ("*FSLMNI152*.nii.gz", 400, "7Networks_LH_Vis_1", "7Networks_RH_Default_pCunPCC_9", FSL),
        ("CC200.nii.gz", 200, "1", "200", MNI),
    ],
)
def test_real_atlases_are_named_and_lie_in_a_real_brain_mask(real_data, tmp_path, pattern, count, first, last, space):
    (atlas,) = load_atlases(str(next((real_data / "atlases").glob(pattern))))
    assert (len(atlas.regions), atlas.regions[0].name, atlas.regions[-1].name) == (count, first, last)
    assert atlas.spaces == [space]
    assert all(region.x < 0 for region in atlas.regions if "_LH_" in region.name or region.name.endswith("-lh"))

    mask = next((real_data / "fmriprep/masks").glob("sub-*"))
    grid = nib.load(mask)
    image = Volumes(save_image(tmp_path / "bold.nii", np.zeros((*grid.shape, 2), np.uint8), grid.affine))
    on_grid = linear_map(atlas, space, image)
    assert np.median(on_grid.weights @ image.brain(mask) / on_grid.sizes) > 0.9
