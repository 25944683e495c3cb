"""A fitted model as one file: a NumPy archive of arrays and a JSON description. Loading it runs no code."""

import json
import zipfile
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fbnapp import __version__
from fbnapp.analysis.fitted import FittedModel, Training
from fbnapp.analysis.terms import Term
from fbnapp.arrays import Array
from fbnapp.derivatives import format_1
from fbnapp.derivatives.past_settings import stored_stage
from fbnapp.derivatives.records import check_format, stored_provenance
from fbnapp.derivatives.storage import write_arrays
from fbnapp.errors import InputError, listing
from fbnapp.inputs.files import reading
from fbnapp.learning.calibration import Calibration
from fbnapp.learning.catalog import LEARNERS
from fbnapp.learning.numbers import Scaling
from fbnapp.learning.shift import Spread
from fbnapp.learning.targets import Classes, Number
from fbnapp.networks.features import FEATURES
from fbnapp.networks.recipes import Recipe
from fbnapp.networks.settings import Networks

FORMAT_VERSION = 2
_PARTS = {
    part.__name__: part for learner in LEARNERS.values() for part in (*learner.parts, Spread, Calibration, Scaling)
}


def can_be_saved(model: FittedModel) -> bool:
    """Whether fbnapp alone can rebuild it. A user's estimator or kind of feature would need pickle."""
    return type(model.predictor) in _PARTS.values() and all(FEATURES.get(k.name) == k for k in model.recipe.kinds)


def save_model(path: Path, model: FittedModel) -> None:
    """Write a model."""
    arrays, signatures = model.arrays(), model.training.signatures
    header = {"format_version": FORMAT_VERSION} | _header(model, "")
    if signatures is not None:
        arrays["signatures"] = np.packbits([signatures > 0, signatures < 0], axis=-1)
        header["signature_length"] = signatures.shape[1]
    write_arrays(path, {"header": np.array(json.dumps(header))} | arrays)


def _header(model: FittedModel, prefix: str) -> dict[str, Any]:
    """Describe a model whose arrays' keys begin with the prefix."""
    recipe = model.recipe
    description = {name: value for name, value in vars(model.training).items() if name != "signatures"} | {
        "name": model.name,
        "sentence": model.sentence,
        "classes": model.target.names,
        "number": model.target.name if isinstance(model.target, Number) else None,
        "provenance": asdict(model.training.provenance),
        "recipe": {
            "kinds": [k.name for k in recipe.kinds],
            "settings": vars(recipe.settings),
            "dropped": recipe.dropped,
        },
        "choices": model.choices,
        "baseline": [vars(term) for term in model.baseline],
        "nuisance": [vars(term) for term in model.nuisance],
        "numbers_as_written": model.numbers_as_written,
        "fbnapp_version": __version__,
    }
    others = enumerate(model.other_atlases.items())
    return {
        "description": description,
        **{name: _tree(part, prefix + name) for name, part in model.learned.items()},
        "other_atlases": {atlas: _header(other, f"atlas{number}.") for number, (atlas, other) in others},
    }


def load_model(path: Path) -> FittedModel:
    """Read a model of any format."""
    if path.is_dir():
        names = listing(sorted(str(file) for file in [*path.glob("models/*")] or path.iterdir()), 3)
        raise InputError(f"{path}: this is a folder. Give --apply-model one model's file, such as {names}.")
    with reading(path):
        if path.exists() and not zipfile.is_zipfile(path):
            raise InputError(f"{path}: this is not a model saved by fbnapp, or it is cut off.")
        with np.load(path, allow_pickle=False) as archive:
            header = json.loads(archive["header"].item())
            check_format(header.get("format_version"), FORMAT_VERSION, path)
            return _model_from(header, archive)


def _model_from(header: dict[str, Any], archive: Any) -> FittedModel:
    described = header["description"]
    provenance = stored_provenance(described["provenance"])
    if header.get("format_version") == 1:
        described = format_1.completed_description(described, provenance.networks)
    people = {name: described[name] for name in ("participants", "regions", "sites", "trs", "denoising")}
    recipe = described["recipe"]
    kinds, settings = tuple(FEATURES[name] for name in recipe["kinds"]), stored_stage(Networks, recipe["settings"])
    return FittedModel(
        name=described["name"],
        sentence=described["sentence"],
        target=Number(described["number"]) if described.get("number") else Classes(tuple(described["classes"])),
        training=Training(**people, provenance=provenance, signatures=_signatures(header, archive)),
        recipe=Recipe(kinds, settings, len(described["regions"]), tuple(recipe["dropped"])),
        choices=described["choices"],
        baseline=[Term(**term) for term in described["baseline"]],
        nuisance=[Term(**term) for term in described["nuisance"]],
        predictor=_rebuild(header["model"], archive),
        spread=_rebuild(header["spread"], archive),
        calibration=_rebuild(header.get("calibration"), archive),
        numbers_as_written=described["numbers_as_written"],
        other_atlases={atlas: _model_from(own, archive) for atlas, own in header.get("other_atlases", {}).items()},
    )


def _signatures(header: dict[str, Any], archive: Any) -> Array | None:
    if "signature_length" not in header:
        return None
    leads, follows = np.unpackbits(archive["signatures"], axis=-1, count=header["signature_length"]).view(np.int8)
    return leads - follows


def _tree(part: Any, key: str) -> Any:
    """Return a part's types, with the key of each array in its place."""
    if is_dataclass(part):
        children = {name: _tree(child, f"{key}.{name}") for name, child in vars(part).items()}
        return {"type": type(part).__name__, "fields": children}
    return None if part is None else key


def _rebuild(tree: Any, archive: Any) -> Any:
    if isinstance(tree, dict):
        return _PARTS[tree["type"]](**{name: _rebuild(child, archive) for name, child in tree["fields"].items()})
    return None if tree is None else archive[tree]
