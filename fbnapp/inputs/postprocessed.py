"""Find the time series that other pipelines have written, and undo what they did to censored frames."""

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from fbnapp.arrays import Series
from fbnapp.errors import InputError, listing
from fbnapp.inputs import plain_tables, upstream
from fbnapp.inputs.entities import ACQUISITION, RUN_WITHIN_SCAN, Entities, entity_names, only, space_of, without
from fbnapp.inputs.grids import read_columns
from fbnapp.inputs.label_files import networks_by_name
from fbnapp.inputs.runs import Folder, Run, grouped

_XCPD_COMPANIONS = {
    "outliers": {"suffix": "outliers", "extension": ".tsv"},
    "outliers_sidecar": {"suffix": "outliers", "extension": ".json"},
    "motion": {"suffix": "motion", "extension": ".tsv"},
    "design": {"suffix": "design", "extension": ".tsv"},
}
_DENOISED_SIDECAR = {"desc": "denoised", "suffix": "bold", "extension": ".json"}
_CPAC_DISPLACEMENT = {"desc": "FDPower", "suffix": "motion", "extension": ".1D"}
_CPAC_IMAGE_SIDECAR = {"desc": "preproc", "suffix": "bold", "extension": ".json"}
# giga_connectome 0.5 starts desc with the size of Schaefer, DiFuMo or MIST, and ends it with the strategy.
_SIZE_AND_STRATEGY = re.compile(r"(\d+Parcels(?:\d+Networks)?|\d+dimensions)(.*)")
_MIST_SIZE_AND_STRATEGY = re.compile(r"(\d+|ROI|ATOM)(.*)")


def find_series(root: Folder, raw: Folder | None, subject: str) -> Iterator[Run]:
    """Yield a participant's tables from XCP-D or giga_connectome, without those that only join others."""
    for folder in root.functional(subject):
        runs = [_as_run(folder, path, subject) for path, found in folder.files.items() if is_regional_series(found)]
        for scan in grouped(runs, lambda run: tuple(without(run.entities, RUN_WITHIN_SCAN).items())):
            yield from (run for run in scan if not any(run.entities.items() < other.entities.items() for other in scan))


def find_variants(root: Folder, raw: Folder | None, subject: str) -> Iterator[Run]:
    """Yield a participant's tables from C-PAC or HALFpipe. They are named as they would be in a plain folder."""
    for folder in root.functional(subject):
        for path, entities in folder.files.items():
            if is_cpac_series(entities) or is_regional_series(entities):
                displacement = _companion(folder, entities, _CPAC_DISPLACEMENT)
                of_image = _companion(folder, entities, _CPAC_IMAGE_SIDECAR)
                yield replace(
                    plain_tables.as_run(path, subject),
                    companions={"displacement": displacement} if displacement else {},
                    sidecars=(*filter(None, [of_image]), *folder.sidecars(entities)),
                )


@cache
def listed_networks(root: Path, atlas: str) -> dict[str, str]:
    """Return each region's network by its name, from the copy of the atlas's table that XCP-D keeps."""
    for folder in (root / "sourcedata" / "atlases", root / "atlases"):
        for path in sorted(folder.glob(f"**/*atlas-{glob.escape(atlas)}_*dseg.tsv")):
            with suppress(InputError):  # the names may tell the networks too, and nothing else rests on them
                return networks_by_name(path)
    return {}


def is_regional_series(entities: Entities) -> bool:
    """Whether a file is a table of regions' mean signals."""
    is_table = (entities.get("suffix"), entities.get("extension")) == ("timeseries", ".tsv")
    has_atlas = "atlas" in entities or "segmentation" in entities
    return is_table and has_atlas and entities.get("statistic", "mean") == "mean"


def is_cpac_series(entities: Entities) -> bool:
    """Whether a file is C-PAC's table of regions' means, unlike those of voxels and of spatial regression."""
    is_table = (entities.get("suffix"), entities.get("extension")) == ("timeseries", ".1D")
    return is_table and "atlas" in entities and entities.get("desc", "Mean").startswith("Mean")


