"""Methods text for the participant level, from the settings that were really used."""

from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

from fbnapp.analysis.provenance import Provenance, software_versions
from fbnapp.config import Signals
from fbnapp.errors import listing
from fbnapp.networks.descriptions import describe_coactivity, describe_fusion, describe_views
from fbnapp.regions import PROBABILISTIC_MAPS
from fbnapp.signals.denoising import FILTER_ORDER, MIN_DEGREES_OF_FREEDOM, MIN_FRAMES_WITHOUT_TR, MIN_TIME
from fbnapp.signals.strategies import STRATEGIES

Forms: TypeAlias = Mapping[str, str | None]
"""Each atlas's name, with what its regions are if they are not labels."""
_CITED = {"AAL116": "tzourio2002", "Schaefer": "schaefer2018", "DiFuMo": "dadi2020"}


def participant_level(provenance: Provenance, atlases: Forms, with_networks: Collection[str] = ()) -> str:
    """Describe the way from the input to the networks. Citations are ``[@key]``.

    ``with_networks`` names the atlases whose networks were estimated, by default all.
    """
    return "".join(by_step(provenance, atlases, with_networks).values())


def by_step(provenance: Provenance, atlases: Forms, with_networks: Collection[str]) -> dict[str, str]:
    """Return what each step of the workflow says of itself, with the space that sets it off from the step before."""
    scope = ""
    if 0 < len(with_networks) < len(atlases):
        scope = f"The following networks were estimated only in {_all_of(sorted(with_networks))}. "
    return {
        "signals": describe_signals(provenance, atlases),
        "network_estimation": f"\n\n{scope}{describe_views(provenance.networks)}",
        "fusion": f" {describe_fusion(provenance.networks)}",
        "coactivity": f" {describe_coactivity(provenance.networks)}",
    }


def only_series_advice(atlases: Iterable[str]) -> str:
    """Say which atlases have no stored networks, and how to get them."""
    names = sorted(set(atlases), key=lambda name: (len(name), name))  # so 1056 comes after 956
    return (
        f"Only time series were written for {_all_of(names)}, which is all that the group level needs of them. For an "
        f"atlas's networks too, run the participant level again and name it, as in --atlases {names[0]}"
    )


def _all_of(names: Iterable[str]) -> str:
    """List every name, where a message would stop after a few."""
    names = list(names)
    return listing(names, most=len(names))


def describe_signals(provenance: Provenance, atlases: Forms, versions: dict[str, str] | None = None) -> str:
    """Describe the way from the input to the regional time series."""
    versions, signals = versions or software_versions(), provenance.signals
    opening = (
        f"Functional networks were estimated with fbnapp {versions['fbnapp']}, "
        f"on Nipype {versions['nipype']} [@gorgolewski2011]."
    )
    describe_source = _from_images if provenance.from_images else _from_tables
    source = describe_source(signals, atlases, provenance.pipeline)
    return f"{opening} {source} {_exclusions(provenance)} The runs of a scan were z-scored and pooled."


def _exclusions(provenance: Provenance) -> str:
    signals = provenance.signals
    limits = [f"{signals.min_time:g} s"] if signals.min_time else []
    # Images need a TR, and so do tables that are filtered or held to another duration.
    tr_is_known = provenance.from_images or isinstance(signals.tr, float) or any(signals.band)
    if not tr_is_known and signals.min_time == MIN_TIME:
        limits[0] += f" ({MIN_FRAMES_WITHOUT_TR} frames if the repetition time was unknown)"
    limits.append(f"{MIN_DEGREES_OF_FREEDOM} degrees of freedom")
    return f"Runs that kept under {' or under '.join(limits)} were excluded."


def _with_citation(atlas: str) -> str:
    return next((f"{atlas} [@{key}]" for name, key in _CITED.items() if name in atlas), atlas)


def _extraction(atlases: Forms) -> str:
    """Say how voxels became regional signals."""
    ways = []
    for form in dict.fromkeys(atlases.values()):
        names = _all_of(_with_citation(name) for name, own in atlases.items() if own == form)
        if form == PROBABILISTIC_MAPS:
            ways.append(f"regressed, frame by frame, on the {form} of {names}")
        elif form:
            ways.append(f"averaged within {form} around the coordinates of {names}")
        else:
            ways.append(f"averaged within the regions of {names}")
    return ", and ".join(ways)


def _from_images(signals: Signals, atlases: Forms, pipeline: str | None) -> str:
    program = "fMRIPrep [@esteban2019]" if pipeline in (None, "fMRIPrep") else pipeline
    sentences = [f"Images preprocessed by {program} were {_extraction(atlases)}."]
    if signals.min_coverage:
        sentences.append(
            f"Regions with under {signals.min_coverage:.0%} of their voxels usable were treated as missing."
        )
    if signals.dummy_scans == "auto":
        sentences.append("Non-steady-state frames were dropped.")
    elif signals.dummy_scans:
        sentences.append(f"The first {signals.dummy_scans} frames were dropped.")
    if signals.motion_filter:
        low, high = signals.motion_filter
        sentences.append(
            f"Before framewise displacement and the motion regressors were computed, {low:g} to {high:g} breaths a "
            "minute, folded back where past the Nyquist frequency, were removed from the motion estimates with a "
            "zero-phase notch filter [@fair2020]."
        )
    has_regressors = signals.denoise_strategy != "none"
    if signals.fd_thresh:
        filling = "interpolated for filtering, and " if any(signals.band) else ""
        regression = "the regression and of " if has_regressors else ""
        sentences.append(
            f"Frames with a framewise displacement above {signals.fd_thresh:g} mm were censored: they were "
            f"{filling}left out of {regression}all networks."
        )
    sentences.append(f"Signals{' and confounds' if has_regressors else ''} were detrended{_filtering(signals)}.")
    strategy = STRATEGIES[signals.denoise_strategy]
    sentences.append(f"The denoising strategy was {signals.denoise_strategy}: {strategy.description}.")
    return " ".join(sentences)


def _from_tables(signals: Signals, atlases: Forms, pipeline: str | None) -> str:
    names = _all_of(map(_with_citation, atlases))
    origin = f", made by {pipeline}," if pipeline else ""
    text = f"Regional time series in the atlas {names}{origin} were taken as already denoised."
    text += " Frames that were empty, or had one value in all regions, were treated as censored."
    if signals.dummy_scans not in ("auto", 0):
        text += f" The first {signals.dummy_scans} frames were dropped."
    if any(signals.band):
        text += f" They were detrended{_filtering(signals)}."
    return text


def _filtering(signals: Signals) -> str:
    low, high = signals.band
    if low and high:
        band = f"from {low:g} to {high:g}"
    elif low:
        band = f"above {low:g}"
    elif high:
        band = f"below {high:g}"
    else:
        return ""
    return f" and filtered to keep {band} Hz (zero-phase Butterworth, order {FILTER_ORDER})"
