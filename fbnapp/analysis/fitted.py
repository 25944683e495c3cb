"""A model as it was fitted on everyone, with all that it takes to apply it to other people."""

from dataclasses import dataclass, field, is_dataclass

import numpy as np

from fbnapp.analysis.provenance import Provenance
from fbnapp.analysis.terms import Term
from fbnapp.arrays import Array
from fbnapp.learning.engine import Choices, Predictor
from fbnapp.learning.shift import Spread
from fbnapp.learning.targets import Calibrator, Target
from fbnapp.networks.recipes import Recipe


@dataclass(frozen=True)
class Training:
    """The people that a model was trained on."""

    participants: int
    provenance: Provenance
    regions: list[str]
    sites: list[str]
    trs: list[float | None]
    denoising: list[str | None]
    signatures: Array | None
    """By which their runs can be known again. Format 1 has none."""


@dataclass(frozen=True)
class FittedModel:
    """It holds its own recipe, so that no later default changes what it means."""

    name: str
    sentence: str
    """What it does, for the methods text."""
    target: Target
    training: Training
    recipe: Recipe
    choices: Choices
    """The recipe's settings that tuning chose, and not the participant level."""
    baseline: list[Term]
    """The features of a model whose recipe has none."""
    nuisance: list[Term]
    predictor: Predictor
    spread: Spread
    calibration: Calibrator | None
    """Format 1 has none."""
    numbers_as_written: bool = False
    """Format 1 took the table's numbers as they stood, so that an age could be in months."""
    other_atlases: dict[str, "FittedModel"] = field(default_factory=dict)
    """By atlas, the parts of a model that combines several. Their scores are added to its own."""

    def arrays(self) -> dict[str, Array]:
        """Return all that was learned, by its path among the fields, such as ``model.regression.slopes``."""
        arrays = {key: own for name, part in self.learned.items() for key, own in _arrays_of(part, name).items()}
        for number, other in enumerate(self.other_atlases.values()):
            arrays |= {f"atlas{number}.{key}": own for key, own in other.arrays().items()}
        return arrays

    @property
    def learned(self) -> dict[str, object]:
        """Its dataclasses of arrays, by the names that they are saved under."""
        return {"model": self.predictor, "spread": self.spread, "calibration": self.calibration}

    @property
    def covariates(self) -> list[str]:
        """The table's columns that a person must have a value in."""
        return list(dict.fromkeys(term.variable for term in self.nuisance if term.source == "column"))


def _arrays_of(part: object, path: str) -> dict[str, Array]:
    if is_dataclass(part):
        return {
            key: own for name, child in vars(part).items() for key, own in _arrays_of(child, f"{path}.{name}").items()
        }
    return {path: np.asarray(part)} if isinstance(part, np.ndarray | np.generic) else {}
