import hashlib
import sys
from importlib.metadata import distribution
from itertools import product
from runpy import run_path
from types import SimpleNamespace
from zipfile import ZipFile

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fbnapp.analysis.provenance import METHOD_VERSION
from fbnapp.cli import fetch
from fbnapp.errors import InputError, UsageError
from fbnapp.inputs.atlases import ADULT_MNI, aal, load_atlases
from fbnapp.inputs.images import Volumes, read_labels
from fbnapp.inputs.label_files import read_regions
from fbnapp.inputs.resampling import linear_map
from fbnapp.inputs.templateflow import NAMES as TEMPLATEFLOW_NAMES
from fbnapp.inputs.templateflow import home
from tests.fmriprep import AFFINE, FSL, LABELS, MNI, NAMES, UNTOUCHED, Study, save_image, save_tsv, write_atlas
from tests.support import fbnapp, read_tsv, simulated_study


def regions_from(tmp_path, text):
    (path := tmp_path / "labels.txt").write_bytes(text.encode())
    return [(region.index, region.name) for region in read_regions(path, [1, 2, 5])]


@pytest.mark.parametrize(
    "text",
    [
        "index\tname\n5\tV1\n0\tBackground\n1\tLeft insula\n2\tPrécuneus\n",
        '\ufeffMy atlas;\r\n;\r\nName;Index\r\n"Left\xa0insula";1\r\nPrécuneus ;2\r\nV1;5,0\r\n;\r\n',
        "label,name\n5,V1\n1,Left insula\n2,Précuneus\n",
        "ROI Label,ROI Name,R\n1,Left insula,-3\n2,Précuneus,4\n5,V1,8\n",
        "# A lookup table\n0 Unknown 0 0 0 0\n1 Left insula 1 2 3 0\n2 Précuneus 1 2 3 0\n5 V1 1 2 3 0\n",
        "1\tLeft insula\t9\t9\t9\t0\n2\tPrécuneus\t9\t9\t9\t0\n5\tV1\t9\t9\t9\t0\n",
        "Left insula\n1 9 9 9 255\nPrécuneus\n2 9 9 9 255\nV1\n5 9 9 9 255\n",
        "VIS\tV1\t5\nING\tLeft insula\t1\nPQ\tPrécuneus\t2\n",
        "1 Left insula 2001\r\n2 Précuneus 2002\r\n5 V1 2101\r\n\r\n",
        "VIS,V1,5.0,\nING,Left insula,1.0,\nPQ,Précuneus,2.0,\n",
        "1 Left insula 1\n2 Précuneus\n5 V1 5\n",
        "1 Left insula 1\n2 Précuneus 2\n3 V1 5\n",
        "1\tV1\t5\n2\tLeft insula\t1\n3\tPrécuneus\t2\n",
        "INDEX,NAME,CODE\n1,V1,5\n2,Left insula,1\n3,Précuneus,2\n",
        "Name,Intensity\nV1,5\nLeft insula,1\nPrécuneus,2\n",
        "index name x\n1 Left insula -3.5\n2 Précuneus 4\n5 V1 8\n",
        "1 Left insula 9 9 9\n2 Précuneus 9 9 9\n5 V1 9 9 9\n",
        '0 0 0 0 0 0 0 "Clear Label"\n1 9 9 9 1 1 1 "Left insula"\n2 9 9 9 1 1 1 "Précuneus"\n5 9 9 9 1 1 1 "V1"\n',
        "index\tname\n0\tLeft insula\n1\tPrécuneus\n4\tV1\n",
        "0 ???\n1 Left insula\n2 Précuneus\n5 V1\n",
        "Left insula\nPrécuneus\nV1\n",
        "name\nBackground\nLeft insula\nPrécuneus\nV1",
    ],
)
def test_every_kind_of_label_file_gives_the_same_regions(tmp_path, text):
    assert regions_from(tmp_path, text) == [(1, "Left insula"), (2, "Précuneus"), (5, "V1")]


