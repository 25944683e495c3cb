"""Kinds of feature and models that live outside the package."""

from dataclasses import dataclass

import numpy as np
import pytest

import fbnapp
from fbnapp.errors import UsageError

QUICK = {"cv_folds": 4, "cv_repeats": 1, "n_permutations": 39}


class RankCorrelation(fbnapp.Edges):
    name = "spearman"
    description = "rank correlations between regions"

    def network(self, frames):
        return np.corrcoef(frames.argsort(axis=0).argsort(axis=0), rowvar=False)


class Amplitude(fbnapp.FeatureKind):
    name = "amplitude"
    description = "each region's standard deviation"

    def compute(self, scan, settings):
        return np.nanstd(np.vstack(scan.runs), axis=0)

    def columns(self, regions, settings):
        return fbnapp.Columns.of(np.arange(regions), np.arange(regions), self.name)


def strongest(results, model):
    return results.edges.query("model == @model").iloc[0][["region_a", "region_b", "feature"]].tolist()


def test_they_are_validated_named_and_reported(folders, tmp_path):
    models = [fbnapp.Model("ranks", "ridge", RankCorrelation()), fbnapp.Model("loudness", "logistic", Amplitude())]
    results = fbnapp.analyse(fbnapp.load(folders[1]), models=models, nprocs=2, **QUICK)

    aucs = results.metrics.query("metric == 'auc'").set_index("model")
    assert (aucs["value"] > 0.9).all()
    assert aucs.loc["ranks", "p_value"] == 1 / 40
    assert strongest(results, "ranks") == ["R1", "R6", "spearman"]
    assert strongest(results, "loudness") in (["R1", "R1", "amplitude"], ["R6", "R6", "amplitude"])

    folder = results.save(tmp_path / "mine")
    report, methods = ((folder / name).read_text(encoding="utf-8") for name in ("report.html", "methods.md"))
    for words in ("ranks", "loudness", "rank correlations between regions"):
        assert words in report
        assert words in methods
    assert "joint embedding" not in methods
    assert "co-activity" not in methods


@pytest.mark.parametrize("features", ["pearson", RankCorrelation(), ["sparse", "pearson"]])
def test_ridge_names_the_planted_connection_though_regions_are_missing(cohort, features):
    people, scans = cohort[0], np.array(cohort[1])
    scans[:20, :, 2] = np.nan  # left out for everyone, so the later regions move up
    scans[31, :, 9] = np.nan
    results = fbnapp.analyse(fbnapp.Study(scans, people), models=[fbnapp.Model("mine", "ridge", features)], **QUICK)
    assert strongest(results, "mine")[:2] == ["1", "6"]


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (lambda frames: np.corrcoef(frames), "shape"),
        (lambda frames: frames[1:].T @ frames[:-1], "not symmetric"),
        (lambda frames: np.full((12, 12), np.inf), "infinite"),
    ],
)
def test_a_faulty_network_is_refused(cohort, network, message):
    kind = RankCorrelation()
    kind.network = network
    with pytest.raises(UsageError, match=message):
        fbnapp.analyse(fbnapp.Study(cohort[1], cohort[0]), models=[fbnapp.Model("mine", "ridge", kind)], **QUICK)


@dataclass
class Seed(fbnapp.FeatureKind):
    seed: int
    name = "seed"
    description = "correlations with a seed"

    def compute(self, scan, settings):
        frames = np.vstack(scan.runs)
        return np.where(np.arange(scan.regions) == self.seed, 0, np.corrcoef(frames.T)[self.seed])

    def columns(self, regions, settings):
        return fbnapp.Columns.of(np.full(regions, self.seed), np.arange(regions), self.name)


def test_a_region_keeps_its_number_when_an_earlier_one_is_left_out(cohort):
    people, scans = cohort[0], np.array(cohort[1])
    scans[:20, :, 2] = np.nan
    results = fbnapp.analyse(fbnapp.Study(scans, people), models=[fbnapp.Model("seed", "ridge", Seed(5))], **QUICK)
    assert strongest(results, "seed") == ["6", "1", "seed"]


def test_results_of_changed_code_do_not_replace_the_earlier_ones(cohort, tmp_path):
    study = fbnapp.Study(cohort[1], cohort[0])
    first, second = (fbnapp.analyse(study, models=[fbnapp.Model("m", "ridge", Seed(n))], **QUICK) for n in (5, 3))
    first.save(tmp_path, report=False)
    first.save(tmp_path, report=False)
    with pytest.raises(fbnapp.InputError, match="another analysis"):
        second.save(tmp_path, report=False)


def test_a_kind_cannot_change_the_study(cohort):
    kind = Amplitude()
    kind.compute = lambda scan, settings: scan.runs[0].fill(0)
    with pytest.raises(ValueError, match="read-only"):
        fbnapp.analyse(fbnapp.Study(cohort[1], cohort[0]), models=[fbnapp.Model("m", "svm", kind)], **QUICK)
