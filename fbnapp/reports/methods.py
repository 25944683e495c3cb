"""Methods text for the participant level, from the settings that were really used."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

from fbnapp import __version__
from fbnapp.config import Networks, Signals
from fbnapp.derivatives.records import Provenance
from fbnapp.errors import listing
from fbnapp.networks import VIEWS
from fbnapp.signals.denoising import FILTER_ORDER, MIN_DEGREES_OF_FREEDOM, MIN_FRAMES_WITHOUT_TR
from fbnapp.signals.strategies import STRATEGIES


@cache
def software_versions() -> dict[str, str]:
    """Return the versions of fbnapp and of the libraries that its numbers depend on."""
    return {"fbnapp": __version__} | {
        name: version(name) for name in ("nipype", "nibabel", "numpy", "scipy", "scikit-learn")
    }


def participant_level(provenance: Provenance, atlases: Iterable[str], versions: dict[str, str] | None = None) -> str:
    """Describe the way from the input to the networks. Citations are ``[@key]``."""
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
    return f"{opening} {source} {rules}\n\n{_networks(provenance.networks)}"


def lag_text(interval: tuple[int, int]) -> str:
    """Put an interval of lags into words."""
    return " to ".join(map(str, dict.fromkeys(interval)))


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


def _networks(settings: Networks) -> str:
    views = [
        f"{VIEWS[name].title} ("
        + (f"λ = {value:g})" if VIEWS[name].penalised else f"the weakest {value:g}% of edges dropped)")
        for name in settings.views
        for value in [settings.value_for(name)]
    ]
    alpha = f"{settings.fusion_alpha:g}" if settings.fusion_alpha else "10 (n/116)^(4/3) for n regions"
    output = "inner products" if settings.fusion_output == "product" else "correlations"
    intervals = listing(map(lag_text, settings.coactivity_intervals))
    return (
        f"Each network was estimated by {listing(views)}. These views were fused by joint embedding [@wang2023] with "
        f"α = {alpha} and a rank of at most {settings.fusion_rank}; the fused network holds the {output} of the "
        "embedded regions. Multi-scale co-activity [@zhang2019] took a region as active at "
        f"{settings.coactivity_eta:g} "
        f"SD above its mean, and measured the share of pairs of kept frames with both regions active, at lags of "
        f"{intervals} steps of about 2 s."
    )
