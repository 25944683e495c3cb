"""Simulated outputs under the names that XCP-D, giga_connectome, C-PAC, HALFpipe and AFNI give them."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from fbnapp.derivatives.records import read_records
from fbnapp.reports.methods import participant_level
from tests.fmriprep import NAMES, describe, save_tsv, simulated_signals, stored, stored_runs, write_atlas
from tests.support import fbnapp, simulated_study

FIRST, SECOND = simulated_signals(0, 70), simulated_signals(1, 70)


def save(path, values, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, values, **{"delimiter": "\t", "comments": ""} | options)


def following(advice, folder):
    """Return the options that an error's advice spells out."""
    (path := folder / "filter.json").write_text(re.search(r'\{"bold".*\}', advice)[0])
    return "--bids-filter-file", path


def only_run(out):
    (record,) = read_records(out, "01")
    return record.runs[0]


def methods(out):
    return participant_level(read_records(out, "01")[0].provenance, {"Toy": None})


@pytest.mark.parametrize("folder", ["sub-01/ses-1", "output/pipeline_mine/sub-01/ses-1", "sub-01_ses-1"])
def test_cpac_s_series_are_found_among_its_other_files(data, out, run, folder):
    stem = f"{data}/{folder}/func/sub-01_ses-1_task-rest"
    censored = np.arange(70)[:, None] == 9
    header = "#" + ",".join(f"Mean_{number}  " for number in (1, 2, 3, 5, 6, 7))
    for variant, series in (("36Parameter", FIRST), ("aCompCor", SECOND)):
        named = f"{stem}_atlas-Toy_space-MNI152NLin6ASym_reg-{variant}"
        save(data / f"{named}_desc-Mean_timeseries.1D", np.where(censored, 0, series), header=header, delimiter=",")
        save(data / f"{named}_desc-PearsonNilearn_correlations.tsv", np.corrcoef(series.T))
        save(data / f"{named}_desc-Voxel_timeseries.1D", series)
        (data / f"{stem}_space-MNI152NLin6ASym_reg-{variant}_desc-preproc_bold.nii.gz").touch()
    (data / f"{stem}_desc-preproc_bold.nii.gz").touch()
    save(data / f"{stem}_desc-FDPower_motion.1D", [0] + [0.25] * 69)
    run(*following(run(expect=1), out.parent), "--space", "MNI152NLin6ASym")
    np.testing.assert_allclose(stored(out), np.where(censored, np.nan, FIRST), rtol=1e-6)
    assert list(stored(out)) == list("123567")
    record = only_run(out)
    assert (record.denoising, record.mean_fd, record.censored_frames) == ("reg-36Parameter", 0.25, 1)
    assert "made by C-PAC" in methods(out)


def test_halfpipe_s_sampling_frequency_is_its_tr(data, out, run):
    for feature, series in (("aroma", FIRST), ("gsr", SECOND)):
        stem = f"derivatives/halfpipe/sub-01/func/task-rest/sub-01_task-rest_feature-{feature}_atlas-Toy"
        save(data / f"{stem}_timeseries.tsv", series)
        save(data / f"{stem}_desc-correlation_matrix.tsv", np.corrcoef(series.T))
        (data / f"{stem}_timeseries.json").write_text('{"SamplingFrequency": 2.5, "FDMean": 0.2}')
    run(*following(run(expect=1), out.parent))
    np.testing.assert_allclose(stored(out), FIRST, rtol=1e-6)
    assert (only_run(out).tr, only_run(out).mean_fd) == (2.5, 0.2)
    assert "made by HALFpipe" in methods(out)


def test_variants_in_a_plain_folder_can_be_chosen(data, out, run):
    for variant, series in (("a", FIRST), ("b", SECOND)):
        save(data / f"01_reg-{variant}_timeseries.tsv", series, header="\t".join(NAMES))
        save(data / f"01_reg-{variant}_correlations.tsv", np.corrcoef(series.T))
    run(*following(run(expect=1), out.parent))
    np.testing.assert_allclose(stored(out, "sub-01_task-rest_atlas-custom"), FIRST, rtol=1e-6)


def test_each_of_xcpd_s_configurations_keeps_its_own_companions(data, out, run):
    for code, series, motion in (("0a", FIRST, 0.125), ("1b", SECOND, 0.5)):
        tables = {
            "atlas-Toy_stat-mean_timeseries": pd.DataFrame(series, columns=NAMES),
            "motion": pd.DataFrame({"framewise_displacement": [motion] * 70}),
            "design": pd.DataFrame({"csf" if code == "0a" else "global_signal": series[:, 0]}),
        }
        for name, table in tables.items():
            path = describe(data, "XCP-D") / f"sub-01/func/sub-01_hash-{code}_task-rest_{name}.tsv"
            save_tsv(path, table.add_suffix(f"_hash-{code}"))
    run(*following(run(expect=1), out.parent))
    assert list(stored(out)) == NAMES
    assert (only_run(out).mean_fd, only_run(out).denoising) == (0.125, "csf")


