"""What every learner knows about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.engine import Data, Evidence, Fitter
from fbnapp.learning.targets import Target
from fbnapp.networks.features import TuningGrid


class Memory(NamedTuple):
    """Multiples of the size of everyone's features in single precision."""

    shared: float
    """What is held for all folds."""
    per_fold: float
    kernels: int = 4
    """Besides, so many matrices of people by people in double precision are held for all folds."""


def _every_column(pattern: Array) -> tuple[Indices, Array]:
    return np.arange(len(pattern)), pattern


@dataclass(frozen=True)
class Context:
    """What a learner needs to know of the analysis around it."""

    combat: bool = False
    seed: int = 0
    pooled: Callable[[Array], tuple[Indices, Array]] = _every_column
    """Reduces an activation pattern over the features to the columns that are reported."""
    gaps_count_as_zero: bool = False
    atlases: int = 1
    other_kernels: Array | float = 0.0
    """The sum over the other atlases, for a learner that takes the mean of all."""


class Learner(ABC):
    """A way to learn from features. It holds settings and no data: :meth:`bind` gives it those."""

    parts: ClassVar[tuple[type, ...]] = ()
    """The dataclasses of arrays that its predictor is saved as. With none, it cannot be saved."""
    needs: ClassVar[str | None] = None
    """The one kind of feature that it works on, if it does not take any."""
    memory: ClassVar[Memory] = Memory(1, 6)

    @abstractmethod
    def bind(self, data: Data, context: Context) -> Fitter:
        """Return what fits it to any training fold of these data."""

    @abstractmethod
    def sentence(self, features: str, target: Target, tuned: bool) -> str:
        """Say what it does, as in "applied a linear SVM to ``features``". Citations are ``[@key]``."""

    def refusal(self, target: Target) -> str | None:
        """Say why it cannot learn this target, if it cannot."""
        return None

    def seconds(self, people: int, regions: int) -> float:
        """Return roughly what a fold takes on one core, for each feature of each person."""
        return 2e-9

    @property
    def seconds_at_least(self) -> float:
        """Roughly what a fit takes however small the data are."""
        return 1e-3

    @property
    def adjustable(self) -> bool:
        """Whether covariates and sites may be regressed out of its features."""
        return True

    @property
    def rescalable(self) -> bool:
        """Whether ComBat may rescale its features. If not, sites are only centred."""
        return self.adjustable

    def grids(self) -> list[TuningGrid]:
        """Return what tuning chooses of its own settings. A learner with none is not tuned at all."""
        return []

    def with_options(self, classifier: str | None, p_threshold: float | None) -> "Learner":
        """Return it under ``--classifier`` and ``--p-threshold``, where they apply."""
        return self


def activation_evidence(centred: Array, scores: Array, context: Context) -> Evidence:
    """Rank features (people, features) by their covariance with the scores (Haufe et al. 2014)."""
    return Evidence.strongest(*context.pooled(centred.T @ scores / len(scores)))
