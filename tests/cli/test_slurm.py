import csv
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from fbnapp.cli.parser import parse_settings
from fbnapp.cli.slurm import main
from tests.support import fbnapp, read_tsv, simulated_study

BASH = shutil.which("bash")
AWKWARD = "a \"b\" 'c' $HOME $(echo d) `echo e` 100%j,f:g\\\r\n#SBATCH --hold"
MOCK = """#!{python}
import json, os, sys
from pathlib import Path

name, folder = Path(sys.argv[0]).name, Path(sys.argv[0]).parent
with open(folder / (name + ".calls"), "a+") as calls:
    print(json.dumps([os.getcwd(), *sys.argv[1:]]), file=calls)
    calls.seek(0)
    count = len(calls.readlines())
answer = folder / (name + ".answer")
text = answer.read_text() if answer.exists() else f"{{100 + count}};cluster" * (name == "sbatch")
sys.exit(text) if text.startswith("error") else print(text)
"""


class Cluster:
    """Mocks of SLURM's and Apptainer's commands, which note their calls, and a simulated study."""

    def __init__(self, folder, capsys):
        self.bin, self.capsys = folder / "bin", capsys
        self.data, self.out = folder / "data", folder / "out"
        self.granted = {"SLURM_MEM_PER_NODE": "2048"}
        self.bin.mkdir()
        for name in ("sbatch", "squeue", "scontrol", "apptainer"):
            (self.bin / name).write_text(MOCK.format(python=sys.executable))
            (self.bin / name).chmod(0o755)
        simulated_study(self.data, count=12)

    def submit(self, *arguments, expect=0):
        status = main([str(argument) for argument in (self.data, self.out, *arguments)])
        text = "".join(self.capsys.readouterr())
        assert status == expect, text
        assert "Run with -v for the traceback" not in text
        return text

    def answer(self, program, text):
        (self.bin / f"{program}.answer").write_text(text)

    def calls(self, program):
        path = self.bin / f"{program}.calls"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def script(self, level):
        return max(self.out.glob(f"logs/slurm/*/{level}.sbatch"))

    def directives(self, level):
        return {line[8:] for line in self.script(level).read_text().split("\n") if line.startswith("#SBATCH ")}

    def run(self, level, task=0):
        granted = {"SLURM_ARRAY_TASK_ID": str(task), "SLURM_CPUS_PER_TASK": "1"} | self.granted
        script = self.script(level)
        return subprocess.run([BASH, script], env=os.environ | granted, cwd=script.parent).returncode

    def in_container(self, level):
        """Run a job, and return the mode of each mount and the settings that fbnapp would get."""
        assert self.run(level) == 0
        call = self.calls("apptainer")[-1]
        mounts = [next(csv.reader([call[i + 1]])) for i, word in enumerate(call) if word == "--mount"]
        modes = {Path(mount[2].removeprefix("dst=")): "ro" if "ro" in mount else "rw" for mount in mounts}
        return modes, parse_settings(call[call.index("fbnapp") + 1 :])


@pytest.fixture
def cluster(tmp_path, monkeypatch, capsys):
    cluster = Cluster(tmp_path, capsys)
    monkeypatch.setenv("PATH", str(cluster.bin))  # so that no real SLURM is reached
    monkeypatch.chdir(tmp_path)
    (tmp_path / "image.sif").touch()
    return cluster


def test_the_group_job_waits_for_the_array_however_it_ends(cluster):
    cluster.submit()
    folder = str(cluster.script("group").parent)
    assert cluster.calls("sbatch") == [
        [folder, "--parsable", "participant.sbatch"],
        [folder, "--parsable", "--dependency=afterany:101", "group.sbatch"],
    ]
    assert "--array=0-11" in cluster.directives("participant")


@pytest.mark.parametrize(("name", "escaped", "log"), [("5%j", "5%%j", "group_%j.log"), ("a\\%", "a\\\\%", "group.log")])
def test_the_log_folder_is_no_pattern(cluster, tmp_path, name, escaped, log):
    cluster.out = tmp_path / name
    cluster.submit()
    assert (
        f"--output={tmp_path}/{escaped}/logs/slurm/{cluster.script('group').parent.name}/{log}"
        in cluster.calls("sbatch")[1]
    )


def test_a_dry_run_needs_no_slurm(cluster):
    shutil.rmtree(cluster.bin)
    cluster.submit("--dry-run")
    assert sorted(path.name for path in cluster.out.rglob("*") if path.is_file()) == [
        "group.sbatch",
        "participant.sbatch",
    ]
    assert "sbatch is not on the PATH" in cluster.submit(expect=1)


