import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fbnapp.derivatives.tables import (
    read_numbers,
    read_rows,
    read_text_columns,
    write_columns,
    write_numbers,
    write_rows,
)
from tests.support import read_tsv

names = st.lists(st.text("ab1 '\"=+-@<,é", min_size=1), min_size=3, max_size=3, unique=True)


@given(arrays(np.float32, (3, 3), elements=st.floats(width=32, allow_infinity=False)), names)
def test_a_matrix_and_its_names_read_back_exactly(tmp_path, values, regions):
    write_numbers(tmp_path / "m.tsv", values, regions, label_rows=regions)
    found, header = read_numbers(tmp_path / "m.tsv", labelled_rows=True)
    np.testing.assert_array_equal(found, values)
    assert header == regions
    np.testing.assert_allclose(read_tsv(tmp_path / "m.tsv", index_col=0).astype(float), values, rtol=1e-6, atol=1e-37)


def test_formulas_are_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    rows = [{"value": value} for value in ("=1+1", "@x", "-1", -0.5, None, "a\tb")]
    write_rows(tmp_path / "t.tsv", rows, ["value"])
    assert (tmp_path / "t.tsv").read_text().splitlines() == ["value", "'=1+1", "'@x", "-1", "-0.5", "n/a", "a b"]
    assert read_rows(tmp_path / "t.tsv")[0] == rows[0]


def test_columns_of_every_kind_read_back_as_text(tmp_path):
    columns = {"=x": [1 / 3, np.nan], "count": [2, None], "flag": [True, np.False_], "name": ['a "b"', "'=c"]}
    write_columns(tmp_path / "t.tsv", columns)
    expected = {"=x": ["0.3333333333", None], "count": ["2", None], "flag": ["true", "false"], "name": columns["name"]}
    assert read_text_columns(tmp_path / "t.tsv") == expected


@pytest.mark.parametrize("text", ["", "a\tb\n1\n2\t3\t4\n"])
def test_a_table_whose_cells_do_not_line_up_is_refused(tmp_path, text):
    (tmp_path / "t.tsv").write_text(text)
    with pytest.raises(ValueError, match="header"):
        read_text_columns(tmp_path / "t.tsv")
