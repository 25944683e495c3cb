"""The participant's workflow under a plugin, and its account of itself."""

from dataclasses import replace

from tests.fmriprep import UNTOUCHED, contents, write_atlas


def test_a_plugin_stores_the_same_results_and_names_a_bad_run(study, tmp_path):
    study.add("sub-1_task-rest_run-1")
    study.add("sub-1_task-rest_run-2", seed=1)
    broken = study.add("sub-2_task-rest")
    broken.write_bytes(b"no image")
    (plugin := tmp_path / "plugin.yml").write_text("plugin: MultiProc\nplugin_args:\n  n_procs: 2\n")
    other = replace(study, out=tmp_path / "other")
    study.run(expect=1)
    text = other.run("--use-plugin", plugin, expect=1)
    assert "2 done, 1 failed" in text
    assert broken.name in text
    assert contents(other.out) == contents(study.out)


def test_the_methods_name_each_step_once_and_nothing_that_was_off(study, tmp_path):
    study.add("sub-1_ses-a_task-rest")
    study.add("sub-1_ses-b_task-rest", seed=1)
    other = write_atlas(tmp_path / "other", "atlas-Other")
    study.run("--atlases", study.atlas, other, *UNTOUCHED, "--dummy-scans", "0")
    text = (study.out / "logs/CITATION.md").read_text()
    for step in ("regions of Toy and Other", "Each network was estimated", "views were fused", "Multi-scale co-act"):
        assert text.count(step) == 1
    for unused in ("filter", "first 0 frames", "the regression"):
        assert unused not in text
