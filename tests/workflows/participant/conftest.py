import pytest

from tests.fmriprep import Study
from tests.support import QUICK_VIEWS, fbnapp


@pytest.fixture
def study(tmp_path):
    return Study.at(tmp_path)


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(data, out):
    return lambda *options, expect=0: fbnapp(data, out, "participant", *QUICK_VIEWS, *options, expect=expect).text
