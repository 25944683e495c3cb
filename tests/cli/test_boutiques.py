import json
import shlex
import socket
from pathlib import Path

import pytest
from boutiques import bosh
from boutiques.invocationSchemaHandler import InvocationValidationError
from boutiques.validator import DescriptorValidationError

from fbnapp.cli.boutiques import descriptor
from fbnapp.cli.parser import parse_settings
from fbnapp.config import OPTIONS

COMMITTED = Path(__file__).parents[2] / "deploy" / "boutiques.json"
PLACES = {"bids_dir": "/my data", "output_dir": "/out", "analysis_level": "group"}


@pytest.fixture(autouse=True)
def _offline(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("socket", "getaddrinfo"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("bosh tried to use the network"))


def settings_from(**values):
    simulated = bosh(["exec", "simulate", str(COMMITTED), "-i", json.dumps(PLACES | values)])
    return parse_settings(shlex.split(simulated.shell_command)[1:])


def test_the_committed_descriptor_is_current():
    assert json.loads(COMMITTED.read_text()) == descriptor(), "Run `make boutiques`."


def test_bosh_accepts_it_but_not_a_broken_copy():
    bosh(["validate", str(COMMITTED)])
    with pytest.raises(DescriptorValidationError):
        bosh(["validate", json.dumps(descriptor() | {"command-line": "fbnapp"})])


def test_it_has_every_option():
    assert {entry["id"] for entry in descriptor()["inputs"]} == {*OPTIONS, *PLACES}


def test_an_invocation_reaches_the_parser():
    settings = settings_from(
        participant_label=["01", "02"], fd_thresh=0, tune=True, ablations=False, classes=["a b", "c"]
    )
    assert (settings.bids_dir, settings.level) == (Path("/my data"), "group")
    assert settings.selection.participant_label == ("01", "02")
    assert settings.labels.classes == ("a b", "c")
    assert (settings.signals.fd_thresh, settings.evaluation.tune, settings.evaluation.ablations) == (0, True, False)


def test_defaults_are_not_passed_as_choices():
    assert not settings_from().given


@pytest.mark.parametrize("values", [{"cv_folds": 1}, {"cv_folds": 2.5}, {"min_coverage": 2}, {"cv": "other"}])
def test_bosh_refuses_what_the_parser_would(values):
    with pytest.raises(InvocationValidationError):
        settings_from(**values)
