"""Probabilistic maps and spheres give nilearn's signals, and what is no such atlas is named for what it is."""

import json

import nibabel as nib
import numpy as np
import pytest
from nilearn.maskers import NiftiMapsMasker, NiftiSpheresMasker

from fbnapp.errors import InputError
from fbnapp.inputs.atlases import load_atlases
from fbnapp.inputs.images import Volumes
from fbnapp.inputs.resampling import linear_map
from fbnapp.signals import average_regions
from tests.fmriprep import LABELS, NAMES, UNTOUCHED, Study, painted, save_image, save_tsv, simulated_signals, stored
from tests.support import read_tsv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
SHAPE, GRID = (20, 18, 16), nib.affines.from_matvec(3 * np.eye(3), [-28, -25, -22])
CENTRES = np.array([(-12, -8, 0), (-7, -5, 3), (10.5, 7, -4), (14, -11, 9), (0, 12, 8), (23, 0, 0), (-5, -22, -19)])
GRIDS = {
    "same": (SHAPE, GRID),
    "larger": ((30, 30, 30), GRID @ nib.affines.from_matvec(np.eye(3), [-4, -5, -6])),
    "finer and mirrored": ((40, 36, 34), nib.affines.from_matvec(np.diag([-2.0, 2, 2]), [39.3, -35.1, -33])),
    "coarser and turned": ((22, 22, 20), nib.affines.from_matvec(4 * nib.eulerangles.euler2mat(0.2), [-33, -50, -38])),
}
ONE_HOT = (LABELS[..., None] == np.arange(1, 7)).astype(np.float32)


def blobs(shape, affine):
    """Maps that overlap, with negative rims. The last two reach out of the mask and the field of view."""
    points = nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))
    squares = ((points[..., None, :] - CENTRES) ** 2).sum(axis=-1) / 50
    return (np.exp(-squares) - 0.1 * np.exp(-squares / 2)).astype(np.float32)


@pytest.fixture
def run(tmp_path):
    rng = np.random.default_rng(0)
    data = 100 + blobs(SHAPE, GRID) @ rng.normal(size=(len(CENTRES), 40)) + rng.normal(size=(*SHAPE, 40))
    mask = np.ones(SHAPE, np.uint8)
    mask[17:] = 0
    return save_image(tmp_path / "bold.nii.gz", data.astype("f4"), GRID), save_image(tmp_path / "m.nii", mask, GRID)


def extracted(spec, bold, mask, radius=None, min_coverage=0):
    image = Volumes(bold)
    on_grid = linear_map(*load_atlases(str(spec), radius), None, image)
    return average_regions(image.frames, [on_grid], image.brain(mask), np.ones(image.length, bool), min_coverage)[0]


def agreement(ours, theirs):
    return min(np.corrcoef(one, other)[0, 1] for one, other in zip(ours.T, theirs.T, strict=True))


@pytest.mark.parametrize("grid", GRIDS)
def test_maps_give_nilearns_signals(tmp_path, run, grid):
    maps = save_image(tmp_path / "maps.nii.gz", blobs(*GRIDS[grid]), GRIDS[grid][1])
    theirs = NiftiMapsMasker(maps, mask_img=run[1]).fit_transform(run[0])
    assert agreement(extracted(maps, *run).series, theirs) > 0.99999
    centres = [(region.x, region.y, region.z) for region in load_atlases(str(maps))[0].regions]
    np.testing.assert_allclose(centres[:6], CENTRES[:6], atol=1.1)


def test_a_map_that_is_mostly_outside_is_missing_and_changes_no_other(tmp_path, run):
    whole = blobs(*GRIDS["larger"])
    maps = save_image(tmp_path / "maps.nii.gz", whole, GRIDS["larger"][1])
    series, coverage = extracted(maps, *run, min_coverage=0.5)
    expected = np.abs(whole[4:21, 5:23, 6:22]).sum(axis=(0, 1, 2)) / np.abs(whole).sum(axis=(0, 1, 2))
    np.testing.assert_allclose(coverage, expected, atol=1e-3)
    assert np.flatnonzero(np.isnan(series).any(axis=0)).tolist() == [5]
    np.testing.assert_allclose(series[:, :5], extracted(maps, *run).series[:, :5])


def test_dead_voxels_are_left_out_of_the_fit(tmp_path, run):
    data, mask = nib.load(run[0]).get_fdata(), nib.load(run[1]).get_fdata()
    data[5, :9], data[6, 6, :, 3], mask[5, :9], mask[6, 6] = 7, np.nan, 0, 0
    maps = save_image(tmp_path / "maps.nii", blobs(SHAPE, GRID), GRID)
    ours = extracted(maps, save_image(tmp_path / "dead.nii", data, GRID), run[1]).series
    np.testing.assert_allclose(ours, np.linalg.lstsq(blobs(SHAPE, GRID)[mask > 0], data[mask > 0])[0].T, atol=0.1)


