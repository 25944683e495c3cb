import pytest

from benchmarks import adjusted
from benchmarks.cohorts import load_cohort, write_as_xcpd
from tests.support import fbnapp, read_tsv


def test_the_papers_models_give_the_reference_figures_on_nyu(real_data, tmp_path):
    """The figures come from an independent implementation of the definitions."""
    data, output = write_as_xcpd(load_cohort(real_data, "NYU"), tmp_path / "data"), tmp_path / "out"
    fbnapp(data, output, "participant")
    fbnapp(data, output, "group", "--cv", "loo", "--models", "multiview", "pearson", "fusion", "coactivity")
    metrics = read_tsv(output / "group/main/metrics.tsv").set_index(["model", "metric"]).sort_index()
    for model, expected in {"pearson": (0.697, 0.781), "fusion": (0.720, 0.762), "coactivity": (0.737, 0.791)}.items():
        assert metrics["value"][model][["accuracy", "auc"]].tolist() == pytest.approx(expected, abs=0.03)
    primary = metrics.loc[("multiview", "auc"), :]
    assert primary["p_value"] < 0.01
    assert primary["ci_high"] - primary["ci_low"] < 0.25


def test_labels_that_follow_age_rarely_go_beyond_the_confounds(real_data):
    means = adjusted.scenario("Age (NYU)", draws=40)
    assert means["headline"] > 0.6
    assert means["adjusted"] == pytest.approx(0.5, abs=0.03)
    assert means["beyond-confounds"] <= 0.125
    assert means["covers"] >= 0.85
