"""Who and what the group level takes, and why it leaves the rest out."""

import json

import numpy as np
import pandas as pd
import pytest

from fbnapp import InputError, analyse, load
from fbnapp.analysis import terms
from fbnapp.analysis.options import Options
from fbnapp.analysis.plan import Plan
from fbnapp.derivatives.format_1 import completed_description
from fbnapp.networks.settings import Networks
from tests.fmriprep import save_tsv
from tests.support import fbnapp, read_tsv, simulated_scan, write_xcpd

REGIONS = [f"R{number}" for number in range(1, 7)]
VIEWS = ("--views", "pearson", "high-order")


class Lab:
    """A simulated study of eight people, or as many as are asked for."""

    def __init__(self, folder, count=8):
        self.root, self.out, self.rng = folder / "data", folder / "out", np.random.default_rng(0)
        identifiers = [f"sub-{number:02}" for number in range(1, count + 1)]
        self.people = pd.DataFrame({"participant_id": identifiers, "diagnosis": ["control", "patient"] * (count // 2)})

    def add(self, who=slice(None), regions=REGIONS, **names):
        scans = [simulated_scan(self.rng, 70, len(regions)) for _ in range(len(self.people[who]))]
        write_xcpd(self.root, self.people[who], scans, regions, **names)
        save_tsv(self.root / "participants.tsv", self.people)
        return self

    def participants(self, *options):
        fbnapp(self.root, self.out, "participant", *VIEWS, *options)
        return self

    def group(self, *options, expect=0):
        quick = "--models", "pearson", "--n-permutations", "0", "--cv-repeats", "1", "--overwrite"
        return fbnapp(self.root, self.out, "group", *quick, *options, expect=expect).text

    def listed(self):
        return read_tsv(self.out / "group/main/participants.tsv").set_index("participant_id")


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture
def ten(tmp_path):
    """Enough people for an analysis without one of them."""
    return Lab(tmp_path, 10)


@pytest.fixture(scope="module")
def twelve(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("twelve"), 12).add().participants()


@pytest.fixture
def with_table(twelve, tmp_path):
    def group(*options, expect=0, rows=None, **columns):
        table = twelve.people.assign(**columns) if rows is None else rows
        return twelve.group("--participants-file", save_tsv(tmp_path / "people.tsv", table), *options, expect=expect)

    return group


def test_everyone_who_is_left_out_has_a_reason(twelve, with_table):
    rows = twelve.people.assign(qc="ok").drop(index=0)
    rows.loc[1, "diagnosis"], rows.loc[2, "diagnosis"], rows.loc[3, "qc"] = None, "other", "fail"
    rows.loc[12] = ["sub-99", "patient", "ok"]
    with_table("--classes", "control", "patient", "--exclude", "qc=fail", rows=rows)
    assert twelve.listed()["included"].sum() == 8
    assert twelve.listed()["reason"].dropna().to_dict() == {
        "sub-01": "not in the participants table",
        "sub-02": "no value in column 'diagnosis'",
        "sub-03": "class other is not among --classes",
        "sub-04": "left out by --exclude qc=fail",
        "sub-99": "no participant-level results",
    }


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"diagnosis": [1, 2] * 6}, (), "Name the patients' value with --positive-class"),
        ({"diagnosis": list("abc") * 4}, ("--positive-class", "a"), "Pick two with --classes"),
        ({"diagnosis": ["control"] * 9 + ["patient"] * 3}, (), "at least 4 people with results, which 'patient' (3)"),
        ({"diagnosis": "control"}, (), "Two classes are needed"),
        ({"site": ["x", "y"] * 6}, ("--cv", "leave-site-out"), "found at one site only. Use --cv kfold"),
        ({}, ("--cv", "leave-site-out"), "needs two or more sites"),
        ({"qc": "ok"}, ("--exclude", "qc=fial"), "has no value 'fial' for --exclude"),
        ({}, ("--fd-thresh", "0.3"), "contradict those that the participant level used: --fd-thresh 0.3"),
    ],
)
def test_what_cannot_be_analysed_is_refused(with_table, columns, options, message):
    assert message in with_table(*options, expect=1, **columns)


def test_three_groups_need_no_positive_class(twelve, with_table):
    with_table(diagnosis=list("abc") * 4)
    assert {"score_a", "score_b", "score_c"} <= set(read_tsv(twelve.out / "group/main/predictions.tsv"))