@pytest.mark.parametrize(
    "names", [["ROI 1", "ROI 2", "ROI 3"], ["Insula", "Cingulate, anterior", "Cingulate, posterior"]]
)
def test_plain_names_are_not_taken_for_columns(tmp_path, names):
    assert [name for _, name in regions_from(tmp_path, "\n".join(names))] == names


@pytest.mark.parametrize("colour", ["", " 9 9 9 0"])
@pytest.mark.parametrize("names", [("Area 17", "Lobule 6", "Insula"), ("Area 1", "Area 2", "Area 5")])
def test_a_number_that_is_part_of_a_name_stays(tmp_path, names, colour):
    expected = list(zip((1, 2, 5), names, strict=True))
    assert regions_from(tmp_path, "".join(f"{index} {name}{colour}\n" for index, name in expected)) == expected


def test_a_region_at_index_zero_is_refused_where_both_readings_fit(tmp_path):
    def table(first):
        return "".join(f"{index},{name}\n" for index, name in enumerate(NAMES, first))

    with pytest.raises(InputError, match=r"index 0 is named 'A'.*add 1 to every index.*delete its row"):
        regions_from(tmp_path, table(0))
    assert regions_from(tmp_path, table(1))[0] == (1, "A")
    assert regions_from(tmp_path, table(0).partition("\n")[2])[0] == (1, "B")


def test_repeated_names_get_their_index(tmp_path):
    assert regions_from(tmp_path, "Insula\nInsula\nV1") == [(1, "Insula_1"), (2, "Insula_2"), (5, "V1")]
    assert len({name for _, name in regions_from(tmp_path, "A\nA\nA_1")}) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("index\tname\n1\tA\n2\tB\n", "no name for the atlas image's values 5"),
        ("index\tname\n1\tA\n2\tB\n5\tC\n5\tD\n", "lists an index twice"),
        ("index\tname\n1\tA\n2.5\tB\n5\tC\n", "'2.5' is not a whole number"),
        ("index\tnetwork\n1\tA\n2\tB\n3\tB\n5\tC\n", "Head the columns 'index' and 'name'"),
        ("A\nB\n", "lists 2 names, but the atlas image has 3 regions"),
        ("", "no name for the atlas image's values"),
    ],
)
def test_a_label_file_that_does_not_fit_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        regions_from(tmp_path, text)


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*'\n\n\n\t,; "#0125²', "index", "name", "label", "1\tA\n2\tB\n5\tC\n", "é"]), max_size=15)
)
def test_any_label_file_names_every_region_once_or_gives_a_message(tmp_path_factory, pieces):
    try:
        indices, names = zip(*regions_from(tmp_path_factory.getbasetemp(), "".join(pieces)), strict=True)
        sound = {1, 2, 5} <= set(indices) and len(set(names)) == len(set(indices)) == len(indices)
    except InputError as error:
        sound = "labels.txt: " in str(error)
    assert sound


def names_of(spec):
    (atlas,) = load_atlases(str(spec))
    return [region.name for region in atlas.regions]


def test_an_image_never_takes_another_atlas_s_names(tmp_path):
    write_atlas(tmp_path, "Other")
    image = save_image(tmp_path / "Mine_dseg.nii.gz", LABELS.astype(np.float32)[..., None])
    assert names_of(image) == list("123456")
    (tmp_path / "Mine_labels.txt").write_text("\n".join("uvwxyz"))
    assert names_of(image) == list("uvwxyz")


