"""What a rerun does to an analysis's folder, and to what users keep in it."""

import os
import shutil
import time
from pathlib import Path

import pytest

from fbnapp.derivatives import folders
from tests.fmriprep import contents, save_tsv
from tests.support import fbnapp, read_tsv, simulated_study


class Lab:
    def __init__(self, folder):
        self.data, self.out, self.main = folder / "data", folder / "out", folder / "out/group/main"

    def group(self, *options, **keywords):
        quick = "--models", "multiview", "--cv-repeats", 1, "--n-permutations", 0
        return fbnapp(self.data, self.out, "group", *quick, *options, **keywords).text

    def edit_table(self, **columns):
        save_tsv(self.data / "participants.tsv", read_tsv(self.data / "participants.tsv").assign(**columns))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("finished"))
    simulated_study(lab.data, 10, effect=0)
    fbnapp(lab.data, lab.out, "participant", "--views", "pearson", "high-order")
    lab.group(reports=True)
    return lab.data.parent


@pytest.fixture
def lab(finished, tmp_path):
    return Lab(shutil.copytree(finished, tmp_path / "copy"))


def test_a_copied_study_and_an_unused_column_cost_no_recomputation(lab):
    lab.edit_table(comment="fine")
    assert "up to date" in lab.group()


def test_users_files_and_edits_outlive_a_rerun(lab):
    mine = ["notes.txt", "figures/for_the_paper.svg", "models/last_week", "methods.md", "figures/models.svg"]
    for name in [*mine, "metrics.tsv"]:
        (lab.main / name).write_text("mine")
    (lab.main / "scratch").symlink_to("purged")
    for sexes in ("FFFFFMMMMM", "FMMFFMMFFM"):
        lab.edit_table(sex=list(sexes))
        lab.group(reports=True)
    assert {(lab.main / name).read_text() for name in [*mine, "metrics.edited.tsv"]} == {"mine"}
    assert (lab.main / "scratch").is_symlink()
    assert [path.name for path in lab.main.glob("methods.*md") if "AUC" in path.read_text()] == ["methods.new.md"]
    assert read_tsv(lab.main / "participants.tsv")["sex"].tolist() == list(sexes)


def test_overwrite_replaces_edits_but_not_other_files(lab):
    for name in ("methods.md", "figures/mine.svg"):
        (lab.main / name).write_text("mine")
    lab.group("--overwrite")
    assert sorted(path.name for path in [*lab.main.glob("meth*"), *lab.main.glob("figures/*")]) == ["mine.svg"]


def test_reports_only_says_that_it_applies_no_settings(lab):
    assert "--n-permutations have no effect: --reports-only" in lab.group("--reports-only", reports=True)


def test_an_edited_result_is_not_current(lab):
    path = lab.main / "participants.tsv"
    before = path.read_text()
    path.write_text(before.replace("true", "TRUE"))
    assert "participants.tsv was changed" in lab.group("--reports-only", reports=True, expect=1)
    assert "In 10 people" in lab.group()
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("option", "name"), [("--apply-model", "models/multiview"), ("--participants-file", "participants.tsv")]
)
def test_an_analysis_never_replaces_its_own_input(lab, option, name):
    before = contents(lab.main)
    assert "Choose another --analysis-name" in lab.group(option, lab.main / name, "--overwrite", expect=2)
    assert contents(lab.main) == before


@pytest.mark.parametrize("moves", [0, 3])
@pytest.mark.parametrize("killed", [False, True], ids=["Ctrl-C", "killed"])
def test_an_update_that_is_cut_off_is_finished(lab, monkeypatch, killed, moves):
    move, calls = shutil.move, []

    def cut_off(*places):
        calls.append(places)
        if len(calls) == moves + 1 or (killed and len(calls) > moves):
            raise KeyboardInterrupt
        move(*places)

    with monkeypatch.context() as patch:
        patch.setattr(folders.shutil, "move", cut_off)
        lab.group("--cv", "loo", "--overwrite", expect=130)
    assert (lab.main / "predictions.tsv").exists()
    assert "up to date" in lab.group("--cv", "loo")
    assert [path.name for path in lab.main.parent.iterdir()] == ["main"]


@pytest.mark.parametrize("either", [(), ("--no-drafts", "--harmonize", "none")])
def test_an_analysis_of_format_1_is_redone_and_its_edits_are_kept(tmp_path, either):
    shutil.unpack_archive(Path(__file__).with_name("format_1.tar.xz"), tmp_path, filter="data")
    folder = tmp_path / "out/group/applied-pearson"
    (folder / "metrics.tsv").write_text("mine")
    os.utime(folder / "metrics.tsv", (time.time() + 5,) * 2)
    model = folder.with_name("main") / "models/pearson"
    text = fbnapp(
        tmp_path / "data", tmp_path / "out", "group", "--apply-model", model, "--analysis-name", folder.name, *either
    ).text
    assert [path.read_text() for path in folder.glob("*edited*")] == ["mine"]
    assert "the very people that it was trained on" in text
    assert "better than chance" not in text
