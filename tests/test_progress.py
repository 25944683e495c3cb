import logging
import time

import numpy as np
import pandas as pd

import fbnapp
from fbnapp import progress
from fbnapp.analysis import validation


def test_a_long_step_is_not_silent(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_SECONDS_TO_FIRST_LINE", 0.01)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.01)

    def wait_for(text):
        deadline = time.monotonic() + 10
        while text not in caplog.text:
            assert time.monotonic() < deadline
            time.sleep(0.005)

    with caplog.at_level(logging.INFO, "fbnapp"), progress.progress("Work", 4) as tick:
        wait_for("Work: 0 of 4, still on the first")
        tick(1.5)
        wait_for("Work: 1 of 4, about")


def test_the_estimate_knows_that_forests_are_slow(monkeypatch, caplog):
    scans = list(np.random.default_rng(0).normal(size=(20, 70, 5)))
    study = fbnapp.Study(scans, pd.DataFrame({"diagnosis": ["patient", "control"] * 10}), tr=2)
    monkeypatch.setattr(validation, "_LONG_SECONDS", 0.3)
    options = {"models": ["pearson"], "n_permutations": 0, "cv_folds": 3, "cv_repeats": 1, "nprocs": 1}
    with caplog.at_level(logging.INFO, "fbnapp"):
        for classifier in ("svm", "forest"):
            fbnapp.analyse(study, classifier=classifier, **options)
            assert ("roughly" in caplog.text) == (classifier == "forest")


def test_a_long_analysis_says_so_before_its_first_model(monkeypatch, caplog):
    scans = list(np.random.default_rng(0).normal(size=(12, 70, 5)))
    study = fbnapp.Study(scans, pd.DataFrame({"diagnosis": ["patient", "control"] * 6}), tr=2)
    options = {"models": ["pearson"], "n_permutations": 0, "nprocs": 1}
    with caplog.at_level(logging.INFO, "fbnapp"):
        fbnapp.analyse(study, **options)
        assert "roughly" not in caplog.text
        caplog.clear()
        monkeypatch.setattr(validation, "_LONG_SECONDS", 0)
        fbnapp.analyse(study, **options)
    assert caplog.text.index("will take roughly") < caplog.text.index("Model pearson")