def test_a_site_with_one_class_stays_in_and_the_columns_used_are_named(twelve, with_table):
    text = with_table(SITE_ID=["x"] * 11 + ["y"], AGE_AT_SCAN=range(20, 32), gender=list("mmff") * 3, func_mean_fd=0.25)
    assert "site 'SITE_ID', age 'AGE_AT_SCAN', sex 'gender', motion 'func_mean_fd'" in text
    assert twelve.listed().loc["sub-12", ["included", "site", "age", "mean_fd"]].tolist() == [True, "y", 31, 0.25]


def test_formulas_and_markup_stay_text_in_tables(lab):
    lab.people["diagnosis"] = ["<b>x</b>", "=1+1"] * 4
    lab.add(regions=["=1+1", "<b>x</b>", *REGIONS[2:]]).participants().group("--positive-class", "=1+1")
    assert set(lab.listed()["label"]) == {"<b>x</b>", "'=1+1"}
    assert load(lab.out).regions[:2] == ["=1+1", "<b>x</b>"]
    assert not [path for path in lab.out.rglob("*.tsv") if "\t=" in "\t" + path.read_text().replace("\n", "\t")]


def test_mixed_settings_are_refused(lab):
    lab.add().participants().participants("--participant-label", "03", "--dummy-scans", "2", "--overwrite")
    assert "sub-03 differ from the others in their settings: --dummy-scans 2 against auto" in lab.group(expect=1)


def test_tasks_are_never_pooled(lab):
    lab.add(entities="task-motor").participants()
    assert load(lab.out).atlas.task == "motor"
    lab.add(slice(1), entities="task-nback").participants()
    assert "the tasks motor and nback. Choose one with --task-id" in lab.group(expect=1)
    lab.add(slice(2), entities="task-restingstate").participants()
    assert (load(lab.out).atlas.task, load(lab.out).subjects) == ("restingstate", ["01", "02"])
    assert [np.shape(scan) for scan in load(lab.out, task_id="motor").scans] == [(70, 6)] * 8  # one run each

    lab.add(slice(1), entities="task-motor", atlas="Other").participants()
    assert list(load(lab.out, task_id="motor").atlases) == ["Toy", "Other"]
    assert "atlas Other and Toy, but none for Third" in lab.group("--atlases", "Third", expect=1)
    assert load(lab.out, atlases="Other").subjects == ["01"]


def test_regions_are_matched_by_name(ten):
    ten.add().participants().group()
    expected = read_tsv(ten.out / "group/main/predictions.tsv")
    path = next(ten.root.rglob("sub-01*.tsv"))
    save_tsv(path, read_tsv(path).iloc[:, ::-1])
    ten.participants().group()
    pd.testing.assert_frame_equal(read_tsv(ten.out / "group/main/predictions.tsv"), expected, atol=1e-5)

    ten.add(slice(1), regions=[*REGIONS, "R7"]).participants()
    assert "the regions of sub-01 (7 regions) are not the 6 that the others have" in ten.group(expect=1)
    ten.group("--exclude", "participant_id=sub-01")
    assert ten.listed()["included"].sum() == 9


def test_an_excluded_run_is_the_reason(ten):
    ten.add().add(slice(1), tr=1.0).participants().group()
    assert "it keeps 70 of 70 frames (70 s), under --min-time 120" in ten.listed().loc["sub-01", "reason"]


def test_sessions_are_chosen_and_their_tables_read(ten):
    ten.add(entities="ses-01_task-rest").add(entities="ses-02_task-rest").participants()
    assert "has the sessions 01 and 02. Choose with --session-label" in ten.group(expect=1)
    path = ten.root / "sub-01/sub-01_sessions.tsv"
    save_tsv(path, {"session_id": ["ses-01", "2"], "Diagnosis": ["control", "patient"], "age": [20, 21]})
    for session, labels in {"01": ["control", "patient"], "02": ["patient", "patient"]}.items():
        ten.group("--session-label", session)
        assert ten.listed()["label"].tolist()[:2] == labels
    assert "sub-01 is listed with 'control' and 'patient'" in ten.group("--session-label", "01", "02", expect=1)

    save_tsv(path, {"session_id": ["ses-01", "ses-02"], "diagnosis": "control", "age": [20, 21]})
    ten.group("--session-label", "01", "02")
    assert ten.listed().loc["sub-01", ["age", "kept_frames"]].tolist() == [20.5, 140]


