import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fbnapp.errors import InputError
from fbnapp.inputs.atlases import aal
from fbnapp.inputs.label_files import read_regions
from tests.fmriprep import NAMES
from tests.support import names_of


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


def test_aal3_s_codes_are_no_part_of_its_names():
    names = names_of(aal().image_for(None).with_name("AAL3.nii"))
    assert (names[0], names[112], names[-1]) == ("Precentral_L", "Vermis_1_2", "Raphe_M")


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
