from dataclasses import asdict, dataclass, fields

from fbnapp.analysis.provenance import Provenance
from fbnapp.config import STAGES, Evaluation, Signals
from fbnapp.derivatives.past_settings import WHEN_ABSENT, stored_stage
from fbnapp.derivatives.records import stored_provenance
from fbnapp.networks.settings import Networks


def test_every_setting_says_what_files_without_it_meant():
    names = {field.name for name, stage in STAGES.items() if name != "execution" for field in fields(stage)}
    assert names - WHEN_ABSENT.keys() == set(), "Add to WHEN_ABSENT the value that does what fbnapp did before."


def test_a_new_default_does_not_change_what_an_old_file_means():
    @dataclass(frozen=True)
    class Later(Evaluation):
        cv_folds: int = 3
        harmonize: str = "combat"

    stored = stored_stage(Later, {"cv_folds": 7})
    assert (stored.cv_folds, stored.harmonize) == (7, "none")


def test_a_record_s_missing_setting_comes_from_the_table(monkeypatch):
    content = asdict(Provenance("Toy", None, True, Signals(), Networks()))
    del content["signals"]["fd_thresh"]
    monkeypatch.setitem(WHEN_ABSENT, "fd_thresh", 0.9)
    assert stored_provenance(content).signals.fd_thresh == 0.9