@pytest.mark.parametrize(
    ("image", "table"),
    [("BN_Atlas_246_1mm.nii.gz", "BN_Atlas_246_LUT.txt"), ("AAL.nii", "aal.nii.txt"), ("aal.nii.gz", "AAL.NII.GZ.TXT")],
)
def test_the_label_file_is_found_in_any_letter_case(tmp_path, image, table):
    (tmp_path / table).write_text("".join(f"{index} {name} {2000 + index}\n" for index, name in enumerate(NAMES, 1)))
    assert names_of(save_image(tmp_path / image, LABELS)) == NAMES
    assert names_of(save_image(tmp_path / image, (LABELS + 2000) * np.sign(LABELS))) == NAMES


def test_aal3_s_codes_are_no_part_of_its_names():
    names = names_of(aal().image_for(None).with_name("AAL3.nii"))
    assert (names[0], names[112], names[-1]) == ("Precentral_L", "Vermis_1_2", "Raphe_M")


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


def test_templateflow_s_folder_is_where_its_client_writes(tmp_path, monkeypatch):
    monkeypatch.delenv("TEMPLATEFLOW_HOME", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    # Loading the client as a package would unpack its files.
    source = distribution("templateflow").locate_file("templateflow/conf/env.py")
    assert home() == run_path(str(source))["get_templateflow_home"]() == tmp_path / "templateflow"


def test_what_is_no_atlas_is_refused(tmp_path):
    with pytest.raises(InputError, match="If this is one probabilistic map"):
        names_of(save_image(tmp_path / "maps.nii.gz", LABELS / 7))
    with pytest.raises(InputError, match="at least three regions"):
        names_of(save_image(tmp_path / "mask.nii.gz", np.sign(LABELS)))
    with pytest.raises(UsageError, match="Did you mean 'Schaefer200'"):
        names_of("Shaefer200")


def test_aal_serves_every_adult_mni_space_and_no_other():
    assert all(map(aal().serves, ADULT_MNI))
    assert not aal().serves("MNIPediatricAsym:cohort-2")


def test_a_bids_atlas_dataset_gives_each_atlas_in_the_image_s_space(tmp_path):
    study, root = Study.at(tmp_path), tmp_path / "atlases"
    for name in ("One", "Two"):
        save_tsv(root / f"atlas-{name}_dseg.tsv", {"index": range(1, 7), "name": [name + n for n in NAMES]})
        for space, labels in ((MNI, LABELS[::-1]), (FSL, LABELS)):
            save_image(root / f"tpl-{space}/anat/tpl-{space}_atlas-{name}_res-02_dseg.nii.gz", labels)
    study.add(space=FSL)
    study.run(*UNTOUCHED, "--atlases", root)
    for name in ("One", "Two"):
        assert list(study.series(f"atlas-{name}")) == [name + n for n in NAMES]
        assert study.holds(0, f"atlas-{name}")


@pytest.fixture
def templateflow(tmp_path, monkeypatch):
    """Stands in for the client. It serves a simulated atlas while ``online``."""
    home, client = tmp_path / "templateflow", SimpleNamespace(online=True, calls=0)

    def get(space, atlas, desc, suffix, resolution=None, extension=None):
        client.calls += 1
        if not client.online:
            raise ConnectionError
        start, end = home / f"tpl-{space}/tpl-{space}", f"atlas-{atlas}_desc-{desc}_{suffix}"
        if atlas == "DiFuMo" and extension:
            table = {"Component": range(1, 7), "Difumo_names": NAMES, "Yeo_networks7": ["No network found", *"VVVDD"]}
            save_tsv(start.with_name(f"{start.name}_{end}.tsv"), table | {"GM": 0.5})
        elif atlas == "DiFuMo":
            save_image(start.with_name(f"{start.name}_res-02_{end}.nii.gz"), np.eye(7)[LABELS][..., 1:])
        elif extension:
            names = [f"7Networks_LH_Vis_{number}" for number in range(1, 7)]
            save_tsv(start.with_name(f"{start.name}_{end}.tsv"), {"index": range(1, 7), "name": names})
        else:
            save_image(start.with_name(f"{start.name}_res-0{resolution}_{end}.nii.gz"), LABELS)

    monkeypatch.setenv("TEMPLATEFLOW_HOME", str(home))
    monkeypatch.setitem(sys.modules, "templateflow", SimpleNamespace(api=SimpleNamespace(get=get)))
    return client


def test_schaefer_is_fetched_ahead_and_then_needs_no_network(tmp_path, templateflow):
    study = Study.at(tmp_path)
    study.add(space=FSL)
    templateflow.online = False
    assert "TEMPLATEFLOW_HOME=DIR fbnapp-fetch Schaefer100" in study.run("--atlases", "Schaefer100", expect=1)
    templateflow.online = True
    assert fetch.main(["Schaefer100"]) == 0
    templateflow.calls = 0
    study.run(*UNTOUCHED, "--atlases", "schaefer100")
    assert templateflow.calls == 0
    assert study.holds(0, f"space-{FSL}_atlas-Schaefer100")
    assert set(read_tsv(study.out / "atlas-Schaefer100_dseg.tsv")["network"]) == {"Vis"}


def test_difumo_is_fetched_by_name_with_its_names_and_networks(tmp_path, templateflow):
    study = Study.at(tmp_path)
    study.add()
    assert fetch.main(["difumo-64"]) == 0
    templateflow.online = False
    study.run(*UNTOUCHED, "--atlases", "DiFuMo64")
    assert study.holds(0, "atlas-DiFuMo64")
    regions = read_tsv(study.out / "atlas-DiFuMo64_dseg.tsv").fillna("")
    assert (regions["name"].tolist(), regions["network"].tolist()) == (NAMES, ["", *"VVVDD"])


def test_every_name_is_a_file_in_the_listing_that_templateflow_ships():
    (skeleton,) = distribution("templateflow").locate_file("templateflow/conf").glob("*.zip")
    with ZipFile(skeleton) as archive:
        listed = set(archive.namelist())
    for (atlas, desc, suffix), space in product(TEMPLATEFLOW_NAMES.values(), (MNI, FSL)):
        start, end = f"tpl-{space}/tpl-{space}", f"atlas-{atlas}_desc-{desc}_{suffix}"
        assert {f"{start}_res-02_{end}.nii.gz", f"{start}_{end}.tsv"} <= listed


@pytest.mark.parametrize("ending", ["tsv", "nii.gz"])
def test_templateflow_s_empty_placeholders_are_fetched(tmp_path, templateflow, ending):
    expected = names_of("Schaefer200x17")
    for path in tmp_path.rglob(f"*200Parcels17Networks_dseg.{ending}"):
        path.write_bytes(b"")
    templateflow.calls = 0
    assert names_of("Schaefer200x17") == expected
    assert templateflow.calls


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


def test_xcpd_s_label_table_gives_names_and_networks(real_data):
    regions = read_regions(next((real_data / "atlases").glob("atlas-*_dseg.tsv")), list(range(1, 201)))
    assert (len(regions), regions[0].name, regions[0].network) == (200, "LH_Vis_1", "Vis")


def test_a_sorted_data_frame_keeps_its_count_from_0(tmp_path):
    (path := tmp_path / "names.csv").write_text(",name\n2,Amygdala\n0,Insula\n1,Putamen\n")
    assert [region.name for region in read_regions(path, [1, 2, 3])] == ["Insula", "Putamen", "Amygdala"]


def test_two_numberings_that_disagree_are_refused(tmp_path):
    (path := tmp_path / "names.csv").write_text("index,name,rank\n0,Insula,3\n1,Putamen,1\n2,Amygdala,2\n")
    with pytest.raises(InputError, match="Keep only the names and the image's values"):
        read_regions(path, [1, 2, 3])
    path.write_text("name,index\nInsula,1\nPutamen,2\nAmygdala,3\n")
    assert [region.name for region in read_regions(path, [1, 2, 3])] == ["Insula", "Putamen", "Amygdala"]
