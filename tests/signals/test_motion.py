"""Simulated breathing in the motion estimates of a fast scan."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from fbnapp.inputs.confounds import Confounds
from fbnapp.signals import STRATEGIES
from fbnapp.signals.motion import breathing_rate, framewise_displacement, motion_spectrum, notch_filtered
from fbnapp.signals.strategies import MOTION
from tests.fmriprep import Study, painted, save_tsv, simulated_confounds, simulated_signals, stored_sidecar
from tests.support import fbnapp, read_tsv

FRAMES, JERKS = 280, [60, 150, 230]


def simulated_motion(rate=17, depth=0.5, tr=0.8, seed=0):
    """A slow drift, noise, three jerks of 1.5 mm, and breathing whose rate wanders by a tenth."""
    rng, minutes = np.random.default_rng(seed), np.arange(FRAMES) * tr / 60
    motion = rng.normal(0, 0.005, (FRAMES, 6)).cumsum(axis=0) + rng.normal(0, 0.01, (FRAMES, 6))
    motion[:, 0] += 1.5 * np.isin(np.arange(FRAMES), JERKS).cumsum()
    breaths = np.cumsum(rate * (1 + 0.1 * np.sin(2 * np.pi * minutes))) * tr / 60
    motion[:, 1:3] += depth * np.outer(np.sin(2 * np.pi * breaths), [1, 0.4])
    return motion / np.repeat([1, 50], 3)


def confounds_with(motion):
    table = simulated_confounds(frames=len(motion)).assign(**dict(zip(MOTION, motion.T, strict=True)))
    steps = table[list(MOTION)].diff().abs()
    return table.assign(framewise_displacement=steps @ np.array([1, 1, 1, 50, 50, 50]))


@pytest.mark.parametrize(
    ("tr", "band", "seen_at"),
    [(0.8, (12, 20), (12, 20)), (2, (17, 22), (8, 13)), (1, (25, 40), (20, 25)), (3, (22, 27), (2, 7))],
)
def test_the_filter_is_a_notch_run_both_ways_around_where_the_band_appears(tr, band, seen_at):
    """A second-order notch's squared frequency response, applied by Fourier transform to a long padding."""
    motion = simulated_motion(tr=tr)
    padded = np.pad(motion, ((2000, 2000), (0, 0)), "edge")
    angle, (low, high) = 2 * np.pi * np.fft.rfftfreq(len(padded)), 2 * np.pi * np.array(seen_at) * tr / 60
    distance = (np.cos(angle) - np.cos((low + high) / 2)) ** 2
    gain = distance / (distance + (np.tan((high - low) / 2) * np.sin(angle)) ** 2)
    expected = np.fft.irfft(np.fft.rfft(padded, axis=0) * gain[:, None], axis=0)[2000:-2000]
    np.testing.assert_allclose(notch_filtered(motion, tr, band), expected, atol=1e-9)


def test_the_regressors_come_from_the_filtered_estimates(tmp_path):
    table = confounds_with(simulated_motion()).assign(trans_y_power2=1.0, trans_y_derivative1_power2=2.0)
    confounds = Confounds(save_tsv(tmp_path / "confounds.tsv", table))
    confounds.filter_motion((12, 22), 0.8)
    filtered = pd.Series(notch_filtered(simulated_motion(), 0.8, (12, 22))[:, 1])
    expected = np.column_stack([filtered, filtered.diff(), filtered**2, filtered.diff() ** 2])
    np.testing.assert_allclose(confounds.regressors(STRATEGIES["27P"])[:, 4:8], expected, atol=1e-9)
    np.testing.assert_allclose(confounds.regressors(STRATEGIES["27P"])[:, -1], table["global_signal"])


def test_the_displacement_is_fmripreps(real_data):
    table = read_tsv(next((real_data / "fmriprep/confounds").glob("v20*/sub-01/func/*.tsv")))
    ours = framewise_displacement(table[list(MOTION)].to_numpy())
    np.testing.assert_allclose(ours, table["framewise_displacement"], atol=1e-4)


@pytest.mark.parametrize("tr", [0.46, 0.8, 1.1])
def test_a_peak_is_found_where_there_is_breathing_and_nowhere_else(tr):
    def found(rate, depth, seed):
        return breathing_rate(motion_spectrum(simulated_motion(rate, depth, tr, seed), tr), tr)

    assert not any(found(17, 0, seed) for seed in range(100))
    assert [found(rate, 0.05, 0) for rate in (13, 17, 23)] == pytest.approx([13, 17, 23], abs=2.5)


def test_the_advice_saves_a_run_that_breathing_would_exclude(tmp_path):
    study, table = Study.at(tmp_path), confounds_with(simulated_motion())
    image = study.add(data=painted(simulated_signals(frames=FRAMES)), confounds=table)
    image.with_name(image.name.replace(".nii.gz", ".json")).write_text(json.dumps({"RepetitionTime": 0.8}))

    def run(*options, expect=0):
        return fbnapp(*study.arguments("--denoise-strategy", "24P", *options), expect=expect, reports=True).text

    summary = run(expect=1)
    assert int(re.search(rf"it keeps (\d+) of {FRAMES} frames", summary)[1]) < FRAMES / 2
    advice = re.search(r"--motion-filter \d+ \d+ --overwrite", summary)[0]
    assert advice in (study.out / "sub-01.html").read_text()

    assert "which the filter misses: at a TR of 0.8 s it takes 25 to 30" in run("--motion-filter", 30, 50, expect=1)
    assert "--motion-filter" not in run(*advice.split())
    censored = np.flatnonzero(study.series().isna().all(axis=1))
    assert set(JERKS) <= set(censored)
    assert len(censored) < 0.05 * FRAMES
    assert stored_sidecar(study.out)["MeanFramewiseDisplacement"] < table["framewise_displacement"].mean() / 3
    assert "zero-phase notch filter" in (study.out / "sub-01.html").read_text()
    assert len(list(study.out.rglob("*desc-breathing_bold.svg"))) == 1
    assert "already done" in run(*advice.split()[:-1])


@pytest.mark.parametrize(
    ("band", "status", "cause"),
    [
        ("20 12", 2, "a lower and then"),
        ("12", 2, "a lower and then"),
        ("0.2 0.3", 2, "0.2 Hz would be 12"),
        ("12 18", 1, "leaves no band"),
    ],
)
def test_a_band_that_cannot_be_meant_is_refused(tmp_path, band, status, cause):
    study = Study.at(tmp_path)
    study.add()
    assert cause in study.run("--motion-filter", *band.split(), expect=status)