def test_each_job_has_its_own_resources(cluster):
    array = ["--time", "30", "--mem", "2G", "--throttle", "3", "--partition", "short"]
    group = ["--group-time", "1-12", "--group-cpus", "8", "--group_partition", "long"]
    cluster.submit("--account", "lab", '--sbatch=--comment=a "b" #c', *array, *group)
    participant, group = cluster.directives("participant"), cluster.directives("group")
    assert participant & group >= {"--account=lab", r'--comment="a \"b\" #c"'}
    assert participant - group >= {"--time=30", "--mem=2G", "--array=0-11%3", "--partition=short", "--cpus-per-task=1"}
    assert group - participant >= {"--time=1-12", "--cpus-per-task=8", "--partition=long"}


@pytest.mark.parametrize(
    ("configuration", "options", "tasks"),
    [
        ("MaxArraySize            = 5", [], 4),
        ("MaxArraySize = 1001\nSchedulerParameters = max_array_tasks=2", [], 2),
        ("MaxArraySize = 1001", ["--max-array-size", 3], 3),
        ("MaxArraySize = 1001", ["--per-task", 5], 3),
    ],
)
def test_packed_tasks_take_everyone_once(cluster, configuration, options, tasks):
    cluster.answer("scontrol", configuration)
    cluster.submit("--image", "image.sif", *options)
    assert f"--array=0-{tasks - 1}" in cluster.directives("participant")
    assert not any(cluster.run("participant", task) for task in range(tasks))
    assert [call[-1] for call in cluster.calls("apptainer")] == [
        f"--participant-label=sub-{n:03d}" for n in range(1, 13)
    ]


def test_a_failure_does_not_stop_the_rest_of_its_task(cluster):
    cluster.submit("--image", "image.sif", "--per-task", 3)
    cluster.answer("apptainer", "error")
    assert cluster.run("participant") == 1
    assert len(cluster.calls("apptainer")) == 3


def test_a_second_call_submits_what_is_missing_failed_or_changed(cluster):
    first, second = (next(cluster.data.glob(f"sub-00{number}/func/*.tsv")) for number in (1, 2))
    first.write_text("corrupt")
    fbnapp(cluster.data, cluster.out, "participant", expect=1)
    second.write_text(second.read_text().replace("1", "2"))
    shutil.rmtree(cluster.out / "sub-003")
    cluster.submit("--", "--no-reports")
    assert "participants=(\n    001 002 003\n)" in cluster.script("participant").read_text()
    assert "for 12 participants" in cluster.submit("--dry-run")  # their reports are missing
    assert "for 12 participants" in cluster.submit("--dry-run", "--", "--no-reports", "--overwrite")
    assert "made with other settings" in cluster.submit("--", "--fusion-rank", 3, expect=1)


def test_participants_in_the_queue_are_not_submitted_twice(cluster):
    cluster.submit("--only", "participant", "--", "--participant-label", "001", "002")
    cluster.answer("squeue", "101\n77\n")
    assert "for 10 participants" in cluster.submit()
    assert "--dependency=afterany:101:102" in cluster.calls("sbatch")[-1]
    cluster.answer("squeue", "")
    assert "for 12 participants" in cluster.submit()


def queue_only_with(cluster, option):
    """Make squeue list job 101 only if it is given this option."""
    (cluster.bin / "squeue").write_text(f'#!{BASH}\nif [[ " $* " == *" {option} "* ]]; then echo 101; fi\n')


def test_an_array_in_a_hidden_partition_is_not_submitted_twice(cluster):
    cluster.answer("sbatch", "101")
    cluster.submit("--only", "participant")
    queue_only_with(cluster, "--all")
    assert "Nothing to submit" in cluster.submit("--only", "participant")


@pytest.mark.parametrize("receipt_names_cluster", [True, False])
def test_an_array_on_another_cluster_is_not_submitted_twice(cluster, receipt_names_cluster):
    cluster.answer("sbatch", "101;far")
    cluster.submit("--only", "participant", "--sbatch=--clusters=far")
    if not receipt_names_cluster:
        receipt = cluster.script("participant").with_name("array.json")
        receipt.write_text(json.dumps({key: json.loads(receipt.read_text())[key] for key in ("job", "participants")}))
    queue_only_with(cluster, "--clusters=far")
    cluster.submit()
    assert [call[2:] for call in cluster.calls("sbatch")[1:]] == [
        ["--dependency=afterany:101", "--clusters=far", "group.sbatch"]
    ]


