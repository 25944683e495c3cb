"""The memory that a job finds it was granted, on a simulated system."""

import os

import pytest

from fbnapp import resources

MB = 2**20


@pytest.fixture
def system(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("variables", "memory"),
    [
        ({"MEM_PER_NODE": "300"}, 300),
        ({"MEM_PER_CPU": "100"}, 100),
        ({"MEM_PER_CPU": "100", "CPUS_PER_TASK": "3"}, 300),
        ({"MEM_PER_CPU": "100", "CPUS_PER_TASK": "1", "CPUS_ON_NODE": "2"}, 200),
    ],
)
def test_slurm_grants_memory_by_node_or_by_core(system, monkeypatch, variables, memory):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert resources.granted_memory_mb() == memory


def test_zero_is_all_of_the_node_s_memory(system, monkeypatch):
    everything = resources.granted_memory_mb()
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    assert resources.granted_memory_mb() == everything > 0


@pytest.mark.parametrize("limited", ["", "slurm/job_7", "slurm/job_7/step_0"])
@pytest.mark.parametrize(
    ("own", "pattern", "unlimited"),
    [
        ("0::/slurm/job_7/step_0\n", "./{}/memory.max", "max"),
        ("5:cpu,cpuacct:/\n4:memory:/slurm/job_7/step_0\n0::/\n", "memory/{}/memory.limit_in_bytes", 2**63 - 4096),
    ],
)
def test_the_limit_of_any_enclosing_cgroup_counts(system, own, pattern, unlimited, limited):
    (system / "own").write_text(own)
    limits = {"slurm": 400 * MB, "slurm/job_7/step_0": unlimited, "slurm/job_8": 10 * MB, limited: 300 * MB}
    for group, limit in limits.items():
        path = system / pattern.format(group)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{limit}\n")
    assert resources.granted_memory_mb() == 300