def test_a_missing_dataset_is_refused_where_it_could_hold_sessions_files(lab, tmp_path):
    lab.add(entities="ses-01_task-rest").participants()
    table = lab.root.rename(tmp_path / "archive") / "participants.tsv"
    assert "or, if it has no such files, an empty folder" in lab.group("--participants-file", table, expect=2)
    lab.root.mkdir()
    assert "8 participants are included" in lab.group("--participants-file", table)


def test_a_value_that_cannot_be_read_stops_only_what_needs_it(twelve, with_table):
    ages = ["old", "89+", *range(70, 80)]
    assert "sub-01 has 'old'" in with_table("--covariates", "age", age=ages, expect=1)
    assert "sub-01 has 'old'" in with_table("--models", "covariates", age=ages, expect=1)
    assert "Column 'age': numbers from 70 to 89 years, with '89+' as 89; 1 missing" in with_table(age=ages)
    with_table("--covariates", "age", age=["n/a", *ages[1:]])
    assert twelve.listed().loc["sub-02", "age"] == 89


def test_a_covariate_with_a_category_for_each_person_is_refused(with_table):
    assert "11 categories for 12 people" in with_table("--covariates", "note", note=list("aabcdefghijk"), expect=1)


def test_spellings_and_marks_in_rules_sites_and_families(twelve, tmp_path):
    columns = {
        "sex": ["M", "male", "F", "f", "F", "f"] * 2,
        "family_id": [".", "None", "-1"] * 4,
        "qc": ["unknown", "", "ok"] * 4,
    }
    given = "--participants-file", save_tsv(tmp_path / "people.tsv", twelve.people.assign(**columns))
    twelve.group(*given, "--cv", "loo")  # which leaves out one family at a time
    assert read_tsv(twelve.out / "group/main/predictions.tsv")["fold"].nunique() == 12
    twelve.group(*given, "--exclude", "sex=M")
    assert twelve.listed().query("included")["sex"].tolist() == ["female"] * 8
    twelve.group(*given, "--exclude", "qc=unknown")
    assert twelve.listed()["included"].sum() == 8


def test_only_the_values_in_use_count_as_inputs(twelve, tmp_path):
    def in_use(**columns):
        study = load(twelve.out, save_tsv(tmp_path / "people.tsv", twelve.people.assign(**columns)))
        return analyse(study, models=["pearson"], n_permutations=0, cv_repeats=1, nprocs=1).facts.inputs

    assert in_use(age=20, note="a") == in_use(age=20, note="b") != in_use(age=21, note="a")


def test_a_model_of_the_first_release_gets_its_columns_as_they_were(twelve, tmp_path):
    columns = {"sex": ["M", "male", "F"] * 4, "coil": [1, 2, 3] * 4, "interview_age": [120, 132, 144] * 4}
    table = save_tsv(tmp_path / "people.tsv", twelve.people.assign(**columns))
    table.with_suffix(".json").write_text(json.dumps({"coil": {"Levels": {"1": "a", "2": "b", "3": "c"}}}))
    cohort = Plan(load(twelve.out, table), Options.of()).cohort

    def first_rows(names, as_written):
        stored = {"name": "pearson", "regions": REGIONS, "choices": {}, "baseline": []}
        described = completed_description(stored | {"covariates": list(columns), "nuisance": names}, Networks())
        nuisance = [terms.Term(**term) for term in described["nuisance"]]
        values = terms.term_values(cohort, nuisance, as_written=as_written)
        terms.check_coding(cohort, nuisance, values)
        return values[:3].tolist()

    old = first_rows(["sex=f", "sex=m", "sex=male", "coil", "interview_age"], as_written=True)
    assert old == [[0, 1, 0, 1, 120], [0, 0, 1, 2, 132], [1, 0, 0, 3, 144]]
    new = first_rows(["sex=female", "sex=male", "coil=1", "interview_age"], as_written=False)
    assert new == [[0, 1, 1, 10], [0, 1, 0, 11], [1, 0, 0, 12]]
    with pytest.raises(InputError, match="'sex' is coded differently from the model's 1 and 2"):
        first_rows(["sex=1", "sex=2"], as_written=False)


@pytest.mark.parametrize("classes", [("1", "99"), ("control", "unknown")])
def test_a_class_that_looks_missing_is_kept_when_it_is_named(tmp_path, classes):
    lab = Lab(tmp_path)
    lab.people["diagnosis"] = classes * 4
    lab.add().participants().group("--positive-class", classes[1])
    assert read_tsv(lab.out / "group/main/participants.tsv", dtype=str)["label"].tolist() == list(classes * 4)
