"""Time series from XCP-D, giga_connectome and folders of plain tables."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from fbnapp.inputs.atlases import aal
from tests.fmriprep import (
    NAMES,
    describe,
    save_tsv,
    simulated_signals,
    stored,
    stored_runs,
    stored_sidecar,
    write_atlas,
)
from tests.support import QUICK_VIEWS, fbnapp, read_tsv, simulated_scan

SIGNALS = simulated_signals(frames=100)


def xcpd(data, entities="task-rest_atlas-Toy", series=SIGNALS, names=NAMES):
    path = describe(data, "xcp_d") / f"sub-01/func/sub-01_{entities}_stat-mean_timeseries.tsv"
    return save_tsv(path, pd.DataFrame(series, columns=names))


@pytest.mark.parametrize("key", ["atlas", "seg"])
def test_xcpd_s_concatenated_file_is_not_counted_again(data, out, run, key):
    first = np.where(np.arange(6) == 2, np.nan, SIGNALS)
    xcpd(data, f"task-rest_run-1_space-fsLR_{key}-Toy", first)
    xcpd(data, f"task-rest_run-2_space-fsLR_{key}-Toy", SIGNALS[::-1, ::-1], NAMES[::-1])
    xcpd(data, f"task-rest_space-fsLR_{key}-Toy", np.vstack([first, SIGNALS[::-1]]))
    run()
    assert stored_runs(out) == [f"sub-01_task-rest_run-{number}_space-fsLR_atlas-Toy" for number in (1, 2)]
    np.testing.assert_allclose(stored(out, "run-1"), first, rtol=1e-6)
    np.testing.assert_allclose(stored(out, "run-2"), SIGNALS[::-1], rtol=1e-6)


@pytest.mark.parametrize("mode", ["interpolated", "removed", "neither"])
def test_xcpd_s_censored_frames_become_gaps(data, out, run, mode):
    flags = np.isin(np.arange(100), [0, 40, 41, 99])
    path = xcpd(data, series={"interpolated": SIGNALS, "removed": SIGNALS[~flags], "neither": SIGNALS[1:]}[mode])
    save_tsv(path.with_name("sub-01_task-rest_outliers.tsv"), {"framewise_displacement": flags.astype(int)})
    if mode == "neither":
        assert "it has 99 frames, but sub-01_task-rest_outliers.tsv lists 100, of which 96" in run(expect=1)
    else:
        run()
        np.testing.assert_allclose(stored(out), np.where(flags[:, None], np.nan, SIGNALS), rtol=1e-6)


def test_xcpd_s_tr_is_found_beside_its_denoised_image(data, out, run):
    xcpd(data).with_name("sub-01_task-rest_desc-denoised_bold.json").write_text('{"RepetitionTime": 1.5}')
    run()
    assert stored_sidecar(out)["RepetitionTime"] == 1.5


def test_two_versions_of_a_run_need_a_choice(data, out, run):
    xcpd(data, "task-rest_space-fsLR_atlas-Toy")
    xcpd(data, "task-rest_space-MNI152NLin6Asym_atlas-Toy")
    assert "are versions of the same run. Choose with --space" in run(expect=1)
    run("--space", "fsLR")
    assert stored_runs(out) == ["sub-01_task-rest_space-fsLR_atlas-Toy"]


def test_giga_connectome_s_header_is_not_a_frame(data, out, run):
    stem = describe(data, "giga_connectome") / "sub-1/func/sub-1_task-rest"
    save_tsv(stem.with_name(f"{stem.name}_seg-Toy_desc-denoiseSimple_timeseries.tsv"), SIGNALS)
    stem.with_name(f"{stem.name}_desc-denoiseSimple_timeseries.json").write_text('{"SamplingFrequency": 0.5}')
    run()
    np.testing.assert_allclose(stored(out), SIGNALS, rtol=1e-6)
    assert stored_sidecar(out)["RepetitionTime"] == 2


SAVERS = {
    "{}.npy": np.save,
    "ROISignals_{}.mat": lambda path, series: savemat(path, {"ROISignals": series}),
    "ROISignals_{}.txt": lambda path, series: np.savetxt(path, series, "%16.7e", "\t", "\t\n"),
    "{}.1D": np.savetxt,
    "{}/timeseries.csv": lambda path, series: np.savetxt(path, series.T, delimiter=","),
}


@pytest.mark.parametrize("name", SAVERS)
def test_the_axis_that_everyone_shares_is_the_regions(data, out, run, name):
    for label, frames in (("007", 100), ("008", 90)):
        (path := data / name.format(label)).parent.mkdir(exist_ok=True)
        SAVERS[name](path, SIGNALS[:frames])
    run()
    np.testing.assert_allclose(stored(out, "sub-007"), SIGNALS, rtol=1e-6)


def test_an_unsettled_orientation_takes_the_flag_or_the_atlas(data, out, run, tmp_path):
    for label in "12":
        np.save(data / f"{label}.npy", SIGNALS.T)
    save_tsv(data / "0.tsv", pd.DataFrame(SIGNALS, columns=NAMES))  # another format's orientation proves nothing
    assert "1.npy: nothing shows whether its 6 rows are frames or regions" in run(expect=1)
    (data / "0.tsv").unlink()
    run("--table-layout", "regions-by-frames")
    np.testing.assert_allclose(stored(out, "sub-1_task-rest_atlas-custom"), SIGNALS, rtol=1e-6)
    run("--atlases", write_atlas(tmp_path))
    assert list(stored(out, "sub-1_task-rest_atlas-Toy")) == NAMES


def test_one_table_in_two_formats_and_our_own_outputs_are_not_counted(data):
    for name in ("ROISignals_1.mat", "ROISignals_1.txt", "ROICorrelation_1.txt"):
        SAVERS[f"ROISignals_{{}}.{name[-3:]}"](data / name, SIGNALS)
    for folder in ("first", "second", "second"):
        fbnapp(data, data / folder, "participant", "--table-layout", "frames-by-regions", "-w", data / "work")
        assert stored_runs(data / folder) == ["sub-1_task-rest_atlas-custom"]


@pytest.mark.parametrize("option", [("--denoise-strategy", "36P"), ("--fd-thresh", "0.2"), ("--min-coverage", "0.8")])
def test_options_that_need_images_are_refused(data, run, option):
    xcpd(data)
    assert f"{option[0]} needs fMRIPrep's images" in run(*option, expect=2)


@pytest.mark.parametrize("option", [("--upper-bpf", "0.08"), ("--min-time", "60")])
def test_options_in_seconds_need_a_tr(data, run, option):
    xcpd(data)
    assert "Give --tr" in run(*option, expect=1)


def test_the_other_signal_options_are_applied(data, out, run):
    fast = 20 * np.sin(2 * np.pi * 0.2 * 2 * np.arange(100))[:, None]
    xcpd(data, series=SIGNALS + fast)
    run("--dummy-scans", "4")
    np.testing.assert_allclose(stored(out), (SIGNALS + fast)[4:], rtol=1e-6)
    save_tsv(data / "participants.tsv", {"participant_id": ["sub-01"], "TR": [2]})
    run("--overwrite", "--tr", "TR", "--upper-bpf", "0.08")
    assert stored(out)[15:-15].std().max() < 3 < fast.std()
    assert "under --min-time 300" in run("--overwrite", "--tr", "2", "--min-time", "300", expect=1)


def test_sixty_frames_stand_in_for_min_time(data, run):
    xcpd(data, series=SIGNALS[:59])
    assert "under the 60 needed when the TR is unknown" in run(expect=1)


def test_abide_runs_as_fetch_abide_pcp_lays_it_out(data, out):
    rng, folder = np.random.default_rng(0), data / "ABIDE_pcp/cpac/nofilt_noglobal"
    folder.mkdir(parents=True)
    header = "\t".join(f"#{code}" for code in [*range(2001, 2116), 9170])
    numbers = range(50001, 50011)
    for number in numbers[:9]:
        scan = simulated_scan(rng, 70, 116) * (np.arange(116) < 115 + (number > 50001))
        np.savetxt(folder / f"UM_1_00{number}_rois_aal.1D", scan, "%.5f", "\t", header=header, comments="")
    people = {"SUB_ID": numbers, "SITE_ID": "UM_1", "FILE_ID": [f"UM_1_00{n}" for n in numbers[:9]] + ["no_filename"]}
    people |= {"DX_GROUP": [1, 2] * 5, "AGE_AT_SCAN": [-9999, *range(10, 19)]}
    pd.DataFrame(people).to_csv(data / "ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv")

    fbnapp(folder, out, "participant", *QUICK_VIEWS)
    assert stored(out, "sub-0050001").isna().any().loc[lambda blank: blank].index.tolist() == ["Vermis_10"]
    group = [folder, out, "group", "--models", "pearson", "--n-permutations", "0", "--cv-repeats", "1"]
    assert "--positive-class" in fbnapp(*group, expect=1).text
    chosen = [f"UM_1_00{number}" for number in numbers[:8]]
    text = fbnapp(*group, "--positive-class", "1", "--participant-label", *chosen).text
    assert "label 'DX_GROUP', site 'SITE_ID', age 'AGE_AT_SCAN'" in text
    listed = read_tsv(out / "group/main/participants.tsv")
    assert listed["included"].tolist() == [True] * 8 + [False] * 2
    assert listed["label"].tolist() == [1, 2] * 5
    assert np.isnan(listed["age"][0])


def test_real_abide_files_get_aal_s_names_and_the_cut_one_fails(real_data, data, out, run):
    shutil.copytree(real_data / "tables/abide_pcp", data, dirs_exist_ok=True)
    text = run(expect=1)
    assert "Runs: 2 done, 1 failed." in text
    assert "Pitt_0050015_rois_aal.1D: line 83 has" in text
    series = stored(out, "sub-0050952")
    assert list(series) == [region.name for region in aal().regions]
    np.testing.assert_allclose(series, np.loadtxt(data / "NYU_0050952_rois_aal.1D"), rtol=1e-6)


def test_a_real_cni_file_has_its_regions_in_rows(real_data, out):
    fbnapp(real_data / "tables/cni", out, "participant", *QUICK_VIEWS)
    expected = np.loadtxt(real_data / "tables/cni/sub-044/timeseries_aal.csv", delimiter=",").T
    np.testing.assert_allclose(stored(out, "sub-044_task-rest_atlas-AAL116"), expected, rtol=1e-6)


def test_real_giga_connectome_files(real_data, out):
    root = real_data / "peers/giga_connectome"
    assert "Runs: 2 done." in fbnapp(root, out, "participant", *QUICK_VIEWS).text
    for number in ("run-01", "run-02"):
        np.testing.assert_allclose(stored(out, number), stored(root, number), rtol=1e-6)
        assert list(stored(out, number)) == [str(parcel) for parcel in range(1, 101)]
