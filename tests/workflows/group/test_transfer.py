import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fbnapp import InputError, Study
from fbnapp import analyse as analyse_study
from fbnapp.learning.catalog import DEFAULT_MODELS
from tests.support import fbnapp, read_tsv, simulated_scan, simulated_study

QUICK = "--n-permutations", 0


@pytest.mark.parametrize(
    ("models", "options"),
    [
        ([*DEFAULT_MODELS, "coactivity-js"], []),
        (["multiview", "pearson", "tangent"], ["--harmonize", "center", "--covariates", "age", "sex"]),
        (["multiview", "pearson"], ["--harmonize", "combat"]),
        (["sparse"], ["--tune"]),
        (["pearson"], ["--classifier", "forest"]),
    ],
)
def test_a_saved_model_scores_a_new_site_as_its_fold_does(analyse, models, options):
    options = "--models", *models, *options, *QUICK
    folds = read_tsv(analyse(*options, "--cv", "leave-site-out") / "predictions.tsv").query("fold == 3")
    trained = analyse(*options, "--exclude", "site=C", "--cv", "leave-site-out")
    for model in models:
        applied = analyse("--apply-model", trained / "models" / model, "--exclude", "site=A", "site=B")
        expected = folds[folds["model"] == model]
        found = read_tsv(applied / "predictions.tsv")
        assert found["participant_id"].tolist() == expected["participant_id"].tolist()
        np.testing.assert_allclose(found["score"], expected["score"], atol=1e-6)


@pytest.fixture
def model(analyse):
    return analyse("--models", "multiview", *QUICK) / "models/multiview"


@pytest.fixture
def new(tmp_path):
    simulated_study(tmp_path / "data", 10, classes=("2", "1"), effect=4, seed=5)
    return tmp_path / "data", tmp_path / "out"


def test_new_labels_are_mapped_by_the_positive_class(model, new):
    fbnapp(*new, "participant")
    assert "--positive-class" in fbnapp(*new, "group", "--apply-model", model, expect=1).text
    text = fbnapp(*new, "group", "--apply-model", model, "--positive-class", 1).text
    predictions = read_tsv(new[1] / "group/main/predictions.tsv")
    assert (predictions["label"] == predictions["predicted"]).all()
    assert predictions["distance"].between(0.6, 1.6).all()
    assert "upstream denoising of the new data is unknown" in text


def test_it_predicts_without_labels_and_says_that_the_tr_differs(model, new):
    (new[0] / "participants.tsv").unlink()
    for sidecar in new[0].glob("sub-*/func/*.json"):
        sidecar.write_text('{"RepetitionTime": 2.5}')
    fbnapp(*new, "participant")
    assert (
        "The TR differs: 2.5 here, and 2.0 in training"
        in fbnapp(*new, "group", "--apply-model", model, reports=True).text
    )
    assert read_tsv(new[1] / "group/main/predictions.tsv")["predicted"].tolist() == ["control", "patient"] * 5
    assert not (new[1] / "group/main/metrics.tsv").exists()


@pytest.mark.parametrize(
    ("setting", "user", "refusal"),
    [
        (("--fusion-rank", 5), "fusion", "--fusion-rank 50 against 5"),
        (("--coactivity-eta", 0.25), "coactivity", "--coactivity-eta 1 against 0.25"),
    ],
)
def test_a_model_is_refused_only_over_settings_that_it_uses(analyse, new, setting, user, refusal):
    names = ["multiview", "fusion", "coactivity"]
    models = analyse("--models", *names, *QUICK) / "models"
    data, usual, other = *new, new[1].with_name("other")
    fbnapp(data, usual, "participant")
    fbnapp(data, other, "participant", *setting)

    def apply(name, output, expect=0):
        options = "--apply-model", models / name, "--positive-class", 1, "--analysis-name", name
        return fbnapp(data, output, "group", *options, expect=expect).text

    assert refusal in apply(user, other, expect=1)
    names.remove(user)
    for name in names:
        apply(name, usual)
        apply(name, other)
        expected, found = (read_tsv(output / "group" / name / "predictions.tsv") for output in (usual, other))
        np.testing.assert_allclose(found["score"], expected["score"], atol=1e-6)


def test_other_regions_are_refused(model, tmp_path):
    simulated_study(tmp_path / "data", 4, regions=[f"R{n}" for n in range(2, 14)])
    fbnapp(tmp_path / "data", tmp_path / "out", "participant")
    text = fbnapp(tmp_path / "data", tmp_path / "out", "group", "--apply-model", model, expect=1).text
    assert "R1 and R13 are in one atlas only" in text


def test_loading_runs_no_code_and_checks_the_version(analyse, model, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    arrays = dict(np.load(model))
    header = json.loads(arrays["header"].item())
    (tmp_path / "pickle").write_bytes(pickle.dumps(Marker()))
    np.savez(tmp_path / "object", **arrays | {"model.weights": np.array([Marker()])})
    np.savez(tmp_path / "future", **arrays | {"header": json.dumps(header | {"format_version": 99})})
    for name, cause in {
        "pickle": "not a model",
        "object.npz": "damaged",
        "future.npz": "version is 99",
        "absent": "No such file",
    }.items():
        analyse("--apply-model", tmp_path / name, expect=1)
        assert cause in analyse.text
    assert not (tmp_path / "ran").exists()


def test_what_format_version_1_stored_still_opens(tmp_path):
    """The archive holds a simulated study's outputs as that version wrote them. Never regenerate it."""
    shutil.unpack_archive(Path(__file__).with_name("format_1.tar.xz"), tmp_path, filter="data")
    data, output = tmp_path / "data", tmp_path / "out"
    fbnapp(data, output, "group", "--reports-only", reports=True)
    fbnapp(data, output, "participant", "--reports-only", "--participant-label", "001", reports=True)
    for model in ("multiview", "pearson", "tangent", "covariates", "coactivity-js"):
        fbnapp(
            data,
            output,
            "group",
            "--apply-model",
            output / "group/main/models" / model,
            "--analysis-name",
            "now",
            "--overwrite",
        )
        then, now = (read_tsv(output / "group" / name / "predictions.tsv") for name in (f"applied-{model}", "now"))
        np.testing.assert_allclose(now["score"], then["score"], atol=1e-5)


@pytest.mark.parametrize("old_name", ["{from_0}", "Mean_{from_1}", "R{from_1}_hash-0a"])
def test_a_model_knows_its_regions_under_the_names_that_the_first_release_misread(old_name):
    names = [old_name.format(from_0=number, from_1=number + 1) for number in (2, 0, 1)]
    rng = np.random.default_rng(0)

    def study(regions):
        scans = [simulated_scan(rng, regions=3, pair=(0, 1)) for _ in range(8)]
        return Study(scans, {"diagnosis": ["control", "patient"] * 4}, tr=2, regions=regions)

    today = analyse_study(study(names), models=["pearson"], n_permutations=0, cv_repeats=1, nprocs=1).fitted()
    version_1 = replace(today.training.provenance, method_version=1)
    old = replace(today, training=replace(today.training, provenance=version_1))
    others = study(["R1", "R2", "R3"])
    assert [region.name for region in analyse_study(others, apply_model=old, nprocs=1).regions] == ["R3", "R1", "R2"]
    with pytest.raises(InputError, match="in one atlas only"):
        analyse_study(others, apply_model=today, nprocs=1)
