from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fbnapp.inputs import plain_tables
from fbnapp.inputs.atlases import aal
from fbnapp.inputs.entities import OUTPUT, only, parse, stem
from fbnapp.inputs.table_regions import name_regions

ROOT = Path("/data")
KEYS = {"ses": "session", "task": "task", "acq": "acquisition", "ce": "ceagent", "rec": "reconstruction"}
KEYS |= {"dir": "direction", "run": "run", "echo": "echo", "part": "part", "space": "space", "cohort": "cohort"}
KEYS |= {"res": "resolution", "den": "density"}
labels = st.text("abzAZ0019", min_size=1, max_size=6) | st.sampled_from(["sub", "run", "001", "0", "1e3", "None"])


@settings(max_examples=150)
@given(
    labels,
    st.fixed_dictionaries({}, optional=dict.fromkeys(KEYS, labels)),
    st.sampled_from([".nii.gz", ".dtseries.nii"]),
)
def test_bids_names_are_read_as_text_and_written_back(subject, others, extension):
    start = "_".join([f"sub-{subject}", *(f"{key}-{others[key]}" for key in KEYS if key in others)])
    entities = parse(f"{start}_desc-preproc_bold{extension}")
    expected = {KEYS[key]: value for key, value in others.items()}
    assert entities == expected | {"subject": subject, "desc": "preproc", "suffix": "bold", "extension": extension}
    assert stem(only(entities, OUTPUT)) == start


@settings(max_examples=150)
@given(
    st.from_regex(r"[A-Z]{0,2}[0-9]{1,7}", fullmatch=True),
    st.sampled_from(
        ["{}.txt", "sub-{}.npy", "{}_rois_aal.1D", "ROISignals_{}.mat", "x/{}/timeseries_aal.csv", "sub-{}/ses-1/a.csv"]
    ),
)
def test_a_table_s_participant_is_found_in_its_path(label, pattern):
    assert plain_tables.subject_of(ROOT / pattern.format(label), ROOT) == label


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"_-. é1a", "sub-", "ses-", "run-", "atlas-", "rois", "ts", ".."]), max_size=8))
def test_any_file_name_gives_labels_that_are_safe_in_a_path(pieces):
    path = ROOT / f"x{''.join(pieces)}.csv"
    run = plain_tables.as_run(path, plain_tables.subject_of(path, ROOT))
    assert all(label.isalnum() and label.isascii() for label in (run.atlas, *run.entities.values()))


@pytest.mark.parametrize(
    ("name", "subject", "atlas"),
    [
        ("NYU_0050952_rois_aal.1D", "0050952", "AAL116"),
        ("UM_1_0050272_rois_cc200.1D", "0050272", "cc200"),
        ("MaxMun_a_0051318_rois_dosenbach160.1D", "0051318", "dosenbach160"),
        ("ROISignals_Sub_001.mat", "Sub001", "custom"),
        ("sub-01_run-2_atlas-Mine_timeseries.tsv", "01", "Mine"),
    ],
)
def test_names_that_tools_give(name, subject, atlas):
    assert plain_tables.subject_of(ROOT / name, ROOT) == subject
    assert plain_tables.as_run(ROOT / name, subject).atlas == atlas


@pytest.mark.parametrize("form", ["ROI{:03d}", "roi_{}", "V{}", "Region {}"])
def test_a_table_that_is_merely_numbered_gets_the_names_of_a_known_atlas(form):
    labels, series = [form.format(number) for number in range(116, 0, -1)], np.zeros((3, 116))
    assert name_regions(Path("a.tsv"), series, labels, aal()).regions[-2:] == ["Precentral_R", "Precentral_L"]
    assert name_regions(Path("a.tsv"), series, labels, None).regions == labels