def is_from_cpac(entities: Entities) -> bool:
    """Whether a name is C-PAC's. Its images are named like fMRIPrep's, but those with ``reg-`` are denoised."""
    is_denoised_image = "reg" in entities and entities.get("suffix") == "bold"
    return is_denoised_image or (is_cpac_series(entities) and "desc" in entities)


def is_from_halfpipe(entities: Entities) -> bool:
    """Whether a name is that of one of HALFpipe's tables."""
    return "feature" in entities and is_regional_series(entities)


def pick_table(versions: list[Run]) -> Run:
    """Return the one table of an acquisition and atlas, or the first marked with the reason why there is no telling."""
    if len(versions) == 1:
        return versions[0]
    folder = os.path.commonpath([run.source for run in versions])
    names = listing(run.source.relative_to(folder) for run in versions)
    return replace(versions[0], problem=f"{names} are versions of the same run. {_how_to_choose(versions)}")


def restore_censoring(series: Series, run: Run) -> Series:
    """Blank the frames that XCP-D flagged, whether it interpolated or removed them."""
    if "outliers" not in run.companions:
        return series
    path = run.companions["outliers"]
    columns = read_columns(path)
    flags = next(columns[name] for name in ("denoising", "framewise_displacement", *columns) if name in columns)
    kept = ~(flags > 0)
    if len(series) not in (len(kept), kept.sum()):
        raise InputError(
            f"{run.source}: it has {len(series)} frames, but {path.name} lists {len(kept)}, "
            f"of which {kept.sum()} are kept."
        )
    restored = np.full((len(kept), series.shape[1]), np.nan)
    restored[kept] = series[kept] if len(series) == len(kept) else series
    return restored


def _as_run(folder: Folder, path: Path, subject: str) -> Run:
    entities = described = folder.files[path]
    atlas = "".join(only(entities, ("atlas", "segmentation", "scale")).values())
    sidecars = folder.sidecars(entities)
    pattern = _MIST_SIZE_AND_STRATEGY if atlas == "MIST" else _SIZE_AND_STRATEGY
    if sized := pattern.fullmatch(entities.get("desc", "")):
        size, strategy = sized.groups()
        atlas += size
        described = entities | {"desc": f"denoise{strategy}"} if strategy else without(entities, ["desc"])
        sidecars = tuple(dict.fromkeys([*folder.sidecars(entities | {"desc": strategy}), *sidecars]))
    # XCP-D may give the TR and the regressors only for the image that the table was made from.
    if of_image := _companion(folder, entities, _DENOISED_SIDECAR):
        sidecars = (of_image, *sidecars)
    found = {role: _companion(folder, entities, wanted) for role, wanted in _XCPD_COMPANIONS.items()}
    companions = {role: companion for role, companion in found.items() if companion}
    denoising = tuple(upstream.named_in(described))
    return Run(path, entities | {"subject": subject}, atlas, companions, sidecars, named_denoising=denoising)


def _companion(folder: Folder, entities: Entities, wanted: Entities) -> Path | None:
    """Return the run's file that has the wanted entities, but never that of another configuration of XCP-D."""

    def fits(other: Entities) -> bool:
        return wanted.items() <= other.items() and other.get("hash") in (None, entities.get("hash"))

    return folder.companion(entities, ACQUISITION, fits)


def _how_to_choose(versions: list[Run]) -> str:
    """Advise on what really tells the versions apart."""
    first = versions[0].entities
    differing = [name for name in entity_names() if any(run.entities.get(name) != first.get(name) for run in versions)]
    if len({space_of(run.entities) for run in versions} - {None}) == len(versions):
        return f"Choose with --space, such as --space {space_of(first)}."
    query = {name: first.get(name) for name in differing}
    if sum(all(run.entities.get(name) == value for name, value in query.items()) for run in versions) == 1:
        return f"Choose with --bids-filter-file, and a file that holds for instance {json.dumps({'bold': query})}"
    return "Give a folder that holds only one of them."
