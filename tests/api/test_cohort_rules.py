"""Choosing people by rules, holding some out, and naming classes."""

import json

import numpy as np
import pandas as pd
import pytest

import fbnapp
from fbnapp.reports.characteristics import characteristics
from fbnapp.reports.flow import Flow
from fbnapp.reports.group_methods import group_level
from tests.support import fbnapp as command
from tests.support import read_tsv, simulated_scan, write_xcpd

QUICK = {"models": ["multiview"], "n_permutations": 0, "cv_repeats": 1, "cv_folds": 3, "nprocs": 1}
NUMBER = np.arange(60)
PEOPLE = pd.DataFrame(
    {
        "participant_id": [f"sub-{number:02d}" for number in NUMBER],
        "DX_GROUP": np.where(NUMBER % 2, "ASD", "control"),
        "SITE_ID": np.repeat(["NYU", "YALE", "Basel, CH"], 20),
        "AGE_AT_SCAN": np.where(NUMBER == 0, np.nan, 5 + NUMBER % 20),
        "Gender": np.where(NUMBER % 5, "M", "female"),
        "func_mean_fd": NUMBER % 4 / 10,
        "age>18": np.where(NUMBER % 20 > 13, "yes", "no"),
        "ados": np.where(NUMBER % 2, NUMBER % 7, -9999),
    }
)
RNG = np.random.default_rng(0)
SCANS = [simulated_scan(RNG, 100 - 20 * (number < 6), coupling=2 * (number % 2)) for number in NUMBER]
AGE = PEOPLE["AGE_AT_SCAN"]


def analysed(people=PEOPLE, scans=SCANS, **options):
    return fbnapp.analyse(fbnapp.Study(scans, people, tr=2), **QUICK | options)


@pytest.mark.parametrize(
    ("rule", "meets"),
    [
        ("age<=18", AGE <= 18),
        (" Age At Scan ≥ 7,5 ", AGE >= 7.5),
        ("age<216 months", AGE < 18),
        ("age!=6", AGE.notna() & (AGE != 6)),
        ("age==6,7,8,9.0,10,11", AGE.isin(range(6, 12))),
        ("sex=male", NUMBER % 5 > 0),
        ("site=nyu, Yale", NUMBER < 40),
        ("site=Basel, CH", NUMBER >= 40),
        ("site!=NYU", NUMBER >= 20),
        ("mean_fd<0.2", NUMBER % 4 < 2),
        ("kept_frames>90", NUMBER >= 6),
        ("age>18=no", NUMBER % 20 <= 13),
        ("participant_id=0,sub-01,2,3,4,5,6,7", NUMBER < 8),
    ],
)
def test_a_rule_picks_the_same_people_to_include_or_to_exclude(rule, meets):
    assert analysed(include=rule).participants["included"].tolist() == list(meets)
    if PEOPLE["DX_GROUP"][~meets].value_counts().min() >= 4:
        assert analysed(exclude=rule).participants["included"].tolist() == list(~meets)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": "agee<18"}, "no column 'agee' for --include. Did you mean 'age'"),
        ({"include": "age>99"}, "matches nobody. 'AGE_AT_SCAN' has numbers from 5 to 24 years"),
        ({"exclude": "mean_fd>2"}, "matches nobody"),
        ({"include": "site=NYU,Yael"}, "no value 'Yael'.*It has Basel, CH, NYU and YALE"),
        ({"include": "age=6-18"}, "For a range, give two rules"),
        ({"include": "6<=age<=18"}, "For a range, give two rules"),
        ({"include": "age=>10"}, "write >= in place of =>"),
        ({"include": "age<1,000"}, "could mean 1000 or 1"),
        ({"include": ["site=NYU", "site=YALE"]}, "list the values with commas"),
        ({"class_names": "ASD=a,control=b"}, "Give each by itself"),
        ({"include": "site>2"}, "needs numbers"),
        ({"include": "age<2mm"}, "is in years"),
        ({"include": "age<__import__('os').getpid()"}, "not one number"),
        ({"include": "age"}, "in quotes"),
        ({"include": ["age<7", "age>9"]}, "nobody is left"),
        ({"include": "site=NYU", "test_on": "site=YALE"}, "matches none of the 20 people"),
        ({"test_on": "age>5"}, "leaves too few unrelated people"),
        ({"test_on": ["diagnosis=ASD", "site=NYU"]}, "only people who have 'ASD'"),
        ({"correlates": "site"}, "needs numbers that vary, or two categories"),
        ({"class_names": ["ASD=x", "control=X"]}, "two classes"),
        ({"class_names": {"ASD": "n/a"}}, "missing value"),
    ],
)
def test_a_slip_is_refused_with_what_there_is(options, message):
    with pytest.raises(fbnapp.InputError, match=message):
        analysed(**options)


