import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from fbnapp.errors import InputError
from fbnapp.inputs.series_tables import FRAMES_BY_REGIONS, REGIONS_BY_FRAMES, read_series

NAMES = ["Insula_L", "7Networks_1", "=1+1", "<b>x</b>", "Précuneus"]
SERIES = np.random.default_rng(0).normal(size=(9, 5)).round(4)
TABLE = pd.DataFrame(SERIES, columns=NAMES)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "series.txt"


def read(path, text, layout=None, regions=5):
    path.write_bytes(text.encode())
    return read_series(path, layout, regions, None)


def bare(table=TABLE, **options):
    return table.to_csv(**{"index": False, "header": False} | options)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (TABLE.to_csv(), NAMES),
        (TABLE.to_csv(index_label=False), NAMES),
        (TABLE.T.to_csv(), NAMES),
        (TABLE.set_axis(np.arange(9) * 0.8).reset_index(names="onset").to_csv(), NAMES),
        (TABLE.T.to_csv(header=False), NAMES),
        (TABLE.set_axis(np.arange(9) * 0.8).to_csv(index_label="seconds"), NAMES),
        (TABLE.set_axis(np.arange(9) * 2.0).T.to_csv(index_label="region"), NAMES),
        (TABLE.set_axis([f"t{frame}" for frame in range(9)]).to_csv(), NAMES),
        (bare(TABLE.set_axis([0, 1, 2, 5, 6, 7, 9, 10, 11]), index=True), None),
        (bare(TABLE.T, header=[f"V{frame + 1}" for frame in range(9)]), None),
        (bare(header=[2001, 2002, 2101, 2102, 9170]), ["2001", "2002", "2101", "2102", "9170"]),
        ("# " + bare(header=True, sep=" "), NAMES),
        ("# made by a script of mine for this study\n#\n" + bare(sep=" ") + "#\n", None),
        (bare().replace("-", "\N{MINUS SIGN}"), None),
    ],
)
def test_names_counters_and_clocks_are_told_from_signals(path, text, names):
    series, found = read(path, text)
    np.testing.assert_array_equal(series, SERIES)
    assert found == names


