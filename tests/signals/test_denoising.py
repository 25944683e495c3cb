import numpy as np
import pytest
from scipy import signal

from fbnapp.signals import STRATEGIES, degrees_of_freedom, denoise
from fbnapp.signals.strategies import MOTION
from tests.fmriprep import TR, Study, painted, simulated_confounds

FRAMES, SPIKES = 900, [20, 129, 130, 500]
REMOVES = {
    "none": [],
    "24P": ["trans_x", "rot_z_derivative1", "trans_y_power2"],
    "27P": ["trans_x", "rot_z_derivative1", "trans_y_power2", "csf", "white_matter", "global_signal"],
    "36P": ["trans_x", "trans_y_power2", "csf_derivative1", "white_matter_power2", "global_signal"],
    "simple": ["trans_x", "rot_z_derivative1", "trans_y_power2", "csf", "white_matter"],
    "acompcor": ["trans_x", "rot_z_derivative1", "w_comp_cor_00", "c_comp_cor_04"],
}


def slow_signals(rng, frames, regions):
    """Signals well inside the pass band, of unit variance."""
    sections = signal.butter(6, [0.025, 0.07], "bandpass", output="sos", fs=1 / TR)
    slow = signal.sosfiltfilt(sections, rng.normal(size=(frames + 200, regions)), axis=0)[100:-100]
    return slow / slow.std(axis=0)


def correlations(first, second):
    return np.array([np.corrcoef(a, b)[0, 1] for a, b in zip(first.T, second.T, strict=True)])


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_planted_artefacts_go_and_the_signal_stays(tmp_path, strategy):
    rng, study = np.random.default_rng(1), Study.at(tmp_path)
    truth, confounds = slow_signals(rng, FRAMES, 6), simulated_confounds(frames=FRAMES, moved=SPIKES)
    for name in (f"{mask}_comp_cor_0{number}" for mask in "wc" for number in range(6)):
        confounds[name] = rng.normal(size=FRAMES)
    squares = {f"{name}_power2": confounds[name] ** 2 for name in (*MOTION, "white_matter")}
    sources = confounds.assign(**squares).bfill()[REMOVES[strategy]].to_numpy()  # the first derivative is unknown
    nuisance = sources @ rng.uniform(4, 8, (sources.shape[1], 6))
    time = np.linspace(0, 1, FRAMES)[:, None]
    observed = truth + nuisance + 30 * time + 10 * np.cos(3 * np.pi * time)
    observed[SPIKES] += 500
    study.add(data=painted(observed), confounds=confounds)

    kept = ~np.isin(np.arange(FRAMES), SPIKES)
    study.run("--denoise-strategy", strategy)
    clean = study.series().to_numpy()
    assert np.isnan(clean[~kept]).all()
    assert correlations(observed[kept], truth[kept]).max() < 0.3
    assert correlations(clean[kept], truth[kept]).min() > 0.9
    np.testing.assert_allclose(clean[kept].std(axis=0), 1, atol=0.12)
    if REMOVES[strategy]:  # the filter alone would not have done it
        assert correlations(denoise(observed, TR, kept=kept)[kept], truth[kept]).max() < 0.5


@pytest.mark.parametrize("value", [0, 1e9, np.inf, np.nan])
def test_censored_frames_leak_from_neither_signals_nor_confounds(value):
    rng = np.random.default_rng(0)
    series, confounds = slow_signals(rng, 150, 4), rng.normal(size=(150, 3))
    kept = ~np.isin(np.arange(150), [0, 20, 129, 149])
    expected = denoise(series, TR, confounds, kept)
    series[~kept] = confounds[~kept] = value
    np.testing.assert_array_equal(denoise(series, TR, confounds, kept), expected)


@pytest.mark.parametrize("tr", [0.72, 2.0])
def test_the_pass_band_is_in_hertz_at_any_tr(tr):
    waves = np.sin(2 * np.pi * np.arange(2000)[:, None] * tr * [0.002, 0.04, 0.2])
    gain = denoise(waves, tr)[300:-300].std(axis=0) / waves.std(axis=0)
    np.testing.assert_allclose(gain, [0, 1, 0], atol=0.02)


def test_constant_and_repeated_confounds_cost_nothing():
    rng = np.random.default_rng(0)
    series, confounds = rng.normal(size=(150, 4)), rng.normal(size=(150, 2))
    padded = np.column_stack([confounds, confounds, np.full(150, 7.0), np.zeros(150)])
    np.testing.assert_allclose(denoise(series, TR, padded), denoise(series, TR, confounds), atol=1e-9)


@pytest.mark.parametrize(
    ("frames", "kept", "tr", "band", "expected"),
    [
        (175, 175, 2, (0.01, 0.1), 36),
        (175, 50, 2, (0.01, 0.1), 23),
        (100, 100, 2, (0, 0), 73),
        (100, 100, 6, (0.01, 0.1), 61),
    ],
)
def test_degrees_of_freedom(frames, kept, tr, band, expected):
    assert degrees_of_freedom(np.arange(frames) < kept, tr, 27, band) == expected


def test_the_filter_adds_no_noise_at_the_ends():
    clean = denoise(np.random.default_rng(0).normal(size=(180, 2000)), TR)
    assert [clean[:15].var(), clean[-15:].var()] == pytest.approx([clean[60:120].var()] * 2, rel=0.1)
