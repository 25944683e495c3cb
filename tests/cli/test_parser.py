import subprocess
import sys

import pytest

from fbnapp.cli.parser import parse_settings
from tests.support import fbnapp, simulated_study


def parsed(*options):
    return parse_settings(["in", "out", "group", *map(str, options)])


def test_underscores_aliases_and_prefixes_are_accepted():
    settings = parsed("--participant_label", "sub-01", "02", "--n_cpus=3", "-t", "rest", "--label_column=my_dx")
    assert settings.selection.participant_label == ("01", "02")
    assert (settings.execution.nprocs, settings.selection.task_id, settings.labels.label_column) == (3, "rest", "my_dx")


def test_the_command_line_overrides_the_config_file(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text('fd-thresh = 0.2\ntune = false\n[evaluation]\ncv = "loo"\nmodels = ["fusion"]\nablations = true\n')
    settings = parsed("--config-file", path, "--models", "pearson")
    assert settings.signals.fd_thresh == 0.2
    assert settings.evaluation == parsed("--cv", "loo", "--models", "pearson", "--ablations").evaluation


def test_the_logged_settings_repeat_the_run(tmp_path):
    simulated_study(tmp_path / "data", 2)
    options = "--coactivity-intervals", "0", "1-4", "--sparse-lambda", 0.125, "--views", "sparse", "pearson"
    fbnapp(tmp_path / "data", tmp_path / "out", "participant", *options)
    (log,) = (tmp_path / "out/logs").glob("*.toml")
    assert parsed("--config-file", log).networks == parsed(*options).networks
    assert "2 already done" in fbnapp(tmp_path / "data", tmp_path / "out", "participant", "--config-file", log).text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fd-tresh", "1"], "Did you mean '--fd-thresh'?"),
        (["--fd-thresh", "nan"], "'nan' is not a number from 0"),
        (["--cv-folds", "1"], "not a whole number from 2"),
        (["--random-seed", "-1"], "not a whole number from 0 to 4294967295."),
        (["--lower-bpf", "0.2"], "must be below --upper-bpf"),
        (["--views", "pearson"], "two or more"),
        (["--analysis-name", "../up"], "must be made of letters"),
        (["--coactivity-intervals", "5-2"], "not an interval"),
        (["--apply-model", "m", "--tune"], "--tune cannot apply"),
    ],
)
def test_wrong_usage_gets_one_line_and_status_2(options, message):
    text = fbnapp("in", "out", "group", *options, expect=2).text
    assert message in text
    assert text.count("\n") == 1


def test_a_mistyped_setting_in_a_file_names_the_file(tmp_path):
    (tmp_path / "settings.toml").write_text("fusion_rnak = 3")
    text = fbnapp("in", "out", "group", "--config-file", tmp_path / "settings.toml", expect=2).text
    assert "settings.toml" in text
    assert "--fusion-rank" in text


def test_parsing_imports_no_heavy_library():
    code = "import sys, fbnapp.cli.main; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded
    assert not {"scipy", "sklearn", "pandas", "nipype", "bids", "matplotlib"} & {*loaded}