@pytest.mark.parametrize("radius", [None, 1, 6, 9.5])
def test_spheres_give_nilearns_signals(tmp_path, run, radius):
    centres = CENTRES[:5] if radius == 1 else CENTRES
    table = save_tsv(tmp_path / "seeds.tsv", dict(zip("xyz", centres.T, strict=True)))
    masker = NiftiSpheresMasker(centres, radius or 5, mask_img=run[1], allow_overlap=True)
    np.testing.assert_allclose(extracted(table, *run, radius).series, masker.fit_transform(run[0]), rtol=1e-5)


def test_labels_maps_and_spheres_in_one_command(tmp_path):
    study, folder = Study.at(tmp_path), tmp_path / "atlas"
    study.add()
    called_maps = save_image(folder / "atlas-Labels_probseg.nii.gz", LABELS[..., None].astype(np.float32))
    called_labels = save_image(folder / "atlas-Maps_dseg.nii.gz", np.concatenate([ONE_HOT, 0 * ONE_HOT[..., :1]], 3))
    save_tsv(folder / "atlas-Maps_dseg.tsv", {"index": range(7), "name": [*NAMES, "G"]})
    centres = [(x, y, -2) for x in (-10, -2, 6) for y in (-6, 2)] + [(200, 0, 0)]
    seeds = save_tsv(folder / "Seeds.tsv", [dict(zip("xyz", centre, strict=True)) for centre in centres])
    options = *UNTOUCHED, "--atlases", called_maps, called_labels, seeds
    assert "outside the brain, and will be missing: 7" in study.run(*options, "--sphere-radius", 4)

    assert study.holds(0, "atlas-Labels")
    for name in ("Maps", "Seeds"):
        np.testing.assert_allclose(study.series(name).iloc[:, :6], study.series("atlas-Labels"), atol=1e-5)
        assert study.series(name).iloc[:, 6].isna().all()
        assert stored(study.out, name, "coverage_bold.tsv")["coverage"].tolist() == [1] * 6 + [0]
        np.testing.assert_equal(read_tsv(study.out / f"atlas-{name}_dseg.tsv")[[*"xyz"]][:6].to_numpy(), centres[:6])
    assert list(study.series("Maps")) == [*NAMES, "G"]
    methods = (study.out / "logs/CITATION.md").read_text()
    assert "on the probabilistic maps of Maps, and averaged" in methods
    assert "within spheres of 4 mm radius around the coordinates of Seeds" in methods
    assert "spheres of 4 mm radius against spheres of 5 mm radius" in study.run(*options, expect=1)


@pytest.mark.parametrize("stored_as", ["percent", "scaled", "five axes", "nan outside"])
def test_maps_are_the_same_however_they_are_stored(tmp_path, run, stored_as):
    maps = (100 * blobs(SHAPE, GRID).clip(0)).round()
    forms = {"percent": maps.astype(np.uint8), "five axes": maps[:, :, :, None], "scaled": maps / 7}
    image = nib.Nifti1Image(forms.get(stored_as, np.where(maps > 0, maps, np.nan)), GRID)
    image.set_data_dtype(np.int16 if stored_as == "scaled" else image.get_data_dtype())
    nib.save(image, tmp_path / "maps.nii.gz")
    plain = extracted(save_image(tmp_path / "plain.nii", maps, GRID), *run).series
    assert agreement(extracted(tmp_path / "maps.nii.gz", *run).series, plain) > 0.99999


def test_names_come_from_a_sidecar_and_must_be_as_many_as_the_maps(tmp_path):
    maps = save_image(tmp_path / "set/atlas-Own_probseg.nii.gz", ONE_HOT)
    save_image(tmp_path / "set/tpl-X_label-GM_probseg.nii.gz", LABELS / 7)
    maps.with_name("atlas-Own_probseg.json").write_text(json.dumps({"LabelMap": NAMES}))
    (atlas,) = load_atlases(str(maps.parent))
    assert [region.name for region in atlas.regions] == NAMES
    save_tsv(maps.with_name("atlas-Own_dseg.tsv"), {"index": range(1, 8), "name": [*NAMES, "G"]})
    with pytest.raises(InputError, match=r"it has 6 maps, but .*dseg.tsv has 7 names"):
        load_atlases(str(maps))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.stack([LABELS, LABELS[::-1], LABELS // 2], axis=-1), "look like label images"),
        (painted(simulated_signals()), "as in a BOLD run"),
        (ONE_HOT[..., [0, 1, 2, 3, 1]], "maps 2 and 5 are the same"),
        ((100 * blobs(SHAPE, GRID)[..., 0].clip(0)).astype(np.uint8), "one probabilistic map"),
        (ONE_HOT[..., 0] / 2, "one probabilistic map"),
        (np.zeros((2, 2, 2, 2001), np.uint8), "2,001 regions are past the limit"),
    ],
)
def test_other_images_are_refused_with_the_cause(tmp_path, data, cause):
    with pytest.raises(InputError, match=cause):
        load_atlases(str(save_image(tmp_path / "atlas-Own_probseg.nii.gz", data)))