@pytest.mark.parametrize(
    "name",
    [
        "seg-Schaefer2018{size}Parcels7Networks_desc-denoise{strategy}",
        "seg-Schaefer20187Networks{size}Parcels_desc-denoise{strategy}",
        "atlas-Schaefer20187Networks_desc-{size}Parcels7Networks{strategy}",
    ],
)
def test_giga_connectome_s_sizes_and_strategies_can_be_chosen(data, out, run, name):
    folder = describe(data, "giga_connectome") / "sub-01/func"
    for size in (100, 1000):
        for strategy in ("Scrubbing.2", "Scrubbing.5+gsr"):
            series = FIRST if (size, strategy) == (100, "Scrubbing.2") else SECOND
            save_tsv(folder / f"sub-01_task-rest_{name.format(size=size, strategy=strategy)}_timeseries.tsv", series)
    run("--atlases", "Schaefer100", *following(run("--atlases", "Schaefer100", expect=1), out.parent))
    np.testing.assert_allclose(stored(out), FIRST, rtol=1e-6)
    assert list(stored(out)) == list("123456")
    assert only_run(out).denoising == "desc-denoiseScrubbing.2"


def test_the_group_level_knows_schaefer_by_its_short_name(data, out, run):
    simulated_study(data, count=12)
    for path in list(data.rglob("*_atlas-Toy_*")):
        path.rename(path.with_name(path.name.replace("Toy", "Schaefer2018100Parcels7Networks")))
    assert "No run has atlas 'Schaefer200'" in run("--atlases", "Schaefer100", "Schaefer200")
    quick = ("--models", "pearson", "--n-permutations", "0", "--cv-repeats", "1", "--cv-folds", "2")
    fbnapp(data, out, "group", "--atlases", "Schaefer100", *quick)
    assert (out / "group/main/metrics.tsv").exists()


def test_a_region_that_afni_left_out_shifts_no_other(data, out, run, tmp_path):
    numbers = np.array([1, 3, 4, 5, 6])
    save(data / "01_000.netts", np.column_stack([numbers, FIRST.T[numbers - 1]]))
    run()
    assert list(stored(out)) == list("13456")
    assert only_run(out).numbered_regions
    run("--atlases", write_atlas(tmp_path))
    assert list(stored(out, "atlas-Toy")) == NAMES
    np.testing.assert_allclose(stored(out, "atlas-Toy"), np.where(np.arange(6) == 1, np.nan, FIRST), rtol=1e-6)


def test_frames_of_zeros_do_not_count_towards_a_run_s_length(data, run):
    save_tsv(data / "01.tsv", pd.DataFrame(FIRST * (np.arange(70) < 30)[:, None], columns=NAMES))
    assert "it keeps 30 of 70 frames" in run(expect=1)


def test_a_value_that_matches_nothing_is_named(data, out, run):
    for scan in ("sub-01_ses-before", "sub-02_ses-before", "sub-02_ses-after"):
        path = describe(data, "XCP-D") / scan.replace("_", "/") / f"func/{scan}_task-rest_atlas-Toy_timeseries.tsv"
        save_tsv(path, pd.DataFrame(FIRST, columns=NAMES))
    assert "Did you mean 'after'?" in run("--session-label", "before", "aftr", expect=2)
    assert stored_runs(out) == []
    assert "No run has session 'after'" in run("--session-label", "before", "after", "--participant-label", "01")
    assert "No run has" not in run("--session-label", "before", "after")
    (path := out.parent / "filter.json").write_text(json.dumps({"bold": {"task": ["rest", "nback"]}}))
    assert "No run has task 'nback', only rest." in run("--bids-filter-file", path)


def test_each_run_may_lack_other_region_numbers(data, out, run):
    for number, present in ((1, [1, 3, 4, 5, 6]), (2, [1, 2, 3, 4, 6])):
        save(data / f"01_run-{number}_000.netts", np.column_stack([present, FIRST.T[np.array(present) - 1]]))
    run()
    (record,) = read_records(out, "01")
    assert [each.missing_regions for each in record.usable_runs] == [["2"], ["5"]]
    assert list(stored(out, "run-1")) == list("123456")
    np.testing.assert_allclose(stored(out, "run-1"), np.where(np.arange(6) == 1, np.nan, FIRST), rtol=1e-6)


@pytest.mark.parametrize("step", [1, -1])
def test_outdated_names_in_a_header_are_shortened_if_their_order_is_the_atlas_s(data, out, run, step):
    areas = {"LH_Vis": 90, "LH_Default_Temp": 6, "LH_Default_PCC": 4}
    names = [f"{area}_{number + 1}" for area, count in areas.items() for number in range(count)][::step]
    save_tsv(data / "01.tsv", pd.DataFrame(np.random.default_rng(0).normal(size=(70, 100)), columns=names))
    run()
    assert list(stored(out))[90:] == ([f"LH_Default_{n}" for n in range(1, 11)] if step == 1 else names[90:])
