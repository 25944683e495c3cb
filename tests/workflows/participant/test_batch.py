"""Reruns, killed jobs, jobs side by side, full disks and limits."""

import errno
import json
import os
import random
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.fmriprep import LABELS, UNTOUCHED, Study, contents, save_image, stored_runs, write_atlas
from tests.support import fbnapp

RECORDS = "*_desc-record_relmat.json"


def start(study, *options):
    command = [sys.executable, "-c", "import sys; from fbnapp.cli.main import main; sys.exit(main())"]
    arguments = study.arguments("--no-reports", "--work-dir", study.out.parent / "work", *options)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([*command, *arguments], **pipes, text=True, process_group=0)


def results(folder):
    """Archives carry the time of writing, so their arrays are compared instead."""
    found = contents(folder)
    for name in [name for name in found if name.endswith(".npz")]:
        with np.load(folder / name) as archive:
            found[name] = {key: array.tobytes() for key, array in archive.items()}
    return found


def modified(folder):
    return {name: (folder / name).stat().st_mtime_ns for name in contents(folder)}


@pytest.fixture(autouse=True)
def _ctrl_c_is_not_ignored():
    """A shell starts its background jobs with Ctrl-C ignored, and their children inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """Ten people with two runs each, after one undisturbed job."""
    study = Study.at(tmp_path_factory.mktemp("batch"))
    for person in range(10):
        for run in (1, 2):
            study.add(f"sub-{person}_task-rest_run-{run}", seed=2 * person + run)
    study.run()
    return study


def test_jobs_killed_at_random_moments_lose_nothing(clean, tmp_path):
    study, expected, rng = replace(clean, out=tmp_path / "out"), results(clean.out), random.Random(0)
    finished = {}
    for workers in ("1", "2", "1", "1"):
        # Moments are counted in files written, so that they fall within the work on a machine of any speed.
        target = len(list(study.out.rglob("sub-*.*"))) + rng.randint(1, 35)
        with start(study, "--nprocs", workers) as job:
            while job.poll() is None and sum(len(f) for d, _, f in os.walk(study.out) if "sub-" in d) < target:
                time.sleep(0.001)
            time.sleep(rng.choice([0, 0.02]))
            job.kill()
            job.communicate(timeout=60)  # the pipe closes only once the workers are gone too
        assert job.returncode == -signal.SIGKILL
        assert all(content == expected[name] for name, content in results(study.out).items())
        for record in study.out.rglob(RECORDS):
            outputs = json.loads(record.read_text())["outputs"]
            finished |= {name: finished.get(name, (study.out / name).stat().st_mtime_ns) for name in outputs}

    done = len(list(study.out.rglob(RECORDS)))
    assert 0 < done < 10
    assert f"{2 * done} already done, {20 - 2 * done} done" in study.run()
    assert results(study.out) == expected
    assert finished.items() <= modified(study.out).items()
    assert not list(study.out.glob("sub-*/**/.*"))


@pytest.mark.parametrize(("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)])
def test_a_signal_stops_all_workers_and_leaves_nothing_behind(clean, tmp_path, number, send):
    study = replace(clean, out=tmp_path / "out")
    with start(study, "--nprocs", "2") as job:
        while job.poll() is None and not any(study.out.glob("sub-*/func/*")):
            time.sleep(0.001)
        send(job.pid, number)
        text = job.communicate(timeout=60)[0]
    assert job.returncode == 128 + number, text
    assert "Interrupted" in text
    assert "Traceback" not in text
    assert len(list(study.out.rglob(RECORDS))) < 10
    assert not [*(tmp_path / "work").iterdir(), *study.out.rglob("*.partial")]


def test_an_interrupt_inside_a_node_stops_the_job(study, monkeypatch):
    def interrupted(*arguments):
        calls.append(arguments)
        signal.raise_signal(signal.SIGINT)

    for run in ("sub-1_task-rest_run-1", "sub-1_task-rest_run-2", "sub-2_task-rest"):
        study.add(run)
    calls = []
    monkeypatch.setattr("fbnapp.interfaces.extraction.signals_from_image", interrupted)
    assert "Interrupted" in study.run(expect=130)
    assert len(calls) == 1


def test_eight_jobs_share_the_output_and_work_folders(clean, tmp_path):
    study = replace(clean, out=tmp_path / "out")
    shares = ["012", "012", "210", "345", "543", "6789", "09", "67"]
    jobs = [start(study, "--nprocs", "1", "--participant-label", *share) for share in shares]
    texts = [job.communicate(timeout=600)[0] for job in jobs]
    assert [job.returncode for job in jobs] == [0] * 8, texts
    assert results(study.out) == results(clean.out)
    assert list((tmp_path / "work").iterdir()) == []


def test_a_rerun_redoes_only_what_has_changed_or_is_gone(study):
    for person in "123":
        study.add(f"sub-{person}_task-rest")
    study.run(*UNTOUCHED)
    before = modified(study.out)
    assert "Runs: 3 already done." in study.run(*UNTOUCHED)
    assert modified(study.out) == before

    study.add("sub-1_task-rest", seed=4)
    next(study.out.glob("sub-2/func/*sparse_relmat.tsv")).unlink()
    assert "Runs: 1 already done, 2 done." in study.run(*UNTOUCHED)
    assert study.holds(4, "sub-1")
    assert {name[:5] for name, _ in modified(study.out).items() - before.items()} == {"sub-1", "sub-2"}
    assert modified(study.out).keys() == before.keys()


def test_other_settings_are_refused_until_overwrite_replaces_everything(study):
    study.add()
    study.run()
    before = contents(study.out)
    options = "--fd-thresh", "0.2", "--views", "pearson", "high-order"
    text = study.run(*options, expect=1)
    assert "--fd-thresh 0.5 against 0.2" in text
    assert "--overwrite" in text
    assert contents(study.out) == before
    study.run(*options, "--overwrite")
    assert any("stat-sparse" in name for name in before)
    assert not any("stat-sparse" in name for name in contents(study.out))


def test_a_changed_atlas_is_noticed(study):
    study.add()
    study.run()
    write_atlas(study.atlas.parent, labels=LABELS[::-1])
    assert "two different atlases called Toy" in study.run(expect=1)


def test_results_outlive_an_input_that_is_dropped_or_damaged(study):
    images = [study.add(f"sub-01_task-rest_run-{run}", seed=run) for run in (1, 2)]
    study.run()
    before = contents(study.out)
    images[1].write_bytes(b"")
    assert "Its earlier results were kept" in study.run(expect=1)
    images[1].unlink()
    assert "which is no longer selected" in study.run(expect=1)
    assert contents(study.out) == before
    study.run("--overwrite")
    assert len(stored_runs(study.out)) == 1


def test_a_damaged_record_names_the_way_out(study):
    study.add()
    study.run()
    next(study.out.rglob(RECORDS)).write_text("{")
    assert "Use --overwrite" in study.run(expect=1)
    assert "Runs: 1 done." in study.run("--overwrite")


def test_stop_on_first_crash_leaves_the_others_undone(study):
    study.add().write_bytes(b"")
    study.add("sub-02_task-rest")
    assert "Runs: 1 failed." in study.run("--stop-on-first-crash", expect=1)
    assert stored_runs(study.out) == []


def test_a_full_disk_is_named_and_leaves_nothing_that_looks_finished(study, monkeypatch):
    study.add()
    write_bytes = Path.write_bytes

    def filling(path, content):
        if path.parent.name == "func" and content.startswith(b"Node\tA"):
            write_bytes(path, content[:20])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling)
        assert "_relmat.tsv: cannot write here (No space left on device)" in study.run(expect=1)
    assert not [*study.out.rglob("*_relmat.*"), *study.out.rglob("*.partial")]
    assert "Runs: 1 done." in study.run()


def test_an_unwritable_folder_is_named(study, tmp_path):
    study.add()
    (blocked := tmp_path / "file").touch()  # unlike permissions, this stops the superuser too
    assert f"{blocked}/work: cannot write here" in study.run("--work-dir", blocked / "work", expect=1)
    study.out = blocked / "out"
    assert f"{blocked}/out/.bidsignore: cannot write here" in study.run(expect=1)


def test_too_little_memory_is_refused_before_any_work(study):
    study.add()
    assert "past the limit of 100 MB (--mem-mb)" in study.run("--mem-mb", "100", expect=1)
    assert not study.out.exists()


def test_too_many_regions_are_refused_before_any_work(study, tmp_path):
    study.add()
    atlas = save_image(tmp_path / "Fine.nii.gz", np.arange(1, 2002, dtype=np.int16).reshape(3, 23, 29))
    assert "2,001 regions are past the limit of 2,000" in study.run("--atlases", atlas, expect=1)
    assert not study.out.exists()


def test_too_many_frames_are_refused_from_the_header(study):
    save_image(study.add(), np.zeros((1, 1, 1, 20_001), np.uint8))
    assert "20,001 frames are past the limit of 20,000" in study.run(expect=1)


@pytest.mark.parametrize(("shape", "message"), [((20_001, 3), "20,001 frames"), ((3, 2_001), "2,001 regions")])
def test_tables_have_the_same_limits(tmp_path, shape, message):
    np.save(tmp_path / "s1.npy", np.ones(shape))
    text = fbnapp(tmp_path, tmp_path / "out", "participant", "--table-layout", "frames-by-regions", expect=1).text
    assert f"{message} are past the limit" in text


def test_a_table_s_regions_count_towards_the_memory_needed(tmp_path):
    np.save(tmp_path / "s1.npy", np.ones((3, 1_500)))
    options = "--table-layout", "frames-by-regions", "--mem-mb", "500"
    assert "past the limit of 500 MB" in fbnapp(tmp_path, tmp_path / "out", "participant", *options, expect=1).text
