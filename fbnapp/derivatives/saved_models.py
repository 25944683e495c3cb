"""A fitted model as one file: a NumPy archive of arrays and a JSON description. Loading it runs no code."""

import json
import zipfile
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fbnapp import __version__
from fbnapp.analysis.provenance import Provenance
from fbnapp.arrays import Array
from fbnapp.derivatives.records import check_format, stored_provenance
from fbnapp.derivatives.storage import write_arrays
from fbnapp.errors import InputError, listing
from fbnapp.inputs.files import reading
from fbnapp.learning.adjustment import Adjustment, Regression
from fbnapp.learning.classifiers import Forest, Linear
from fbnapp.learning.combat import Combat
from fbnapp.learning.engine import Model
from fbnapp.learning.jensen_shannon import JensenShannonModel, KernelMachine
from fbnapp.learning.pipeline import PipelineModel
from fbnapp.learning.ridge import RidgeModel
from fbnapp.learning.shift import Spread
from fbnapp.learning.tangent import TangentModel, TangentSpace

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Description:
    """What a model depends on."""

    name: str
    classes: list[str]
    participants: int
    provenance: Provenance
    regions: list[str]
    choices: dict[str, float]
    """Settings that tuning chose in place of those in the provenance."""
    covariates: list[str]
    """Columns of the participants table that it needs."""
    nuisance: list[str]
    baseline: list[str]
    """The features, for the covariates model."""
    sites: list[str]
    trs: list[float | None]
    denoising: list[str | None]
    dropped_regions: list[str] = field(default_factory=list)
    """Those of the regions that it leaves out for everyone."""
    fbnapp_version: str = __version__
    numbers_as_written: bool = True
    """The first release took the table's numbers as they stood, so that an age could be in months."""


@dataclass(frozen=True)
class SavedModel:
    """A model fitted on everyone."""

    description: Description
    model: Model
    spread: Spread
    signatures: Array | None
    """By which its training runs can be known again. Format 1 has none."""


_PARTS = {
    part.__name__: part
    for part in (
        *(RidgeModel, PipelineModel, TangentModel, JensenShannonModel),
        *(Adjustment, Regression, Combat, Linear, Forest, TangentSpace, KernelMachine, Spread),
    )
}


def save_model(path: Path, saved: SavedModel) -> None:
    """Write a model."""
    arrays: dict[str, Array] = {}
    parts = {name: _flatten(getattr(saved, name), name, arrays) for name in ("model", "spread")}
    header = {"format_version": FORMAT_VERSION, "description": asdict(saved.description)} | parts
    if saved.signatures is not None:
        arrays["signatures"] = np.packbits([saved.signatures > 0, saved.signatures < 0], axis=1)
        header["runs"] = len(saved.signatures)
    write_arrays(path, {"header": np.array(json.dumps(header))} | arrays)


def load_model(path: Path) -> SavedModel:
    """Read a model."""
    if path.is_dir():
        names = listing(sorted(str(file) for file in [*path.glob("models/*")] or path.iterdir()), 3)
        raise InputError(f"{path}: this is a folder. Give --apply-model one model's file, such as {names}.")
    with reading(path):
        if path.exists() and not zipfile.is_zipfile(path):
            raise InputError(f"{path}: this is not a model saved by fbnapp, or it is cut off.")
        with np.load(path, allow_pickle=False) as archive:
            header = json.loads(archive["header"].item())
            check_format(header.get("format_version"), FORMAT_VERSION, path)
            described = header["description"]
            description = Description(**described | {"provenance": stored_provenance(described["provenance"])})
            signatures = None
            if "signatures" in archive:
                leads, follows = np.unpackbits(archive["signatures"], axis=1, count=header["runs"]).astype(np.int8)
                signatures = leads - follows
            return SavedModel(
                description, _rebuild(header["model"], archive), _rebuild(header["spread"], archive), signatures
            )


def _flatten(part: Any, key: str, arrays: dict[str, Array]) -> Any:
    """Move a part's arrays into the dictionary, and return the tree of their keys."""
    if is_dataclass(part):
        children = {f.name: _flatten(getattr(part, f.name), f"{key}.{f.name}", arrays) for f in fields(part)}
        return {"type": type(part).__name__, "fields": children}
    if part is None:
        return None
    arrays[key] = part
    return key


def _rebuild(tree: Any, archive: Any) -> Any:
    if isinstance(tree, dict):
        return _PARTS[tree["type"]](**{name: _rebuild(child, archive) for name, child in tree["fields"].items()})
    return None if tree is None else archive[tree]