def test_a_plain_number_for_a_column_in_months_is_ambiguous():
    people = PEOPLE.drop(columns="AGE_AT_SCAN").assign(interview_age=12 * AGE)
    with pytest.raises(fbnapp.InputError, match=r"as in 216months"):
        analysed(people, include="interview_age<=216")
    for rule in ("interview_age<=216months", "age<=18"):
        assert analysed(people, include=rule).participants["included"].tolist() == list(AGE <= 18)


def test_an_unreadable_value_stops_a_rule_only_for_someone_who_is_still_in():
    people = PEOPLE.assign(iq=["1O5", *(90 + NUMBER[1:])])
    with pytest.raises(fbnapp.InputError, match="sub-00 has '1O5'"):
        analysed(people, include="iq>95")
    assert len(analysed(people, include="iq>95", exclude="participant_id=sub-00").included) == 54


def test_the_flow_counts_each_person_once_and_says_who_had_no_value():
    results = analysed(include=["age<=18", "sex=M"], exclude=["ados>5"], covariates=["age", "mean_fd"])
    assert Flow.of(results).with_data == {
        "no value for --include age<=18": 1,
        "does not meet --include age<=18": 18,
        "does not meet --include sex=M": 8,
        "left out by --exclude ados>5": 3,
    }
    assert "People with no value for --exclude ados>5 (15) stay in the analysis." in str(results)
    assert "30 participants (ASD, n = 15; control, n = 15) from 3 sites" in group_level(results)
    assert "age was at most 18 years and sex was M" in group_level(results)
    assert "1 whose age was missing, 18 whose age was over 18 years, 8 whose sex was not M and" in group_level(results)
    assert {"age", "mean_fd"} <= set(results.facts.adjusted_for)


def test_table_1_has_every_column_in_use():
    results = analysed(correlates="ados", exclude="age>18=yes")
    groups = dict(list(results.included.groupby("label")))
    rows = {row[0].strip(): row[1:] for row in characteristics(results, groups, "").rows}
    kept = PEOPLE[NUMBER % 20 <= 13]
    patients, controls = (own["func_mean_fd"] for _, own in kept.groupby("DX_GROUP"))
    expected = (controls.mean() - patients.mean()) / np.sqrt((controls.var() + patients.var()) / 2)
    assert float(rows["Mean FD (mm)"][2]) == pytest.approx(expected, abs=0.005)
    assert (rows["ados"][-1], rows["Age (years)"][-1], rows["no"][0]) == ("0 / 21", "0 / 1", "21 (100%)")


def test_a_held_out_site_gets_the_scores_of_its_own_fold_and_of_the_saved_model():
    models = ["multiview", "pearson", "covariates"]
    held_out = analysed(test_on="site=YALE", models=models, cv_folds=None, cv_repeats=None, n_permutations=99)
    by_site = analysed(cv="leave-site-out", models=models).predictions
    by_site = by_site[by_site["participant_id"].isin(PEOPLE["participant_id"][20:40])]
    columns = ["score", "probability", "threshold"]
    np.testing.assert_allclose(held_out.predictions[columns], by_site[columns], atol=1e-7)
    applied = held_out.predict(fbnapp.Study(SCANS[20:40], PEOPLE[20:40], tr=2))
    np.testing.assert_allclose(applied[columns], held_out.predictions[columns][:20], atol=1e-6)
    assert "In 20 held-out people (site=YALE), after training on the other 40" in str(held_out)
    assert "p = 0.010, the lowest that 99 permutations can give" in str(held_out)


def test_the_test_sets_labels_reach_no_prediction():
    flipped = PEOPLE.assign(DX_GROUP=np.where((NUMBER % 2 == 1) ^ (NUMBER >= 40), "ASD", "control"))
    before, after = (analysed(people, test_on="site=Basel, CH") for people in (PEOPLE, flipped))
    pd.testing.assert_frame_equal(before.predictions.drop(columns="label"), after.predictions.drop(columns="label"))
    auc = [results.metrics.set_index("metric")["value"]["auc"] for results in (before, after)]
    assert auc[0] == pytest.approx(1 - auc[1])
    assert auc[0] > 0.8


