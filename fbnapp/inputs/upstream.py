"""Learn how a table was denoised, from wherever its pipeline states that."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fbnapp.inputs.entities import Entities
from fbnapp.inputs.files import read_json
from fbnapp.inputs.grids import read_column_names
from fbnapp.inputs.runs import Run

VARIANTS = ("reg", "filt", "feature", "desc")
"""The entities by which pipelines name a way of denoising."""

_SAYS_NOTHING = ("desc-mean", "filt-none")
# Someone who held still has no spike regressors, and every regression has an intercept and a trend.
_NO_DIFFERENCE = re.compile(r"(?i)outlier|spike|scrub|censor|^intercept$|^constant$|^linear_trend$")
_EXPANSION = re.compile(r"(derivative|power)\d$")
_NOT_DENOISING = ("Name", "OutputImage", "Filters", "Space", "GrandMeanScaling")
"""The entries of HALFpipe's ``Setting`` that leave correlations as they are."""
_ABIDE_PIPELINES = ("ccs", "cpac", "dparsf", "niak")
_FOLDERS_ABOVE = 4
_NEARLY = 0.99  # sidecars round their cut-offs


def denoising_of(run: Run, metadata: dict[str, Any], tr: float | None) -> str | None:
    """Return terms joined by commas, which are equal for runs that were denoised alike, or ``None`` if unknown."""
    terms = [*run.named_denoising, *_regressors(run, metadata), *_filters(metadata, tr), *_censoring(run)]
    if isinstance(setting := metadata.get("Setting"), dict):
        # HALFpipe's features are named by the user. Their setting is what was done.
        terms = [term for term in terms if not term.startswith("feature-")] + _halfpipe_setting(setting)
    return ", ".join(sorted({term.replace(", ", ",") for term in terms})) or None


def named_in(entities: Entities) -> list[str]:
    """Return the parts of a file's name that state its denoising."""
    terms = [f"{name}-{entities[name]}" for name in VARIANTS if name in entities]
    return [term for term in terms if term.lower() not in _SAYS_NOTHING]


def named_by_folders(path: Path) -> Iterator[str]:
    """Yield what the folders above a table state. Most, such as those of sites and classes, state nothing."""
    folders = path.parent.parts[-_FOLDERS_ABOVE:]
    for above, folder in zip(("", *folders), folders, strict=False):
        if abide := re.fullmatch(r"(no)?filt_(no)?global", folder):
            yield "no band-pass filter" if abide[1] else "band-pass filter"
            yield "no global_signal" if abide[2] else "global_signal"
            if above in _ABIDE_PIPELINES:
                yield f"pipeline {above}"
        elif "ROISignals" in folder and (dparsf := re.search(r"Fun(?:Img|Raw)([A-Za-z]*)", folder)):
            yield f"DPARSF steps {dparsf[1].replace('global', '') or 'none'}"
            if "global" in dparsf[1]:
                yield "global_signal"
        elif gsr := re.fullmatch(r"(?i)(?:(no|without)|with)?[_-]?gsr", folder):
            yield "no global_signal" if gsr[1] else "global_signal"


def _regressors(run: Run, metadata: dict[str, Any]) -> list[str]:
    """Prefer the regressors themselves to the name of their set, which only some versions of XCP-D give."""
    names = read_column_names(run.companions["design"]) if "design" in run.companions else []
    stated = [metadata.get(key) for key in ("ConfoundRegressors", "NuisanceParameters", "nuisance parameters")]
    for entry in stated:
        if isinstance(entry, list):
            names = names or [str(name) for name in entry]
    if names:
        return [_family(name) for name in names if not _NO_DIFFERENCE.search(name)]
    return [term for entry in stated for term in _spelled_out("regressors", entry)]


def _family(regressor: str) -> str:
    """Drop the number of a cosine or a component, since their count follows the run."""
    return regressor if _EXPANSION.search(regressor) else re.sub(r"(?<=\D)[_.]?\d+$", "", regressor).rstrip("_")


def _filters(metadata: dict[str, Any], tr: float | None) -> Iterator[str]:
    filters = metadata.get("SoftwareFilters")
    if not isinstance(filters, dict):
        yield from _spelled_out("filter", filters)
        return
    for name, details in filters.items():
        if re.search(r"(?i)notch|stop", name) or not isinstance(details, dict):
            yield name  # a stop band is moved to where each run's TR aliases it
            continue
        for key, value in details.items():
            edge = re.search(r"(low|high)-?pass", f"{key} {name}".lower())
            if not (edge and "cutoff" in key.lower() and isinstance(value, int | float)):
                yield from _spelled_out(key.lower(), value)
            elif value > 0 and not (tr and value >= _NEARLY / (2 * tr)):  # at Nyquist it removes nothing
                yield f"{edge[1]}-pass {value:g} Hz"


def _censoring(run: Run) -> Iterator[str]:
    columns = read_json(run.companions["outliers_sidecar"]) if "outliers_sidecar" in run.companions else {}
    for name, details in columns.items():
        if name.startswith("framewise_displacement") and isinstance(details, dict):
            yield from _spelled_out("censoring threshold", details.get("Threshold"))


def _halfpipe_setting(setting: dict[str, Any]) -> list[str]:
    patterns: Iterable[object] = setting.get("ConfoundsRemoval") or []
    others = {key: value for key, value in setting.items() if key not in (*_NOT_DENOISING, "ConfoundsRemoval")}
    return [*map(str, patterns), *_spelled_out("", others)] or ["no regressors"]


def _spelled_out(label: str, value: Any) -> Iterator[str]:
    """Yield a term for each value in nested JSON. What is off or empty was not done."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _spelled_out(f"{label} {key}".strip(), inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _spelled_out(label, inner)
    elif value is True:
        yield label
    elif value and value != "n/a":
        yield f"{label} {value:g}" if isinstance(value, float) else f"{label} {value}"
