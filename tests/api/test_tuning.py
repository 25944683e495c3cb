"""Tuning the fusion with and without drafts. All signals are simulated."""

import numpy as np
import pandas as pd
import pytest

import fbnapp
from fbnapp.networks import fusion
from tests.support import simulated_scan

QUICK = {"cv_folds": 3, "cv_repeats": 1, "n_permutations": 0, "nprocs": 1}


@pytest.fixture(scope="module")
def study():
    rng, people = np.random.default_rng(0), pd.DataFrame({"diagnosis": ["control", "patient"] * 10})
    return fbnapp.Study([simulated_scan(rng, coupling=0.4 * (row % 2)) for row in range(20)], people, tr=2)


@pytest.mark.parametrize("no_drafts", [False, True])
def test_drafts_sway_the_choices_and_are_named_unless_they_are_off(study, no_drafts, monkeypatch, tmp_path):
    options = QUICK | {"no_drafts": no_drafts}
    usual = fbnapp.analyse(study, models=["fusion"], tune=True, **options)
    monkeypatch.setattr(fusion, "DRAFT_ROUNDS", 1)
    rougher = fbnapp.analyse(study, models=["fusion"], tune=True, **options)
    assert usual.table("tuning").equals(rougher.table("tuning")) == no_drafts

    usual.save(tmp_path / "analysis")
    methods = " ".join((tmp_path / "analysis/methods.md").read_text().split())
    assert ("compared after 15 rounds" not in methods) == no_drafts


def test_the_defaults_stand_where_the_chosen_draft_dies_out_when_it_is_finished(study, monkeypatch):
    monkeypatch.setattr(fusion, "DRAFT_ROUNDS", 1)  # too few for the largest penalties to prune everything
    results = fbnapp.analyse(study, models=["fusion"], tune=True, **QUICK)
    assert results.table("tuning").query("setting == 'fusion_alpha'")["value"].max() < 10
    assert results.predictions["score"].notna().all()
