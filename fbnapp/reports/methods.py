"""Methods text for the participant level, from the settings that were really used."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

from fbnapp import __version__
from fbnapp.analysis.provenance import Provenance
from fbnapp.config import Signals
from fbnapp.errors import listing
from fbnapp.networks.descriptions import describe_coactivity, describe_fusion, describe_views
from fbnapp.signals.denoising import FILTER_ORDER, MIN_DEGREES_OF_FREEDOM, MIN_FRAMES_WITHOUT_TR
from fbnapp.signals.strategies import STRATEGIES


@cache
def software_versions() -> dict[str, str]:
    """Return the versions of fbnapp and of the libraries that its numbers depend on."""
    return {"fbnapp": __version__} | {
        name: version(name) for name in ("nipype", "nibabel", "numpy", "scipy", "scikit-learn")
    }


def participant_level(provenance: Provenance, atlases: Iterable[str]) -> str:
    """Describe the way from the input to the networks. Citations are ``[@key]``."""
    networks = [describe(provenance.networks) for describe in (describe_views, describe_fusion, describe_coactivity)]
    return f"{describe_signals(provenance, atlases)}\n\n{' '.join(networks)}"


def describe_signals(provenance: Provenance, atlases: Iterable[str], versions: dict[str, str] | None = None) -> str:
    """Describe the way from the input to the regional time series."""
    versions, signals = versions or software_versions(), provenance.signals
    names = listing(_with_citation(name) for name in dict.fromkeys(atlases))
    opening = (
        f"Functional networks were estimated with fbnapp {versions['fbnapp']}, "
        f"on Nipype {versions['nipype']} [@gorgolewski2011]."
    )
    describe_source = _from_images if provenance.from_images else _from_tables
    source = describe_source(signals, names, provenance.pipeline)
    rules = (
        f"Runs that kept under {signals.min_time:g} s"
        + ("" if provenance.from_images else f" ({MIN_FRAMES_WITHOUT_TR} frames if the repetition time was unknown)")
        + (
            f" or under {MIN_DEGREES_OF_FREEDOM} degrees of freedom were excluded. "
            "The runs of a scan were z-scored and pooled."
        )
    )
    return f"{opening} {source} {rules}"


def _with_citation(atlas: str) -> str:
    return atlas + (" [@tzourio2002]" if atlas == "AAL116" else " [@schaefer2018]" if "Schaefer" in atlas else "")


def _from_images(signals: Signals, atlases: str, pipeline: str | None) -> str:
    program = "fMRIPrep [@esteban2019]" if pipeline in (None, "fMRIPrep") else pipeline
    dummies = "Non-steady-state frames" if signals.dummy_scans == "auto" else f"The first {signals.dummy_scans} frames"
    censoring = (
        f" Frames with a framewise displacement above {signals.fd_thresh:g} mm were censored: they were interpolated "
        "for filtering, and left out of the regression and of all networks."
    )
    return (
        f"Images preprocessed by {program} were averaged within the regions of {atlases}. Regions with "
        f"under {signals.min_coverage:.0%} of their voxels usable were treated as missing. {dummies} were dropped."
        f"{censoring if signals.fd_thresh else ''} Signals and confounds were detrended{_filtering(signals)}. The "
        f"denoising strategy was {signals.denoise_strategy}: {STRATEGIES[signals.denoise_strategy].description}."
    )


def _from_tables(signals: Signals, atlases: str, pipeline: str | None) -> str:
    origin = f", made by {pipeline}," if pipeline else ""
    text = f"Regional time series in the atlas {atlases}{origin} were taken as already denoised."
    text += " Frames that were empty, or had one value in all regions, were treated as censored."
    text += f" The first {signals.dummy_scans} frames were dropped." if signals.dummy_scans not in ("auto", 0) else ""
    return text + (f" They were detrended{_filtering(signals)}." if any(signals.band) else "")


def _filtering(signals: Signals) -> str:
    low, high = signals.band
    band = f"from {low:g} to {high:g}" if low and high else f"above {low:g}" if low else f"below {high:g}"
    return f" and filtered to keep {band} Hz (zero-phase Butterworth, order {FILTER_ORDER})" if low or high else ""
