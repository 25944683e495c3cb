import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fbnapp.workflows.simulation import PLANTED
from tests.support import read_tsv


def run(command, *arguments):
    return subprocess.run(
        [Path(sys.executable).with_name(command), *arguments], capture_output=True, text=True, check=False
    )


def test_the_demo_finds_the_planted_connections_and_writes_valid_bids(tmp_path):
    result = run("fbnapp-demo", tmp_path)
    assert result.returncode == 0, result.stderr
    assert "simulated" in result.stdout
    output, group = tmp_path / "out", tmp_path / "out/group/main"
    auc = read_tsv(group / "metrics.tsv").query("model == 'multiview' and metric == 'auc'").iloc[0]
    assert auc["value"] > 0.9
    assert auc["p_value"] == pytest.approx(1 / 1001)
    assert json.loads((group / "analysis.json").read_text())["verdict"] == "beyond-confounds"
    strongest = read_tsv(group / "edges.tsv").query("model == 'multiview'").head(len(PLANTED))
    assert set(zip(strongest["region_a"], strongest["region_b"], strict=True)) == set(PLANTED)
    survivors = read_tsv(group / "connections.tsv").query("p_fwer < 0.05 and q_fdr < 0.05 and effect_size > 0")
    assert set(zip(survivors["region_a"], survivors["region_b"], strict=True)) == set(PLANTED)
    shown = set(ElementTree.parse(group / "figures/connectogram.svg").getroot().itertext())
    assert {name for pair in PLANTED for name in pair} <= shown
    assert "Simulated" in (group / "report.html").read_text()
    assert max(path.stat().st_size for path in output.glob("sub-*.html")) < 1e6

    issues = json.loads(run("bids-validator-deno", output, "--json").stdout)["issues"]["issues"]
    assert [issue for issue in issues if issue["severity"] == "error"] == []


def test_the_demo_keeps_out_of_a_folder_with_other_data(tmp_path):
    (tmp_path / "data").mkdir()
    result = run("fbnapp-demo", tmp_path)
    assert result.returncode == 2
    assert "is not the demo's" in result.stderr
