"""The manual's examples that need no download."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fbnapp import load_results
from tests.support import fbnapp, read_tsv, simulated_study

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def examples(page, language):
    return "\n".join(blocks(page, language))


def run_in_bash(page, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", examples(page, "bash")], cwd=folder, env=environment, check=True)


def test_the_tutorial(tmp_path):
    run_in_bash("tutorial.md", tmp_path)
    assert (tmp_path / "results/sub-01.html").exists()
    for analysis in ("main", "adjusted", "men"):
        metrics = read_tsv(tmp_path / "results/group" / analysis / "metrics.tsv")
        assert metrics.query("model == 'multiview' and metric == 'auc'")["value"].item() > 0.8


def test_the_abide_page(real_data, tmp_path):
    """The download is stood in for by the real phenotype file, and real time series under their real names."""
    phenotypes = real_data / "tables/abide_pcp/Phenotypic_V1_0b_preprocessed1.csv"
    (folder := tmp_path / "abide/ABIDE_pcp/dparsf/filt_global").mkdir(parents=True)
    shutil.copy(phenotypes, folder.parents[1])
    table, series = pd.read_csv(phenotypes), np.load(real_data / "cohorts/abide/AAL116.npz")
    table = table[table["SITE_ID"].isin(["NYU", "YALE"]) & ("sub-00" + table["SUB_ID"].astype(str)).isin(series.files)]
    header = (real_data / "tables/abide_pcp/NYU_0050952_rois_aal.1D").read_text().splitlines()[0]
    for number, name in zip(table["SUB_ID"], table["FILE_ID"], strict=True):
        np.savetxt(folder / f"{name}_rois_aal.1D", series[f"sub-00{number}"], "%.6g", "\t", header=header, comments="")
    run_in_bash("abide.md", tmp_path)

    results = load_results(tmp_path / "out/group/boys")
    boys = table.query("SEX == 1 and 6 <= AGE_AT_SCAN <= 18 and func_mean_fd < 0.2")
    assert set(results.included["participant_id"]) == {f"sub-00{number}" for number in boys["SUB_ID"]}
    assert results.predictions["participant_id"].nunique() == (boys["SITE_ID"] == "YALE").sum()
    assert results.facts.classes == ["control", "ASD"]
    assert results.metrics.query("model == 'multiview' and metric == 'auc'")["value"].item() > 0.6
    assert -1 < results.correlates.set_index(["variable", "class"])["correlation"]["ADOS_GOTHAM_TOTAL", "ASD"] < 1


def test_the_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated_study(Path("data"), classes=("control", "ASD"))
    fbnapp("data", "out", "participant")
    names = {}
    exec(examples("api.md", "python"), names)
    assert Path("out/group/mine/report.html").exists()
    assert names["compared"].metrics["model"].unique().tolist() == ["multiview", "mine", "variances"]
    assert names["partial"].edges.loc[0, ["region_a", "region_b", "feature"]].tolist() == ["1", "11", "partial"]
    assert names["tensor"].shape == (4, 20, 20)
    assert min(names["search"].best_score_, names["aucs"].mean()) > 0.8
    assert names["results"].metrics["p_value"].min() < 0.01


def test_each_cell_of_the_notebook_prints_what_the_page_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code, shown in zip(blocks("notebook.md", "python"), blocks("notebook.md", "text"), strict=True):
        exec(code, names)
        assert capsys.readouterr().out.split() == shown.split()
    assert Path("my-analysis/report.html").exists()