def test_a_row_of_empty_cells_is_a_censored_frame(path):
    censored = TABLE.copy()
    censored.iloc[[0, 4]] = np.nan
    np.testing.assert_array_equal(read(path, censored.to_csv(index=False))[0], censored)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("0.5,0.1\n" + bare(), "line 1 has 2 values where others have 5"),
        (bare(TABLE[NAMES[:1]]), "single row or column"),
        (bare().rpartition(",")[0], "line 9 has 4 values where others have 5"),
        (bare().replace("0.1257", "n/a"), "region 1 has no value in frame 1"),
        (bare().replace("0.1257", "#DIV/0!"), "line 1 has '#DIV/0!'"),
        (bare(header=True).replace("0.3616", "#DIV/0!"), "line 3 has '#DIV/0!'"),
        (bare(TABLE.astype(str).assign(Insula_L=lambda t: t["Insula_L"] + " au"), header=True), "'0.1257 au'"),
        (bare(header=list("aabcd")), "a name of its own, which a is not"),
        (bare(TABLE.corr(), header=True), "a connectivity matrix"),
        (bare(TABLE.iloc[:, :4]), "--table-layout"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(path, text, message):
    with pytest.raises(InputError, match=message):
        read(path, text)


@pytest.mark.parametrize("fill", [0.0, -0.0, -9999.0])
@pytest.mark.parametrize("missing", [(np.nan, np.nan), (np.nan, None), (0.0, 0.0), (7.5, 7.5), (7.5, None)])
@pytest.mark.parametrize("form", ["plain", "regions in rows", "counted", "coded", "npy", "counted mat"])
def test_filled_frames_are_censored_like_empty_ones(tmp_path, fill, missing, form):
    censored = np.isin(np.arange(9), [0, 1, 5])
    filled = np.where(censored[:, None], fill, SERIES)
    elsewhere, in_censored = missing
    filled[:, 2] = np.where(censored, fill if in_censored is None else in_censored, elsewhere)
    if form == "npy":
        np.save(path := tmp_path / "s.npy", filled.T)
    elif form == "counted mat":
        savemat(path := tmp_path / "s.mat", {"signals": np.column_stack([np.arange(9), filled])})
    else:
        table = pd.DataFrame(filled.T if form == "regions in rows" else filled)
        header = [11, 12, 21, 22, 90] if form == "coded" else False
        (path := tmp_path / "s.csv").write_text(bare(table, index=form == "counted", header=header, na_rep="n/a"))
    expected = np.where(censored[:, None], np.nan, filled)
    np.testing.assert_array_equal(read_series(path, None, 5, None)[0], expected)


MEANS = [f"Mean_{number}" for number in (1, 2, 4, 5, 9)]
BY_MEANS = TABLE.set_axis(MEANS, axis=1)
FROM_ROISTATS = pd.DataFrame({"File": "/data/errts.nii.gz", "Sub-brick": [f"{frame}[?]" for frame in range(9)]})


@pytest.mark.parametrize(
    "text",
    [
        bare(FROM_ROISTATS.join(BY_MEANS), header=True, sep="\t"),
        bare(FROM_ROISTATS.join(BY_MEANS).assign(NZcount_1=40, NZMean_1=SERIES[:, 1]), header=True, sep="\t"),
        bare(FROM_ROISTATS.assign(**{"Sub-brick": range(9)}).join(BY_MEANS), header=True, sep="\t"),
        BY_MEANS.set_axis([f"errts_{frame}[?]" for frame in range(9)]).to_csv(sep="\t", index_label="name"),
        "#File\tSub-brick\n#\t\t"
        + "  \t".join(MEANS)
        + "".join(f"\n#/data/errts.nii\t0[?]\n\t\t{line}" for line in bare(sep="\t").splitlines()),
        bare(BY_MEANS.assign(subject=12, run=1), header=True),
    ],
)
def test_bookkeeping_columns_are_no_regions(path, text):
    series, names = read(path, text, regions=None)
    np.testing.assert_array_equal(series, SERIES)
    assert names == MEANS


@pytest.mark.parametrize("numbers", [[1, 2, 4, 5, 9], [2, 4, 6, 8, 10], [9, 1, 5, 2, 4]])
@pytest.mark.parametrize("options", [{"header": False}, {"index_label": "ROI"}])
def test_numbers_that_lead_regions_are_their_names(path, numbers, options):
    series, names = read(path, TABLE.T.set_axis(numbers).to_csv(**options))
    np.testing.assert_array_equal(series, SERIES)
    assert names == [str(number) for number in numbers]


def test_several_runs_in_one_table_are_refused(path):
    with pytest.raises(InputError, match="'run' has several values"):
        read(path, bare(TABLE.assign(run=[1] * 5 + [2] * 4), header=True))


def test_other_encodings_are_named(path):
    path.write_text(TABLE.to_csv(), "utf-16")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_series(path, None, 5, None)


def test_binary_files_must_hold_one_table(tmp_path):
    savemat(mat := tmp_path / "s.mat", {"tr": 2.0, "name": "x", "signals": SERIES.T})
    np.testing.assert_array_equal(read_series(mat, None, 5, None)[0], SERIES)
    savemat(mat, {"raw": SERIES, "clean": SERIES})
    with pytest.raises(InputError, match="found raw and clean"):
        read_series(mat, None, 5, None)
    np.save(npy := tmp_path / "s.npy", np.array([{"signals": SERIES}]))
    with pytest.raises(InputError, match=r"s\.npy"):
        read_series(npy, None, 5, None)


@st.composite
def saved_tables(draw):
    """A series and its text, as some program might save it."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    scale = draw(st.sampled_from([1e-6, 1, 1e4]))
    series = rng.normal(draw(st.sampled_from([0, 50])), size=(draw(st.integers(8, 14)), 5)) * scale
    delimiter, missing = draw(st.sampled_from("\t,; ")), draw(st.sampled_from(["n/a", "NaN", "NA"]))
    series[draw(st.lists(st.integers(0, 7), max_size=2))] = np.nan
    series[:, draw(st.lists(st.integers(0, 4), max_size=1))] = np.nan
    names = draw(st.sampled_from([None, NAMES, list("01234"), ["2001", "2002", "2101", "2102", "9170"]]))
    table = pd.DataFrame(series, columns=names)
    transposed = names in (None, NAMES) and draw(st.booleans())
    text = (table.T if transposed else table).to_csv(
        sep=delimiter,
        header=bool(names) and not transposed,
        index=bool(names) and transposed,
        na_rep=missing,
        decimal=draw(st.sampled_from(".,")) if delimiter in "\t;" else ".",
        quoting=draw(st.sampled_from([0, 1])),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r", f"{delimiter}\n"])),
    )
    return (
        series,
        names,
        draw(st.sampled_from(["", "\ufeff", "Signals\n\n"])) + text + draw(st.sampled_from(["", "\n \n"])),
    )


@settings(max_examples=300)
@given(saved_tables())
def test_any_way_of_saving_reads_back(path, saved):
    expected, names, text = saved
    series, found = read(path, text)
    np.testing.assert_array_equal(series, expected)
    assert found == names


@settings(max_examples=200)
@given(
    st.booleans(),
    st.integers(0, 8),
    st.integers(0, 4),
    st.sampled_from(["", "x", "inf", "#N/A", "#REF!", "1.2.3", "1 2", '"']),
)
def test_one_spoiled_cell_is_never_passed_over(path, header, frame, region, junk):
    rows = [[str(value) for value in row] for row in SERIES]
    rows[frame][region] = junk
    with pytest.raises(InputError):
        read(path, "\n".join(map("\t".join, [NAMES] * header + rows)))


@settings(max_examples=500)
@given(
    st.lists(
        st.sampled_from([*'\n\n\n\t\t,; "#012', "0.5", "1e308", "-1e308", "n/a", "inf", "a", "time", "\0", "\f"]),
        max_size=30,
    ),
    st.sampled_from([None, FRAMES_BY_REGIONS, REGIONS_BY_FRAMES]),
)
def test_any_text_gives_a_series_or_a_message(path, pieces, layout):
    try:
        series, names = read(path, "".join(pieces), layout)
    except InputError as error:
        named = str(error).startswith(str(path))
    else:
        named = names is None or len(names) == series.shape[1]
    assert named


@pytest.mark.parametrize("place", [0, 2, 5])
@pytest.mark.parametrize("name", ["Time (s)", "frame_index", "framewise_displacement", "global_signal", "SubjectID"])
def test_a_column_that_is_no_region_is_skipped_and_hides_no_censoring(path, name, place):
    censored = np.arange(9)[:, None] == 4
    table = TABLE * ~censored
    table.insert(place, name, np.round(np.arange(9) * 0.7333, 2))
    table.to_csv(path, index=False)
    series, names = read_series(path, None, None, None)
    assert names == NAMES
    np.testing.assert_array_equal(series, np.where(censored, np.nan, SERIES))


@pytest.mark.parametrize("flag", [0, 1])
def test_a_column_of_flags_is_refused_until_its_frames_are_blank(path, flag):
    censored = np.arange(9) == 4
    table = TABLE.assign(censor=np.where(censored, flag, 1 - flag))
    table.to_csv(path, index=False)
    with pytest.raises(InputError, match="Write n/a or 0 for every region"):
        read_series(path, None, None, None)
    for blank in (0, np.nan):
        table.loc[censored, NAMES] = blank
        table.to_csv(path, index=False, na_rep="n/a")
        series, _ = read_series(path, None, None, None)
        np.testing.assert_array_equal(series, np.where(censored[:, None], np.nan, SERIES))
