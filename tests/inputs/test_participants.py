import csv
import io
import json
from collections import Counter
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fbnapp.analysis.table.classes import order_classes
from fbnapp.analysis.table.roles import find_roles
from fbnapp.config import Labels
from fbnapp.errors import InputError
from fbnapp.inputs.participants import find_table, read_table
from tests.support import read_tsv

SUBJECTS = ["001", "002", "010"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("people") / "participants.tsv"


def read(path, text, subjects=SUBJECTS, id_column=None):
    path.write_bytes(text.encode())
    return read_table([path], subjects, id_column)


def values(table, column, subjects):
    table.categories(column).check(subjects)
    return table.categories(column).of(subjects)


def classes(table, **options):
    settings = Labels(**options)
    column = find_roles(table, settings).label
    return order_classes(table, column, filter(None, values(table, column, table.rows)), settings.positive_class)


@st.composite
def saved_tables(draw):
    def one_of(*choices):
        return draw(st.sampled_from(choices))

    delimiter, decimal, pad = one_of("\t", ",", ";"), one_of(".", ","), one_of("", " ", "\xa0")
    identifier = one_of("sub-{}".format, str, int, float)
    rows = [
        [identifier("001"), "control", f"20{decimal}5"],
        [identifier("002"), "patient, treated", one_of("n/a", "", "NA", "#N/A", "-9999", "-9999.0")],
        [identifier("010"), one_of("control", "Control", "CONTROL."), "31"],
    ]
    header = [
        one_of("participant_id", "Subject ID", "SUB_ID"),
        one_of("diagnosis", "DX", "Group"),
        one_of("age", "Age"),
    ]
    order = draw(st.permutations(range(3)))
    rows = [[f"{pad}{row[i]}{pad}" for i in order] for row in [header, *draw(st.permutations(rows))]]
    rows.insert(draw(st.integers(0, 4)), one_of([], ["", "", ""]))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=one_of(0, 1), lineterminator=one_of("\n", "\r\n", "\r"))
    writer.writerows(one_of([], [["Our study, 2024"]]) + rows)
    return one_of("", "\ufeff") + text.getvalue()


@settings(max_examples=300)
@given(saved_tables())
def test_any_way_of_saving_reads_back(path, text):
    table = read(path, text)
    roles = find_roles(table, Labels())
    first, second, third = values(table, roles.label, SUBJECTS)
    assert sorted(table.rows) == SUBJECTS
    assert first == third
    assert classes(table) == [first, second] == [first, "patient, treated"]
    assert table.numbers(roles.age, SUBJECTS) == [20.5, None, 31]


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*'\n\n\t\t,;"# \0\f', "id", "id\tdx\n", "001", "2", "n/a", "é"]), max_size=25))
def test_any_text_gives_a_table_or_a_message(path, pieces):
    try:
        sound = bool(read(path, "".join(pieces)).rows.keys() & {*SUBJECTS})
    except InputError as error:
        sound = str(error).startswith(str(path))
    assert sound


def test_ids_that_differ_only_in_zeros_stay_apart(path):
    assert values(read(path, "id\tdx\n1\ta\n01\tb\n", ["1", "01"]), "dx", ["1", "01"]) == ["a", "b"]
    assert values(read(path, "id\tdx\n1\ta\n01\tb\n", ["01"]), "dx", ["01"]) == ["b"]


def test_the_id_column_is_the_one_that_matches_the_files(path):
    table = read(path, "subject,FILE_ID,dx\n1,NYU_0050952,a\n2,no_filename,b\n", ["0050952"])
    assert values(table, "dx", ["0050952"]) == ["a"]


