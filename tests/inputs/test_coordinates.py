"""Tables of coordinates, as they are published and as people save them."""

from importlib.metadata import distribution

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from fbnapp.errors import InputError
from fbnapp.inputs.atlases import load_atlases

PUBLISHED = distribution("nilearn").locate_file("nilearn/datasets/data")
POWER = pd.read_csv(PUBLISHED / "power_2011.csv")[["X", "Y", "Z"]]
PLACES = [(-42, 20.5, 30), (0, -52, 26), (44, -66, 32)]
NAMES = ["Left frontal", "PCC", "Angular"]
CLEAN = "name,x,y,z\nLeft frontal,-42,20.5,30\nPCC,0,-52,26\nAngular,44,-66,32\n"


def loaded(path, text=None, radius=None):
    if text is not None:
        path.write_text(text)
    return load_atlases(str(path), radius)[0]


def places(atlas):
    return [(region.x, region.y, region.z) for region in atlas.regions]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", ",,\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", "\t").replace("-", "\N{EN DASH}"),
        CLEAN.replace("name,x,y,z", "Table 2. Seeds\n\nRegion,x (mm),y (mm),z (mm)\nDefault mode,,,"),
        CLEAN.replace("name,x,y,z", "# Label MNI.x MNI.y MNI.z").replace(",", " "),
        CLEAN.replace("name,x,y,z", "ROI Name,R,A,S"),
        CLEAN.partition("\n")[2],
        "Seed,x,y,z\n0,Left frontal,-42,20.5,30\n1,PCC,0,-52,26\n2,Angular,44,-66,32",
        CLEAN.replace("\n", ",4.1\n").replace("z,4.1", "z,Z"),
        "1 -42 20.5 30 Left frontal\n2 0 -52 26 PCC\n3 44 -66 32 Angular",
        '"name" "z" "y" "x"\n"1" "Left frontal" 30 20.5 -42\n"2" "PCC" 26 -52 0\n"3" "Angular" 32 -66 44',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    atlas = loaded(tmp_path / "seeds.txt", text)
    assert (places(atlas), [region.name for region in atlas.regions]) == (PLACES, NAMES)
    assert atlas.fingerprint == loaded(tmp_path / "seeds.csv", CLEAN).fingerprint


def test_a_workbook_with_two_spaces_gives_the_mni_one(tmp_path):
    workbook = Workbook()
    workbook.active.append([None, "Talairach", None, None, "MNI space"])
    workbook.active.append(["ROI", *"XYZXYZ", "Suggested System"])
    for number, place in enumerate(PLACES, 1):
        workbook.active.append([number, 1, 2, number, *place, "Visual"])
    workbook.save(tmp_path / "seeds.xlsx")
    atlas = loaded(tmp_path / "seeds.xlsx")
    assert (places(atlas), atlas.regions[2].name, atlas.regions[2].network) == (PLACES, "3", "Visual")


def test_brainnet_nodes(tmp_path):
    text = "".join(f"{x}\t{y}\t{z}\t1\t2\tN{x}\n" for x, y, z in PLACES)
    assert places(loaded(tmp_path / "seeds.node", text)) == PLACES


def test_the_published_tables(caplog):
    np.testing.assert_equal(places(loaded(PUBLISHED / "power_2011.csv")), POWER.to_numpy())
    dosenbach = loaded(PUBLISHED / "dosenbach_2010.csv")
    assert (len(dosenbach.regions), dosenbach.regions[0].network, set(dosenbach.radii)) == (160, "default", {5})
    path = PUBLISHED / "seitzman_2018_ROIs_300inVol_MNI_allInfo.txt"
    seitzman, table = loaded(path), pd.read_csv(path, sep=" ")
    assert list(seitzman.radii) == table["radius(mm)"].tolist()
    assert [region.network or "unassigned" for region in seitzman.regions] == table["netName"].tolist()
    assert set(loaded(path, radius=6).radii) == {6}
    assert "outside" not in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (((POWER + np.array([90, 126, 72])) / 2).to_csv(), "look like voxel indices"),
        (((POWER + np.array([90, 126, 72])) // 4).to_csv(), "look like voxel indices"),
        ((POWER * [-1, -1, 1]).to_csv(), "y axis points backwards"),
        ((POWER * 10).to_csv(), "lie outside the brain"),
        ((POWER / 1000).to_csv(), "within 5 of each other"),
        (CLEAN + "Again,0,-52,26", "a place twice, for PCC and Again"),
        (CLEAN.replace("-52", ""), "the y of its region 2 is ''"),
        (CLEAN.replace("x,y,z", "tal_x,tal_y,tal_z"), "in millimetres of MNI space"),
        (CLEAN.replace("x,y,z", "i,j,k"), "in millimetres of MNI space"),
        ("Talairach coordinates\n" + CLEAN, "is in MNI space"),
        ("name,x,y,z\nInsula_L,40,5,0\nInsula_R,-40,5,0\nPCC,0,-52,26", "wrong side of the brain"),
        ("index\tname\n1\tA\n2\tB\n3\tC", "If this file names the regions of an image"),
        ("Seed x y z\nArea 17 0 -90 2\nPCC 0 -52 26\nmPFC 0 52 -6", "more cells than the header"),
        ("x,y,z\n30,25,33\n30,59,22\n15,20,35", "look like voxel indices"),
        ("", "not clear which columns"),
        ("x,y,z", "at least three regions"),
    ],
    ids=lambda value: value[:30],
)
def test_other_tables_are_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"seeds\.csv: .*{cause}"):
        loaded(tmp_path / "seeds.csv", text)


def test_places_in_one_corner_of_the_brain_pass_if_their_heading_says_mm(tmp_path):
    corner = POWER[(POWER >= 0).all(axis=1)].add_suffix("_mm")
    assert len(loaded(tmp_path / "seeds.csv", corner.to_csv()).regions) == len(corner) > 10