def test_nothing_is_claimed_of_a_class_that_the_test_set_lacks():
    people = PEOPLE.assign(DX_GROUP=np.where(NUMBER % 4 + NUMBER // 40 * 4 == 0, "ADHD", PEOPLE["DX_GROUP"]))
    summary = str(analysed(people, test_on="site=Basel, CH"))
    assert "The groups ASD and control can" in summary
    assert "Nobody of ADHD was tested" in summary


def test_codes_that_run_the_other_way_do_not_swap_a_saved_models_classes():
    trained = analysed(PEOPLE.assign(DX_GROUP=2 - NUMBER % 2)[:40], SCANS[:40], positive_class="1")
    other = fbnapp.Study(SCANS[40:], PEOPLE.assign(DX_GROUP=1 + NUMBER % 2)[40:], tr=2)
    options = {"apply_model": trained, "class_names": {2: "ASD", 1: "control"}, "n_permutations": 0, "nprocs": 1}
    with pytest.raises(fbnapp.InputError, match=r"here stands for control.*--positive-class"):
        fbnapp.analyse(other, **options)
    assert fbnapp.analyse(other, positive_class="ASD", **options).metrics.set_index("metric")["value"]["auc"] > 0.8


def test_relatives_and_copies_of_the_test_set_are_not_trained_on():
    family = [{0: "a", 20: "a", 2: "b", 4: "b"}.get(number) for number in NUMBER]
    scans = [SCANS[22] if number == 2 else scan for number, scan in enumerate(SCANS)]
    results = analysed(PEOPLE.assign(family_id=family), scans, test_on="site=YALE")
    reasons = results.participants.dropna(subset="reason").set_index("participant_id")["reason"]
    assert list(reasons.index) == ["sub-00", "sub-02", "sub-04"]
    assert reasons.str.contains("in the test set").all()
    assert results.participants["split"].value_counts().to_dict() == {"training": 37, "test": 20}
    assert results.fitted().training.participants == 37


def test_subgroups_correlates_and_the_curve_follow_from_the_predictions():
    results = analysed(correlates="ados", site_column="none")
    people = results.included.merge(results.predictions.drop(columns="label"))
    table = results.subgroup_metrics.query("metric == 'accuracy'").set_index("level")
    assert table["participants"].to_dict() == {"M": 48, "female": 12, "5 to 11": 20, "12 to 18": 21, "19 to 24": 18}
    for level, among in {"female": people["sex"] == "female", "12 to 18": people["age"].between(12, 18)}.items():
        assert table["value"][level] == pytest.approx((people["label"] == people["predicted"])[among].mean())
    ados = results.correlates.query("variable == 'ados'").set_index("class")["correlation"]
    assert ados["ASD"] == pytest.approx(people["score"].corr(people["ados"], "spearman"))
    assert np.isnan(ados["control"])
    curve = results.learning_curve.query("metric == 'auc'")
    assert curve["participants"].tolist() == [10, 20, 40]
    assert curve["value"].iloc[-1] == results.metrics.set_index("metric")["value"]["auc"]


def test_coded_classes_get_their_names_from_the_sidecar_or_the_option(tmp_path):
    data, output = write_xcpd(tmp_path / "data", PEOPLE.assign(DX_GROUP=2 - NUMBER % 2), SCANS), tmp_path / "out"
    command(data, output, "participant")
    quick = "group", "--models", "multiview", "--n-permutations", 0, "--cv-repeats", 1, "--analysis-name"

    def predictions(name, *options):
        command(data, output, *quick, name, *options)
        return read_tsv(output / "group" / name / "predictions.tsv", dtype={"label": str})

    coded = predictions("coded", "--positive-class", 1, "--include", "site=NYU,YALE")
    named = predictions("named", "--class-names", "1=ASD", "2=control", "--include", "site=NYU,YALE")
    assert named["label"].tolist() == coded["label"].map({"1": "ASD", "2": "control"}).tolist()
    assert named["score"].equals(coded["score"])
    assert set(read_tsv(output / "group/named/edges.tsv")["direction"]) <= {"higher in ASD", "higher in control"}

    (data / "participants.json").write_text(json.dumps({"DX_GROUP": {"Levels": {"1": "Autism", "2": "Control"}}}))
    for model in ("coded", "named"):
        options = "--apply-model", output / "group" / model / "models/multiview", "--exclude", "site=NYU,YALE"
        applied = predictions(f"{model}-applied", *options)
        assert applied.groupby("label")["probability"].mean().round().to_dict() == {"Autism": 1, "Control": 0}


def test_predictions_for_another_study_name_its_labels_as_they_name_the_classes():
    rng = np.random.default_rng(0)
    first, second = (
        fbnapp.Study([simulated_scan(rng, coupling=2 * (row % 2)) for row in range(20)], people, tr=2)
        for people in [pd.DataFrame({"diagnosis": [1, 2] * 10})] * 2
    )
    results = fbnapp.analyse(first, class_names={1: "control", 2: "patient"}, positive_class="2", **QUICK)
    predictions = results.predict(second)
    assert list(predictions["label"]) == ["control", "patient"] * 10
    assert (predictions["label"] == predictions["predicted"]).mean() > 0.7