def test_someone_whose_id_is_no_label_is_still_listed(path):
    assert list(read(path, "id\tdx\n001\ta\nЗуда\tb\n").rows) == ["001", "Зуда"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code\tdx\n001\ta\n", "Name it with --id-column"),
        ("id\tdx\nx1\ta\n", "Name the right column with --id-column"),
        ("id\tdx\n", "lists nobody"),
        ("id\fid\n001\n", "Name it with --id-column"),
        ("id\tdx\tdx\n001\ta\tb\n", "two columns called 'dx'"),
        ("id,dx\n001,a\n002,b,c\n", "line 3 has 3 cells"),
        ('id,dx\n001,"a\n002,b\n', "quotation mark in line 2"),
        ("id\tdx\n001\tcontrol\nsub-001\tpatient\n", "sub-001 is listed with 'control' and 'patient'"),
        ("id\tdx\n001\t1\n002\t2\n", "has the values 1 and 2. Name the patients' value with --positive-class"),
        ("id\tdx\n001\tcontrol\n002\thealthy\n", "--positive-class"),
        ("id\tdx\n001\tAlzheimer\n002\tnormal pressure hydrocephalus\n", "--positive-class"),
        ("id\tdx\tgroup\n001\ta\tb\n", "Choose with --label-column"),
    ],
)
def test_what_has_two_readings_or_none_is_refused(path, text, message):
    with pytest.raises(InputError, match=message):
        classes(read(path, text))


def test_a_word_among_numbers_is_named(path):
    subjects = list("12345678")
    table = read(path, "id\tage\n1\tabout 20\n" + "".join(f"{s}\t2{s}\n" for s in subjects[1:]), subjects)
    with pytest.raises(InputError, match="sub-1 has 'about 20'"):
        table.numbers("age", subjects)


def test_the_number_of_participants_is_limited(path):
    with pytest.raises(InputError, match="50,001 participants are past the limit of 50,000"):
        read(path, "id\n" + "1\n" * 50_001)


def real_table(real_data, name):
    (path,) = find_table(real_data / "tables" / name)
    return read_table([path], [label.removeprefix("sub-") for label in read_tsv(path)["participant_id"]])


@pytest.mark.parametrize(
    ("name", "counts", "site", "sex"),
    [
        ("ds000171", {"Never-Depressed Control": 20, "Major Depressive Disorder": 19}, None, "sex"),
        ("ds002748", {"control": 21, "depr": 51}, None, "gender"),
        ("ds003346", {"1": 64, "2": 74}, None, "sex"),  # its JSON sidecar says that 1 is HC
        ("ds000030", {"ADHD": 43, "BIPOLAR": 49, "CONTROL": 130, "SCHZ": 50}, "ScannerSerialNumber", "gender"),
    ],
)
def test_openneuro_tables_need_no_flag(real_data, name, counts, site, sex):
    table = real_table(real_data, name)
    roles = find_roles(table, Labels())
    assert Counter(filter(None, values(table, roles.label, table.rows))) == counts
    assert classes(table) == list(counts)
    assert (roles.site, roles.sex, roles.age) == (site, sex, "age")
    assert table.numbers("age", table.rows) == [None if age != age else age for age in read_tsv(table.name)["age"]]


def test_a_real_table_without_a_label_names_the_flag(real_data):
    with pytest.raises(InputError, match="--label-column; there are participant_id, Age, Gender"):
        classes(real_table(real_data, "ds000245"))


def test_abide_s_phenotype_file(real_data):
    table = read_table(find_table(real_data / "tables/abide_pcp"), ["0050952", "0051095"])
    roles = find_roles(table, Labels())
    assert list(vars(roles).values()) == ["DX_GROUP", "SITE_ID", None, "AGE_AT_SCAN", "SEX", "func_mean_fd"]
    assert values(table, "DX_GROUP", ["0050952", "0051095"]) == ["1", "2"]
    assert min(filter(None, table.numbers("FIQ", table.rows))) > 0
    with pytest.raises(InputError, match="--positive-class"):
        classes(table)
    assert classes(table, positive_class="1") == ["2", "1"]


def test_cni_s_one_row_tables(real_data):
    table = read_table(find_table(real_data / "tables/cni"), ["044"])
    assert values(table, find_roles(table, Labels()).label, ["044"]) == ["ADHD"]


