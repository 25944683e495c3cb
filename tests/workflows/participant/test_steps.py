"""Progress moves within one participant."""

import threading
from contextlib import contextmanager

import pytest

from fbnapp.config import Settings
from fbnapp.workflows.participant import steps
from fbnapp.workflows.participant.execution import run_participant
from fbnapp.workflows.participant.planning import Planner
from tests.workflows.participant.test_lead_atlas import write_study


@pytest.mark.parametrize("atlases", [(), ("Coarse", "Fine")])
def test_every_step_that_is_counted_is_shown(tmp_path, monkeypatch, atlases):
    settings = Settings.of(write_study(tmp_path / "data"), tmp_path / "out", "participant", atlases=atlases)
    jobs, ticks = Planner(settings).jobs("01"), threading.Semaphore(0)

    @contextmanager
    def progress(_title, _total):
        yield ticks.release

    monkeypatch.setattr(steps, "progress", progress)
    total = steps.count_steps(jobs)
    with steps.showing_steps("Steps", total + 1, tmp_path):  # room for one step too many
        assert run_participant(jobs, tmp_path) is None
        assert all(ticks.acquire(timeout=10) for _ in range(total))
    assert not ticks.acquire(blocking=False)
