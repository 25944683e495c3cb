"""The manual's examples that need no download."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import fbnapp, read_tsv, simulated_study

DOCS = Path(__file__).parents[1] / "docs"


def examples(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL))


def test_the_tutorial(tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", examples("tutorial.md", "bash")], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "results/sub-01.html").exists()
    for analysis in ("main", "adjusted", "men"):
        metrics = read_tsv(tmp_path / "results/group" / analysis / "metrics.tsv")
        assert metrics.query("model == 'multiview' and metric == 'auc'")["value"].item() > 0.8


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
