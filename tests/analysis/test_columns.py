"""How a column of the table of people is read."""

import numpy as np
import pandas as pd
import pytest

from fbnapp.analysis.table.classes import find_class
from fbnapp.analysis.table.people import People
from fbnapp.errors import InputError

MARKS = (
    *(".", ".a", "._", "#NULL!", "#N/A", "#DIV/0!", "#VALUE!", "<NA>", "NaT", "N.A.", "NA_real_"),
    *("missing", "Unknown", "not reported", "Unknown / Not Reported", "-9999"),
    *("#WERT!", "#NOM?", "Err:502"),
)


def table(name, cells, levels=None, unit=None):
    rows = {str(number): {name: [str(cell)]} for number, cell in enumerate(cells)}
    return People("table", [name], rows, {name: levels or {}}, {name: unit} if unit else {})


def read(name, cells, **sidecar):
    people = table(name, cells, **sidecar)
    people.read(name).check(people.rows)
    return people.read(name).of(people.rows)


@pytest.mark.parametrize(
    ("text", "years"),
    [
        *[(text, 89) for text in ("89+", ">89", ">= 89", "≥89", "89 or older", "89+ years")],
        *[(text, 25) for text in ("25y", "25 Years", "025Y", "25 yrs.", "25 years old", "25,0", "300 months")],
        *[(text, 22.5) for text in ("20-25", "20 \N{EN DASH} 25", "20 to 25 y", "22y 6m")],
        *[("<6", 6), ("18 months", 1.5), ("018M", 1.5), ("999", None), ("-1", None), ("None", None)],
    ],
)
def test_an_age_is_a_number_of_years(text, years):
    assert read("age", [30, text, 71]) == [30, years, 71]


@pytest.mark.parametrize(
    ("name", "cells", "unit", "numbers"),
    [
        ("age", [18, 24, "3 years"], "month", [1.5, 2, 3]),
        ("age", [18, 24], "Age in months", [1.5, 2]),
        ("age", ["20s", "30's", 41], None, [25, 35, 41]),
        ("interview_age", [120, 999, 900], None, [10, 83.25, 75]),
        ("Age", ["22-25", "26-30", "36+"], None, [23.5, 28, 36]),
        ("mean_fd", ["0.2 mm", 0.1, -1], None, [0.2, 0.1, None]),
        ("TR", ["2000 ms", "800ms", "1.5 s"], None, [2, 0.8, 1.5]),
        ("height", ["170 cm", "165cm", "1.8 m"], None, [170, 165, 180]),
        ("iq", [95, 130, 99, 999], None, [95, 130, 99, None]),
        ("iq", [f"{score} points" for score in range(90, 97)], None, list(range(90, 97))),
        ("volume", ["1 050", "1'200", 980], None, [1050, 1200, 980]),
        ("ratio", ["1,125", 2], None, [1.125, 2]),
        ("laterality", [-1, -99, 100], None, [-1, -99, 100]),
    ],
)
def test_other_measurements(name, cells, unit, numbers):
    assert read(name, cells, unit=unit) == pytest.approx(numbers)


@pytest.mark.parametrize("odd", ["1O5", "105x", "high", "2020-01", "1,050", "1.050"])
def test_what_cannot_be_read_is_named(odd):
    with pytest.raises(InputError, match=f"sub-7 has '{odd}'. Write a plain number there"):
        read("iq", [*range(90, 97), odd])


@pytest.mark.parametrize("mark", MARKS)
def test_a_mark_for_no_value_is_no_category_and_no_number(mark):
    assert read("dx", ["a", mark, "b"]) == ["a", None, "b"]
    assert read("iq", [90, mark, 110]) == [90, None, 110]


def test_values_that_only_look_missing_are_kept():
    assert read("drug", ["None", "SSRI"]) == ["None", "SSRI"]
    assert read("amyloid", ["+", "-"]) == ["+", "-"]
    assert read("region", ["NA", "EU"], levels={"NA": "North America"}) == ["NA", "EU"]
    assert read("coil", ["32ch", "64ch"]) == ["32ch", "64ch"]


def test_levels_make_categories_unless_they_describe_only_special_values():
    assert read("coil", [1, 2, 3, 9], levels={"1": "a", "2": "b", "3": "c", "9": "not recorded"}) == [*"123", None]
    assert read("score", [0, 4, 7, 12, 88], levels={"0": "no symptoms", "88": "missing"}) == [0, 4, 7, 12, None]


def test_there_are_two_sexes_however_they_are_spelled():
    assert read("sex", ["M", "male", "m", "Female", "F", "O"]) == ["male"] * 3 + ["female"] * 2 + ["other"]
    assert read("Geschlecht", [1, "M", 2], levels={"1": "Male", "2": "Female"}) == ["male", "male", "female"]
    assert read("sex", ["M", "F"]) == ["M", "F"]
    assert find_class(table("sex", ["M", "F"]), "sex", "female", "--positive-class") == "F"
    assert read("size", ["S", "M", "F"]) == ["S", "M", "F"]


def test_a_column_says_how_it_was_read():
    people = table("age", [70, "89+", "."])
    assert people.read("age").describe(people.rows) == "numbers from 70 to 89 years, with '89+' as 89; 1 missing ('.')"


def test_a_data_frame_is_cleaned_as_a_file_is_and_comes_back():
    frame = pd.DataFrame(
        {
            "participant_id": ["sub-01", "sub-02", "sub-03"],
            "dx": [1.0, np.nan, 2.0],
            "age": ["89+", None, 20],
            "fd": np.array([0.1, 0.2, 0.3], np.float32),
            "sex": ["M", "male", "F"],
            "coil": pd.Categorical([1, 2, None]),
            "smokes": pd.array([True, False, pd.NA]),
            "note": ["a\nb", "#NULL!", pd.NaT],
        }
    )
    people = People.from_frame(frame)
    for each in (people, People.from_frame(people.to_frame())):
        assert each.categories("dx").of(["01", "02", "03"]) == ["1", None, "2"]
        assert {name: each.read(name).of(each.rows) for name in each.columns[2:]} == {
            "age": [89, None, 20],
            "fd": [0.1, 0.2, 0.3],
            "sex": ["male", "male", "female"],
            "coil": ["1", "2", None],
            "smokes": ["True", "False", None],
            "note": ["a b", None, None],
        }


@pytest.mark.parametrize("groups", [["<18", ">=18"], ["under 65", "65+"], ["<12", "12", ">12"]])
@pytest.mark.parametrize("name", ["age", "education"])
def test_groups_that_meet_at_a_bound_stay_apart(name, groups):
    assert read(name, groups) == groups