def test_the_group_job_does_not_pretend_to_wait_across_clusters(cluster):
    cluster.answer("sbatch", "101;far")
    cluster.submit("--only", "participant", "--sbatch=--clusters=far", "--", "--participant-label", "001")
    queue_only_with(cluster, "--clusters=far")
    cluster.answer("sbatch", "7")
    assert "cannot wait for job 101 on far and 7 across clusters" in cluster.submit(expect=1)
    assert [call[-1] for call in cluster.calls("sbatch")] == ["participant.sbatch"] * 2


def test_nothing_is_submitted_while_the_queue_is_unknown(cluster, tmp_path):
    cluster.submit("--only", "participant")
    cluster.answer("squeue", "error: no such cluster")
    folder = cluster.script("participant").parent
    assert f"move {folder} away" in cluster.submit(expect=1)
    assert len(cluster.calls("sbatch")) == 1
    folder.rename(tmp_path / "ended")
    assert "for 12 participants" in cluster.submit()


@pytest.mark.parametrize(
    ("granted", "memory"),
    [({"SLURM_MEM_PER_CPU": "500", "SLURM_CPUS_ON_NODE": "4"}, 2000), ({"SLURM_MEM_PER_NODE": "0"}, None), ({}, None)],
)
def test_the_container_is_told_the_memory_however_it_was_granted(cluster, granted, memory):
    cluster.granted = granted
    cluster.submit("--image", "image.sif")
    assert cluster.in_container("participant")[1].execution.mem_mb == memory


def test_the_group_job_alone_needs_no_input_data(cluster):
    assert "Run the participant level first" in cluster.submit("--only", "group", expect=1)
    fbnapp(cluster.data, cluster.out, "participant")
    for folder in cluster.data.glob("sub-*"):
        shutil.rmtree(folder)
    cluster.submit("--only", "group")
    assert [call[1:] for call in cluster.calls("sbatch")] == [["--parsable", "group.sbatch"]]


def test_the_scripts_run_and_someone_whose_job_never_did_is_counted(cluster, tmp_path):
    cluster.data, cluster.out = cluster.data.rename(tmp_path / AWKWARD), tmp_path / f"out {AWKWARD}"
    table = cluster.data / "participants.tsv"
    table.write_text("".join(line for line in table.read_text().splitlines(True) if "sub-012" not in line))
    fbnapp(cluster.data, cluster.out, "participant", "--participant-label", *(f"{n:03d}" for n in range(2, 12)))
    cluster.submit("--", "--no-reports", "--cv-folds", 2, "--cv-repeats", 1, "--n-permutations", 0)
    assert (cluster.run("participant"), cluster.run("group")) == (0, 0)
    people = read_tsv(cluster.out / "group/main/participants.tsv", index_col="participant_id")
    assert people["included"].sum() == 11
    assert people.loc["sub-012", "reason"] == "no finished results"
    assert "--hold" not in cluster.directives("group")


def test_the_jobs_get_the_settings_that_were_checked(cluster, tmp_path):
    (tmp_path / "options.toml").write_text(
        'tune = true\ncoactivity_intervals = ["0-0", "3-12"]\nfusion_alpha = 0.1234567890123'
    )
    options = ["--config-file", "options.toml", "--label-column", AWKWARD, "--classes=-1", "--classes", "b c"]
    options += ["--participant-label", *(f"00{number}" for number in range(1, 9)), "--nprocs", "3"]
    options += ["--positive-class", "b c"]
    table = cluster.data / "participants.tsv"
    people = read_tsv(table).assign(**{AWKWARD: ["-1", "b c"] * 6})
    people.to_csv(table, sep="\t", index=False)
    cluster.submit("--image", "image.sif", "--group-mem", "2G", "--", *options)
    wanted = parse_settings([str(cluster.data), str(cluster.out), "group", *options, "--mem-mb", "2048"])
    wanted = replace(
        wanted, execution=replace(wanted.execution, config_file=None), given=wanted.given - {"config_file"}
    )
    assert cluster.in_container("group")[1] == wanted
    assert cluster.in_container("participant")[1].selection.participant_label == ("001",)


