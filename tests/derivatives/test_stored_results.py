"""Stored results that were damaged, whose input has changed or gone, or that another version or study made."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from fbnapp.analysis.provenance import METHOD_VERSION
from fbnapp.derivatives import stamps
from fbnapp.derivatives.records import FORMAT_VERSION, read_records
from fbnapp.derivatives.scans import read_series
from fbnapp.errors import InputError
from tests.fmriprep import MNI, Study, contents, write_atlas
from tests.support import fbnapp, read_tsv, simulated_scan, simulated_study

PEOPLE = 10
QUICK = ("--models", "pearson", "fusion", "--cv-folds", 2, "--cv-repeats", 1, "--n-permutations", 0)


class Folders:
    def __init__(self, folder):
        self.data, self.out = folder / "data", folder / "out"

    def participant(self, *options, expect=0):
        return fbnapp(self.data, self.out, "participant", *options, expect=expect).text

    def group(self, *options, expect=0):
        return fbnapp(self.data, self.out, "group", *QUICK, *options, expect=expect).text

    def left_out(self):
        people = read_tsv(self.out / "group/main/participants.tsv", index_col="participant_id")
        return people["reason"].dropna().to_dict()

    def source(self, subject="001"):
        return next(self.data.glob(f"sub-{subject}/func/*_timeseries.tsv"))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    simulated_study(folder / "data", PEOPLE)
    Folders(folder).participant()
    return folder


@pytest.fixture
def study(original, tmp_path):
    """A finished study, copied to another place without its times of modification."""
    return Folders(shutil.copytree(original, tmp_path / "copy", copy_function=shutil.copy))


@pytest.fixture
def release(tmp_path):
    """What format 1 stored for eight people."""
    shutil.unpack_archive(Path(__file__).parents[1] / "workflows/group/format_1.tar.xz", tmp_path, filter="data")
    return Folders(tmp_path)


def swap_two_frames(path):
    header, first, second, *rest = path.read_text().splitlines(keepends=True)
    status = path.stat()
    path.write_text("".join([header, second, first, *rest]))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def cut_short(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:8]))


def as_format_1(out, record_path):
    """Store a scan as format 1 did, with the atlas after ``res``."""

    def old_name(name):
        return name.replace("_atlas-Toy_res-2", "_res-2_atlas-Toy")

    record = json.loads(record_path.read_text())
    inputs = {name: [stamp["size"], stamp["modified"]] for name, stamp in record["inputs"].items()}
    record |= {"format_version": 1, "inputs": inputs | {"--tr": record.pop("given_tr")}}
    record["provenance"]["method_version"] = 1
    for name in record["outputs"]:
        (out / name).rename(out / old_name(name))
    record["outputs"] = [old_name(name) for name in record["outputs"]]
    del record["origin"]
    record_path.unlink()
    Path(old_name(str(record_path))).write_text(json.dumps(record))


@pytest.mark.parametrize(
    ("ending", "damage"),
    [("timeseries.tsv", cut_short), ("timeseries.tsv", swap_two_frames), ("fused_relmat.tsv", swap_two_frames)],
)
def test_a_damaged_file_is_refused_then_made_again_and_the_old_one_kept(study, ending, damage):
    path = next(study.out.glob(f"sub-002/func/*{ending}"))
    sound = path.read_bytes()
    damage(path)
    damaged = path.read_bytes()
    assert "Rerun the participant level for sub-002" in study.group(expect=1)
    assert "Runs: 1 done." in study.participant("--participant-label", "002")
    assert path.read_bytes() == sound
    assert [kept.read_bytes() for kept in study.out.glob("logs/replaced/*")] == [damaged]


def test_a_series_that_was_replaced_since_its_record_was_read_is_refused(study):
    (record,) = read_records(study.out, "001")
    study.participant("--participant-label", "001", "--overwrite", "--lower-bpf", 0.02)
    with pytest.raises(InputError, match="a job has just replaced it"):
        read_series(study.out, record, record.runs[0])


@pytest.mark.parametrize("damage", [Path.unlink, cut_short])
def test_a_lost_table_of_regions_costs_one_scan(study, damage):
    damage(study.out / "atlas-Toy_dseg.tsv")
    assert "Rerun the participant level" in study.group(expect=1)
    assert f"{PEOPLE - 1} already done, 1 done" in study.participant()
    study.group()


def test_copied_input_costs_nothing_and_changed_input_is_redone(study):
    before = contents(study.out)
    assert f"Runs: {PEOPLE} already done." in study.participant()
    assert contents(study.out) == before

    swap_two_frames(study.source("003"))
    assert "the input of sub-003 has changed" in study.group(expect=1)
    assert f"Runs: {PEOPLE - 1} already done, 1 done." in study.participant()
    study.group()
    assert study.left_out() == {}


def test_the_changed_input_of_someone_who_is_excluded_stops_nothing(study):
    swap_two_frames(study.source("003"))
    study.group("--exclude", "participant_id=sub-003")
    assert list(study.left_out()) == ["sub-003"]


@pytest.mark.parametrize(("old", "new"), [("sub-0", "sub-B"), ("task-rest", "task-restB")])
def test_another_study_under_other_names_does_not_replace_the_analysis(study, old, new):
    study.group()
    before = contents(study.out / "group")
    shutil.rmtree(study.data)
    simulated_study(study.data, 8, seed=1)
    for path in sorted(study.data.rglob("sub-*"), reverse=True):
        path.rename(path.with_name(path.name.replace(old, new)))
    table = study.data / "participants.tsv"
    table.write_text(table.read_text().replace(old, new))
    assert "no longer holds the input" in study.group(expect=1)
    study.participant()
    assert "the analysis of another study" in study.group(expect=1)
    assert contents(study.out / "group") == before
    assert "8 participants are included" in study.group("--analysis-name", "second")


@pytest.mark.parametrize("with_manifests", [True, False], ids=["today's", "format 1"])
def test_edited_reports_and_citations_are_kept(study, with_manifests):
    def run(*options):
        fbnapp(study.data, study.out, "participant", "--participant-label", "001", *options, reports=True)

    def edit(path, text):
        path.write_text(text)
        os.utime(path, (path.stat().st_mtime + 3600,) * 2)

    run()
    figure = next(study.out.glob("sub-001/figures/*carpet*.svg"))
    edit(figure, "first")
    run("--reports-only")
    for path in (figure, study.out / "sub-001.html", study.out / "logs/CITATION.md"):
        edit(path, path.suffix)
    if not with_manifests:
        for manifest in study.out.rglob(".written.json"):
            manifest.unlink()
    swap_two_frames(study.source())
    run()
    assert sorted(path.read_text() for path in study.out.glob("logs/replaced/*")) == [".html", ".md", ".svg", "first"]
    assert "<svg" in figure.read_text()


def test_a_scan_s_fingerprint_follows_its_results_alone(study):
    def redone():
        study.participant("--participant-label", "001", "--overwrite")
        return read_records(study.out, "001")[0].fingerprint()

    first = read_records(study.out, "001")[0].fingerprint()
    assert redone() == first
    swap_two_frames(study.source())
    assert redone() != first


def test_a_large_copied_input_is_read_only_once(study, monkeypatch):
    monkeypatch.setattr(stamps, "_QUICK_TO_READ_BYTES", 0)
    assert "1 already done" in study.participant("--participant-label", "001")
    (record,) = read_records(study.out, "001")
    assert all(stamp.is_untouched(stamps.Stamp.of(study.data / name)) for name, stamp in record.inputs.items())


def test_someone_whose_input_is_gone_is_named_and_left_out_but_not_deleted(study):
    before = contents(study.out)
    shutil.rmtree(study.data / "sub-004")
    assert "does not hold the input of sub-004_task-rest_atlas-Toy." in study.participant()
    assert contents(study.out) == before
    study.group()
    assert list(study.left_out()) == ["sub-004"]
    assert "no longer in the dataset" in study.left_out()["sub-004"]

    for folder in study.data.glob("sub-*"):
        shutil.rmtree(folder)
    study.group("--overwrite")
    assert study.left_out() == {}


def test_a_renamed_session_counts_once_also_in_a_nested_dataset(study):
    folder = study.data / "sub-001"
    (folder / "ses-a").mkdir()
    for path in (folder / "func").rename(folder / "ses-a/func").iterdir():
        path.rename(path.with_name(path.name.replace("sub-001", "sub-001_ses-a")))
    raw = study.data.with_name("raw")
    shutil.move(study.data, raw / "derivatives/xcp_d")
    shutil.copy(raw / "derivatives/xcp_d/participants.tsv", raw)
    study.data = raw
    assert "the input of sub-001_task-rest_atlas-Toy." in study.participant()
    assert "Scans of sub-001 are left out" in study.group()
    assert study.left_out() == {}


@pytest.mark.parametrize("selection", [(), ("--participant-label", "001")])
def test_another_study_in_the_same_place_replaces_nothing(study, selection):
    before = contents(study.out)
    shutil.rmtree(study.data)
    simulated_study(study.data, PEOPLE + 1, seed=1)
    study.participant("--participant-label", f"{PEOPLE + 1:03d}")  # a newcomer is no evidence for the others
    assert "another study" in study.participant(*selection, expect=1)
    assert before.items() <= contents(study.out).items()
    assert "1 done" in study.participant("--participant-label", "001", "--overwrite")


def test_every_file_of_the_same_folder_may_be_updated(tmp_path):
    study = Folders(tmp_path)
    simulated_study(study.data, 2)
    study.participant()
    for subject in ("001", "002"):
        swap_two_frames(study.source(subject))
    assert "Runs: 2 done." in study.participant()


def test_the_table_of_regions_follows_corrected_names(tmp_path):
    study = Folders(tmp_path)
    study.data.mkdir()
    for number in range(3):
        scan = simulated_scan(np.random.default_rng(number), frames=100 + number, regions=6)
        np.savetxt(study.data / f"sub-{number}.tsv", scan, delimiter="\t")

    def names():
        return "".join(read_tsv(study.out / "atlas-Toy_dseg.tsv")["name"])

    study.participant("--atlases", "Toy")
    study.participant("--atlases", write_atlas(tmp_path / "atlas"))
    assert names() == "ABCDEF"
    corrected = write_atlas(tmp_path / "atlas", names=list("UVWXYZ"))
    assert "--overwrite" in study.participant("--atlases", corrected, expect=1)
    study.participant("--atlases", corrected, "--overwrite")
    assert names() == "UVWXYZ"


def test_format_1_is_redone_by_a_plain_rerun_with_the_same_settings(release):
    (old,) = read_records(release.out, "001")
    assert (old.provenance.method_version, set(old.outputs.values())) == (1, {None})
    assert "other settings" in release.participant("--fusion-rank", 3, expect=1)
    for path in release.data.rglob("*.tsv"):
        os.utime(path, (0, 0))
    assert "Runs: 8 done." in release.participant()
    (new,) = read_records(release.out, "001")
    assert (new.format_version, new.provenance.method_version) == (FORMAT_VERSION, METHOD_VERSION)
    assert new.provenance.differences(old.provenance) == []


def test_format_1_is_guarded_against_a_cut_series_and_another_study(release):
    (record,) = read_records(release.out, "001")
    cut_short(record.names(release.out, record.runs[0]).series)
    with pytest.raises(InputError, match="cut short"):
        read_series(release.out, record, record.runs[0])
    simulated_study(release.data, 8, seed=5)
    assert "another study" in release.participant(expect=1)


def test_versions_are_not_mixed_and_a_newer_one_is_refused(study):
    first, *others = sorted(study.out.rglob("*record_relmat.json"))
    for path in (first, *others):
        as_format_1(study.out, path)
    study.group()
    study.participant("--participant-label", "001")
    assert "an earlier version of the methods made the results of sub-002" in study.group(expect=1)
    assert f"1 already done, {PEOPLE - 1} done" in study.participant()
    study.group("--overwrite")

    first.write_text(first.read_text().replace(f'"method_version": {METHOD_VERSION}', '"method_version": 99'))
    assert "Upgrade fbnapp" in study.group(expect=1)
    assert "a newer fbnapp" in study.participant(expect=1)


def test_the_atlas_comes_before_res_and_the_old_names_open_and_then_go(tmp_path):
    study = Study.at(tmp_path)
    study.add(space=f"{MNI}_res-2")
    study.run()
    names = contents(study.out).keys()
    assert all(f"_space-{MNI}_atlas-Toy_res-2_" in name for name in names if name.startswith("sub-"))
    as_format_1(study.out, next(study.out.rglob("*record_relmat.json")))
    fbnapp(*study.arguments("--reports-only"), reports=True)
    assert len(list(study.out.rglob("*_res-2_atlas-Toy_*.svg"))) == 3
    assert "Runs: 1 done." in study.run()
    assert contents(study.out).keys() == names


def test_a_matrix_s_sidecar_describes_it(study):
    for path in study.out.glob("sub-001/func/*_relmat.tsv"):
        sidecar, matrix = json.loads(path.with_suffix(".json").read_text()), read_tsv(path, index_col="Node")
        assert sidecar["Directed"] == (not np.allclose(matrix, matrix.T)) == sidecar["ValidDiagonal"]
        assert sidecar["Weighted"]
        assert sidecar["RelationshipMeasure"]
        nodes = read_tsv(study.out / sidecar["NodeFiles"][0].removeprefix("bids::"))
        assert list(nodes["name"]) == list(matrix)


def test_a_settings_file_as_the_first_release_logged_it_still_works(release, tmp_path):
    lines = ["# fbnapp 0.1.0, participant level", "[selection]", 'participant_label = [ "002" ]', "# atlases = []"]
    lines += ["[networks]", 'coactivity_intervals = [ "0-0", "3-12" ]', "[execution]", "overwrite = true"]
    (logged := tmp_path / "participant.toml").write_text("\n".join(lines))
    assert "Runs: 1 done." in release.participant("--config-file", logged)
    assert read_records(release.out, "002")[0].provenance.networks.coactivity_intervals == ((0, 0), (3, 12))
