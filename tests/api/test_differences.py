"""Each corrected test finds what it is meant for, in simulated studies, and the report shows only what survived."""

import numpy as np
import pandas as pd
import pytest

import fbnapp
from fbnapp.regions import named_region
from tests.support import fbnapp as command
from tests.support import read_tsv, write_xcpd

NETWORKS = ("Vis", "SomMot", "Cont", "Default")
NAMES = [f"7Networks_LH_{network}_{number}" for network in NETWORKS for number in range(1, 16)]
PATIENT = np.arange(120) % 2 == 1
PEOPLE = pd.DataFrame({"diagnosis": np.where(PATIENT, "patient", "control"), "site": np.repeat(["A", "B"], 60)})
QUICK = {"models": ["multiview"], "n_permutations": 999, "cv_repeats": 1, "cv_folds": 2, "nprocs": 1}


def planted(pairs, correlation, people=PEOPLE, **options):
    """Analyse a study in which patients have this correlation between these pairs of regions."""
    rng, extra = np.random.default_rng(0), np.zeros((60, 60))
    for pair in pairs:
        extra[pair] = correlation
    mixing = np.linalg.cholesky(np.eye(60) + extra + extra.T)
    scans = [rng.normal(size=(100, 60)) @ (mixing.T if patient else np.eye(60)) for patient in PATIENT]
    return fbnapp.analyse(fbnapp.Study(scans, people, tr=2, regions=NAMES), **QUICK | options)


def ends(rows):
    return {(NAMES.index(a), NAMES.index(b)) for a, b in zip(rows["region_a"], rows["region_b"], strict=True)}


def test_one_strong_connection(tmp_path):
    results = planted([(2, 50)], -0.2)
    table = results.connections
    assert " ".join(table) == "region_a region_b effect_size statistic p_value q_fdr p_fwer component p_component"
    assert len(table) == 60 * 59 / 2
    assert ends(table.query("p_fwer < 0.05")) == ends(table.query("q_fdr < 0.05")) == {(2, 50)}
    assert table["effect_size"].min() == pytest.approx(-2, abs=0.5)
    assert table["p_component"].min() > 0.05
    folder = results.save(tmp_path)
    assert "higher in control" in (folder / "figures/connectogram.svg").read_text()
    assert not (folder / "figures/blocks.svg").exists()
    pd.testing.assert_frame_equal(fbnapp.load_results(folder).connections, table, rtol=1e-8)


def test_a_chain_of_weak_connections(tmp_path):
    regions = np.arange(0, 60, 3)
    chain = set(zip(regions[:-1].tolist(), regions[1:].tolist(), strict=True))
    results = planted(chain, 0.078)
    found = results.connections.query("p_component < 0.05")
    assert len(ends(found) & chain) >= 0.8 * len(found) >= 4
    assert (found["effect_size"] > 0).all()
    assert (found["p_fwer"] > 0.05).any()
    assert "Taken as a whole, these survive: " in (results.save(tmp_path) / "report.html").read_text()


def test_a_block_of_connections_too_weak_to_see(tmp_path):
    results = planted([(one, other) for one in range(15) for other in range(45, 60)], 0.007)
    assert " ".join(results.blocks) == "network_a network_b effect_size statistic p_value p_fwer"
    ((first, second, effect),) = results.blocks.query("p_fwer < 0.05").iloc[:, :3].to_numpy()
    assert (first, second, effect > 0) == ("Default", "Vis", True)
    assert results.connections[["q_fdr", "p_fwer", "p_component"]].min().min() > 0.05
    figures = results.save(tmp_path) / "figures"
    assert (figures / "blocks.svg").exists()
    assert not (figures / "connectogram.svg").exists()
    assert "1 of 10 pairs of networks" in str(results)


def test_too_few_permutations_are_not_taken_for_a_negative_finding():
    summary = str(planted([(2, 50)], -0.2, n_permutations=19))
    assert "of 5% keeps 1. The other corrections need at least 20 permutations." in summary


@pytest.mark.parametrize("outcome", ["number", "three"])
def test_a_number_and_three_classes(outcome, tmp_path):
    number, three = 5 * PATIENT + np.arange(120) / 100, np.where(PATIENT, "a", list("bbbbcccc") * 15)
    labels = number if outcome == "number" else three
    results = planted([(2, 50)], 0.2, PEOPLE.assign(y=labels), label_column="y", n_permutations=199)
    found = results.connections.query("p_fwer < 0.01")
    assert ends(found) == {(2, 50)}
    assert 0.3 < found["effect_size"].item() < 1
    words = "rises with y" if outcome == "number" else "differs between the classes"
    assert words in (results.save(tmp_path) / "figures/connectogram.svg").read_text()


def test_a_difference_that_a_confound_accounts_for_is_no_finding(tmp_path):
    people = PEOPLE.assign(
        scanner_upgraded=PATIENT, diagnosis=np.where(PATIENT ^ (np.arange(120) % 9 == 0), "patient", "control")
    )
    assert planted([(2, 50)], 0.3, people).connections["p_fwer"].min() < 0.01
    results = planted([(2, 50)], 0.3, people, baseline_columns="scanner_upgraded")
    assert "none survives correction by itself. No component or pair of networks survives." in str(results)
    assert not {"connectogram.svg", "blocks.svg"} & {
        path.name for path in (results.save(tmp_path) / "figures").iterdir()
    }


@pytest.mark.parametrize(
    ("name", "network"),
    [
        ("17Networks_RH_DefaultA_PFCm_1", "DefaultA"),
        ("LH_SalVentAttn_Med_2", "SalVentAttn"),
        ("RH-SNc_PBP_VTA", "Subcortex"),
        ("Cerebellar_Region3", "Cerebellum"),
        ("R_CinguloOperc_21", "CinguloOperc"),
        ("L_None_3", None),
        ("ROI001", None),
        ("LH_superior_gyrus", None),
    ],
)
def test_networks_are_read_from_names(name, network):
    assert named_region(1, name).network == network


def test_networks_are_read_from_the_table_that_xcpd_keeps_and_an_atlas_without_has_no_blocks(tmp_path):
    rng, people = np.random.default_rng(0), PEOPLE[:12].assign(participant_id=[f"sub-{n}" for n in range(12)])
    for atlas in ("Listed", "Plain"):
        data = write_xcpd(tmp_path / "data", people, list(rng.normal(size=(12, 70, 6))), list("abcdef"), atlas=atlas)
    (folder := data / "sourcedata/atlases/tpl-fsLR").mkdir(parents=True)
    table = pd.DataFrame({"index": range(1, 7), "name": list("abcdef"), "network_label": [*"XXYYY", "None"]})
    table.to_csv(folder / "tpl-fsLR_atlas-Listed_den-32k_dseg.tsv", sep="\t", index=False)
    command(data, tmp_path / "out", "participant", "--atlases", "Listed", "Plain")
    for atlas in ("Listed", "Plain"):
        options = "--models", "multiview", "--n-permutations", 0, "--atlases", atlas, "--analysis-name", atlas
        command(data, tmp_path / "out", "group", *options)
    blocks = read_tsv(tmp_path / "out/group/Listed/blocks.tsv")
    assert (blocks["network_a"] + blocks["network_b"]).tolist() == ["XX", "XY", "YY"]
    assert not (tmp_path / "out/group/Plain/blocks.tsv").exists()
