"""What the summary and the methods say of a permutation test. All signals are simulated."""

import numpy as np
import pandas as pd
import pytest

import fbnapp
from tests.support import simulated_scan

QUICK = {"cv_folds": 3, "cv_repeats": 1, "n_permutations": 19, "nprocs": 1}


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"diagnosis": ["control", "patient"] * 12, "site": np.repeat(["A", "B", "C"], 8)})
    return fbnapp.Study([simulated_scan(rng, coupling=0.8 * (row % 2)) for row in range(24)], people, tr=2)


def summary_and_methods(results, folder):
    results.save(folder / "analysis")
    return " ".join(str(results).split()), " ".join((folder / "analysis/methods.md").read_text().split())


def test_each_p_value_stands_beside_the_value_that_was_tested(study, tmp_path):
    results = fbnapp.analyse(study, models=["multiview", "pearson"], permute_all=True, **QUICK)
    summary, methods = summary_and_methods(results, tmp_path)
    luck = results.table("permutations").query("model == 'pearson'")["auc_within_site"].mean()
    tested = f"testing {results.facts.tested_on_fixed_folds['pearson']['auc_within_site']:.2f} against {luck:.2f}"
    assert summary.count("testing 0") == summary.count(tested) == 1
    assert 'The value after "testing"' in summary
    assert tested in (tmp_path / "analysis/report.html").read_text()
    assert "For pearson, what was tested was the result of one further cross-validation" in methods


def test_a_primary_model_s_tested_value_is_set_against_what_luck_gives_it(study):
    results = fbnapp.analyse(study, models=["pearson"], **QUICK)
    luck = results.table("permutations")["auc_within_site"].mean()
    assert f"where shuffled labels averaged {luck:.2f})" in " ".join(str(results).split())


def test_leaving_sites_out_tests_the_headline_itself(study, tmp_path):
    options = QUICK | {"cv": "leave-site-out", "permute_all": True}
    summary, methods = summary_and_methods(fbnapp.analyse(study, models=["multiview", "pearson"], **options), tmp_path)
    assert "testing" not in summary
    assert "each with new fits" in methods
    assert "further cross-validation" not in methods


def test_leaving_sites_out_tests_a_tuned_model_at_its_defaults(study, tmp_path):
    options = QUICK | {"cv": "leave-site-out", "models": ["pearson"]}
    tuned, plain = fbnapp.analyse(study, tune=True, **options), fbnapp.analyse(study, **options)
    headline = plain.metrics.set_index("metric").loc["auc_within_site"]
    assert tuned.facts.tested_on_fixed_folds["pearson"]["auc_within_site"] == pytest.approx(headline["value"])
    methods = summary_and_methods(tuned, tmp_path)[1]
    assert "pearson had the default settings" in methods
    assert "then pooled" not in methods


def test_a_test_that_cannot_be_made_is_explained(study):
    summary = " ".join(str(fbnapp.analyse(study, models=["fusion"], tune=True, fusion_alpha=1000, **QUICK)).split())
    assert "The model fusion has no permutation test" in summary
    assert "have none of the features" not in summary