def test_the_container_sees_every_place_that_is_named(cluster, tmp_path, monkeypatch):
    raw = tmp_path / AWKWARD
    (raw / "derivatives").mkdir(parents=True)
    cluster.data, cluster.out = cluster.data.rename(raw / "derivatives/xcp_d"), raw / "derivatives/fbnapp"
    for name in ("tables", "atlas", "templates", "annex", "elsewhere"):
        (tmp_path / name).mkdir()
    (cluster.data / "participants.tsv").rename("tables/people.tsv")
    nib.Nifti1Image(np.arange(27, dtype=np.int16).reshape(3, 3, 3), np.eye(4)).to_filename("atlas/Toy.nii")
    Path("elsewhere/filter.json").write_text('{"bold": {}}')
    Path("filter.json").symlink_to("elsewhere/filter.json")
    Path("model").touch()
    monkeypatch.setenv("TEMPLATEFLOW_HOME", "templates")
    options = ["--participants-file", "annex/../tables/people.tsv", "--atlases", "atlas/Toy.nii", "Schaefer100"]
    options += ["--bids-filter-file", "filter.json", "--apply-model", "model", "-w", "work"]
    cluster.submit("--image", "image.sif", "--bind", "annex", "--", *options)

    modes, settings = cluster.in_container("group")
    read = ("tables", "atlas", "templates", "annex", "filter.json", "elsewhere/filter.json", "model", raw)
    assert modes == {tmp_path / name: "ro" for name in read} | {cluster.out: "rw", tmp_path / "work": "rw"}
    assert list(modes).index(raw) < list(modes).index(cluster.out)
    assert all(path.exists() for path in modes)
    assert settings.labels.participants_file == tmp_path / "tables/people.tsv"
    assert settings.selection.atlases == (str(tmp_path / "atlas/Toy.nii"), "Schaefer100")
    assert f"TEMPLATEFLOW_HOME={tmp_path / 'templates'}" in cluster.calls("apptainer")[-1]


def test_the_input_stays_read_only_inside_a_work_folder(cluster, tmp_path):
    cluster.submit("--image", "image.sif", "--", "--work-dir", tmp_path)
    assert cluster.in_container("participant")[0] == {tmp_path: "rw", cluster.data: "ro"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tune"], "Those of fbnapp go after --"),
        (["--", "--tunes"], "Did you mean '--tune'?"),
        (["--", "--cv-folds", "1"], "not a whole number from 2"),
        (["--", "--participant-label", "99"], "no participant 99"),
        (["--", "--participants-file", "absent.tsv"], "no such file for --participants-file"),
        (["--image", "absent.sif"], "no such file for --image"),
        (["--account", "lab\necho"], "not a SLURM name"),
        (["--sbatch=--comment=a\rb"], "not an option of sbatch"),
        (["--time", "2h"], "not a time"),
        (["--mem", "lots"], "not an amount"),
    ],
)
def test_wrong_usage_writes_and_submits_nothing(cluster, arguments, message):
    assert message in cluster.submit(*arguments, expect=2)
    assert not cluster.out.exists()
    assert not cluster.calls("sbatch")


def test_a_group_job_that_is_bound_to_fail_is_refused(cluster):
    (cluster.data / "participants.tsv").unlink()
    assert "no participants.tsv" in cluster.submit(expect=1)
    assert "Submitted the participants" in cluster.submit("--only", "participant")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label-column", "diagnosys"], "no column 'diagnosys' for --label-column. Did you mean 'diagnosis'?"),
        *[
            ([option, "absent"], f"no column 'absent' for {option}")
            for option in ("--site-column", "--family-column", "--covariates", "--baseline-columns")
        ],
        (["--include", "mean_fd<0.2", "agee<18"], "no column 'agee' for --include"),
        (["--exclude", "diagnosis=x"], "no value 'x' for --exclude"),
        (["--classes", "control", "x"], "no value 'x' for --classes"),
        (["--positive-class", "x"], "no value 'x' for --positive-class"),
        (["--classes", "control"], "Two classes are needed"),
        (["--cv", "leave-site-out"], "needs two or more sites"),
    ],
)
def test_the_table_is_checked_before_anything_is_submitted(cluster, options, message):
    assert message in cluster.submit("--", *options, expect=1)
    assert not cluster.calls("sbatch")
    assert "Submitted the participants" in cluster.submit("--only", "participant", "--", *options)


def test_the_container_sees_the_table_that_has_the_label(cluster, tmp_path):
    (tmp_path / "study").mkdir()
    cluster.data = cluster.data.rename(tmp_path / "study/data")
    (cluster.data / "participants.tsv").rename(tmp_path / "study/phenotypes.tsv")
    (cluster.data / "participants.tsv").write_text("participant_id\tstarted\nsub-001\tyes\n")
    (tmp_path / "image.sif").touch()
    cluster.submit("--image", "image.sif")
    assert f"src={tmp_path / 'study'}," in cluster.script("group").read_text()


def test_a_refusal_by_sbatch_is_passed_on(cluster):
    cluster.answer("sbatch", "error: invalid partition")
    assert "invalid partition" in cluster.submit(expect=1)
    assert len(cluster.calls("sbatch")) == 1


def test_help_loads_no_heavy_library():
    code = "import sys, fbnapp.cli.slurm as s; s.build_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"nipype", "nibabel", "nilearn", "pandas", "sklearn", "bids"} & set(loaded)
