"""Find time-series tables in a folder that is not BIDS, and tell from their names whose they are."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from fbnapp.identifiers import label_from
from fbnapp.inputs import upstream
from fbnapp.inputs.atlases import AAL
from fbnapp.inputs.entities import ACQUISITION, only, parse
from fbnapp.inputs.runs import Run

EXTENSIONS = (".npy", ".mat", ".1d", ".tsv", ".csv", ".txt", ".netts")
"""Where one table is saved in several formats, the earlier is taken."""
UNNAMED_ATLAS = "custom"

_NOT_A_SERIES = re.compile(
    r"participants|phenotyp|demograph|covariates|confounds|sessions|scans\b|readme|licen[cs]e|changes|dseg|labels"
    r"|^subjects|roicorrelation|roi_orderkey|roi_centerofmass|relmat|_motion\b|_outliers\b|_events\b|^rp_"
    r"|_correlations\b|(correlation|covariance)_matrix\b|_connectome\b|_quality\b|_regressors\b|_design\b"
    r"|_desc-(voxel|spatreg)|_stat-coverage|_xfm\b",
    re.IGNORECASE,
)
_ROLE = r"(?:rois?|roi_?signals|time_?series|ts)"


def table_paths(root: Path, ignored: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the tables at any depth, but not those of other datasets or of fbnapp's own outputs."""
    for folder, subfolders, names in os.walk(root, followlinks=True):
        if folder != str(root) and ("dataset_description.json" in names or Path(folder) in ignored):
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name != "__MACOSX")
        best: dict[str, str] = {}
        for extension in EXTENSIONS:
            for name in names:
                if name.lower().endswith(extension) and name[0] not in ".~" and not _NOT_A_SERIES.search(name):
                    best.setdefault(name[: -len(extension)], name)
        yield from (path for name in sorted(best.values()) if (path := Path(folder, name)) not in ignored)


def subject_of(path: Path, root: Path) -> str:
    """Return the participant's label: from ``sub-`` in the name or a folder, or else from the name or its folder."""
    for part in reversed(str(path)[len(str(root)) :].split(os.sep)):
        if match := re.search(r"(?:^|_)sub-([a-zA-Z0-9]+(?:-[a-zA-Z0-9]+)*)", part):
            return label_from(match[1])
    return label_from(_split_name(path)[0]) or label_from(path.parent.name)


def as_run(path: Path, subject: str) -> Run:
    """Describe a table. A JSON file of the same name is its sidecar."""
    entities = parse(path.name)
    atlas = entities.get("atlas") or entities.get("segmentation") or _split_name(path)[1] or UNNAMED_ATLAS
    for folder in path.parts[-3:-1]:
        entities = only(parse(folder), ["session", *upstream.VARIANTS]) | entities
    named = {"task": "rest"} | only(entities, (*ACQUISITION, *upstream.VARIANTS, "hash")) | {"subject": subject}
    if "space" in entities:  # under this name it can be selected, and stays out of the outputs' names
        named["template"] = entities["space"]
    denoising = (*upstream.named_in(named), *upstream.named_by_folders(path))
    sidecars = tuple(sidecar for sidecar in [path.with_suffix(".json")] if sidecar.exists())
    atlas = AAL if atlas.lower() in ("aal", "aal116") else atlas
    return Run(path, named, atlas, sidecars=sidecars, named_denoising=denoising)


def _split_name(path: Path) -> tuple[str, str | None]:
    """Return the ID and the atlas in names such as ``ID_rois_aal``, ``timeseries_aal`` and ``ROISignals_ID``."""
    name = re.sub(r"_(ses|task|acq|run|dir|atlas|seg)-[a-zA-Z0-9]+", "", path.stem)
    name = re.sub(r"_(desc|reg|filt|feature|hash)-[a-zA-Z0-9+.]+", "", name)
    if path.suffix.lower() == ".netts":
        name = name.removesuffix("_000")  # 3dNetCorr's count of networks
    if match := re.fullmatch(rf"(?i)(.+?)_{_ROLE}(?:_([a-z][a-z0-9]*))?", name):
        return match[1], match[2]
    if match := re.fullmatch(rf"(?i){_ROLE}(?:_(aal\d*|cc\d00|ho|ez|tt|schaefer\d+|dosenbach\d*))?", name):
        return "", match[1]
    return re.sub(rf"(?i)^{_ROLE}_", "", name), None