@pytest.mark.parametrize(
    "text",
    [
        '"id"\t"dx"\n"1"\t"002"\t"b"\n"2"\t"001"\t"a"\n',
        '"","id","dx"\n"1","002","b"\n"2","001","a"\n',
        '"dx"\t"age"\n"sub-002"\t"b"\t3\n"sub-001"\t"a"\tNA\n',
        '"","dx"\n"sub-002","b"\n"sub-001","a"\n',
    ],
)
def test_r_s_row_names(path, text):
    assert values(read(path, text), "dx", ["001", "002"]) == ["a", "b"]


def test_row_numbers_are_not_taken_for_ids(path):
    text = '"","code","dx"\n"1","002","b"\n"2","001","a"\n'
    with pytest.raises(InputError, match="Name it with --id-column"):
        read(path, text)
    assert values(read(path, text, id_column="code"), "dx", ["001", "002"]) == ["a", "b"]


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "scanned"])
    book.active.append([1, "yes"])
    sheet = book.create_sheet("Clinical")
    for row in (
        ["Our study"],
        [],
        ["ID", "dx", "age", "site", "date"],
        [1, "AD\nearly", 20.5, "x", datetime(2020, 1, 2)],
        ["002", "control", "#DIV/0!"],
    ):
        sheet.append(row)
    sheet.merge_cells("D4:D5")
    book.save(tmp_path / "participants.xlsx")
    table, both = read_table(find_table(tmp_path), SUBJECTS), ["001", "002"]
    assert [table.read(name).of(both) for name in table.columns[1:]] == [
        ["AD early", "control"],
        [20.5, None],
        ["x", "x"],
        ["2020-01-02", None],
    ]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "participants.xlsx")
    with pytest.raises(InputError, match="the sheets 'Clinical' and 'Clinical Copy' could each be"):
        read_table(find_table(tmp_path), SUBJECTS)


def test_the_table_that_has_the_label_is_found(tmp_path):
    derivative = tmp_path / "derivatives/fmriprep"
    derivative.mkdir(parents=True)
    (derivative / "participants.tsv").write_text("participant_id\tgroup\tstatus\nsub-001\tn/a\tdone\n")
    (tmp_path / "participants.tsv").write_text("participant_id\tgroup\nsub-001\tcontrol\n")
    assert find_table(derivative) == [tmp_path / "participants.tsv"]
    assert find_table(derivative, wanted="status") == [derivative / "participants.tsv"]


def test_the_sidecar_gives_levels_and_units(tmp_path):
    sidecar = {"Age": {"Units": "months"}, "dx": {"Levels": {"2": {"Description": "control"}, "1": "autism"}}}
    (tmp_path / "participants.json").write_text(json.dumps(sidecar))
    table = read(tmp_path / "participants.tsv", "id\tdx\tage\n001\t1\t18\n002\t2\t24\n")
    assert (classes(table), table.numbers("age", ["001", "002"])) == (["2", "1"], [1.5, 2])


def test_a_row_for_each_session(path):
    path.write_text("id,session,dx,age,sex\n001,ses-1,a,20,F\n001,ses-2,b,22,\n002,ses-1,a,30,M\n")

    def of(*sessions):
        return read_table([path], SUBJECTS, sessions={"001": sessions, "002": sessions})

    assert [of("02").read(name).of(["001"]) for name in ("dx", "age", "sex")] == [["b"], [22], ["F"]]
    assert list(of("02").rows) == ["001"]
    assert of("1", "2").numbers("age", ["001"]) == [21]
    with pytest.raises(InputError, match="sub-001 is listed with '20' and '22' in column 'age'"):
        of().numbers("age", ["001"])


@pytest.mark.parametrize(
    "text",
    [
        '"id" "dx" "age"\n"1" "sub-02" "mild AD" 71\n"2" "sub-01" "control" NA\n',
        '"dx" "age"\n"sub-02" "mild AD" 71\n"sub-01" "control" NA\n',
    ],
)
def test_r_s_default_of_spaces_between_quoted_cells(tmp_path, text):
    (path := tmp_path / "people.txt").write_text(text)
    people = read_table([path], ["01", "02"])
    assert people.categories("dx").of(["01", "02"]) == ["control", "mild AD"]
    assert people.numbers("age", ["01", "02"]) == [None, 71]
