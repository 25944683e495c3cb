"""A recipe: all that it takes to make one model's features from a scan."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.errors import UsageError
from fbnapp.networks.features import Columns, FeatureKind
from fbnapp.networks.scans import ScanNetworks
from fbnapp.networks.settings import Networks


@dataclass(frozen=True)
class Recipe:
    """Kinds of feature side by side, under one set of settings, in one atlas."""

    kinds: tuple[FeatureKind, ...]
    settings: Networks
    regions: int
    """The atlas's size."""
    dropped: tuple[int, ...] = ()
    """The regions that are left out, counted from 0."""

    def __hash__(self) -> int:
        return hash((*(kind.name for kind in self.kinds), self.settings, self.dropped))  # a user's kind may have none

    @property
    def gaps_count_as_zero(self) -> bool:
        """Whether that holds for all its kinds."""
        return bool(self.kinds) and all(kind.gaps_count_as_zero for kind in self.kinds)

    @property
    def kept(self) -> Indices:
        """The regions that are used."""
        return np.delete(np.arange(self.regions), self.dropped)

    @property
    def size(self) -> int:
        """The number of features."""
        return sum(self._sizes)

    @cached_property
    def _sizes(self) -> list[int]:
        return [kind.size(len(self._seen_by(kind)), self.settings) for kind in self.kinds]

    def settings_in_use(self) -> dict[str, Any]:
        """Return the settings that change the features."""
        return {name: getattr(self.settings, name) for kind in self.kinds for name in kind.depends_on(self.settings)}

    def sentences(self) -> list[str]:
        """Describe the features for a methods text."""
        return [sentence for kind in self.kinds for sentence in kind.sentences(self.settings)]

    def tuned(self, choices: Mapping[str, float]) -> Self:
        """Return the recipe under the network settings among these choices."""
        changes: dict[str, Any] = {name: value for name, value in choices.items() if hasattr(self.settings, name)}
        kinds = tuple(kind.tuned_on(changes) for kind in self.kinds)
        return replace(self, kinds=kinds, settings=replace(self.settings, **changes))

    def compute(self, scan: ScanNetworks) -> Array:
        """Return a scan's feature vector, in single precision."""
        parts = []
        for kind, size in zip(self.kinds, self._sizes, strict=True):
            seen = scan.without(self.dropped) if kind.treats_regions_alike else scan.blanked(self.dropped)
            values = np.asarray(kind.compute(seen, self.settings), np.float32)
            if values.shape != (size,):
                raise UsageError(f"The features '{kind.name}' have the shape {values.shape}, but {size} columns.")
            if np.isinf(values).any():
                raise UsageError(f"The features '{kind.name}' hold an infinite value. Give NaN for what is unknown.")
            parts.append(values)
        return np.concatenate(parts)

    def columns(self) -> Columns:
        """Say what each feature is about, with regions counted in the whole atlas."""
        parts = []
        for kind in self.kinds:
            regions = self._seen_by(kind)
            first, second, measure = kind.columns(len(regions), self.settings)
            parts.append(Columns(regions[first], regions[second], measure))
        return Columns.joined(parts)

    def pooled(self, pattern: Array) -> tuple[Indices, Array]:
        """Reduce (features, scores) to the columns that are reported, and their values."""
        columns, values, start = [], [], 0
        for kind, size in zip(self.kinds, self._sizes, strict=True):
            end = start + size
            values.append(kind.pooled(pattern[start:end]))
            columns.append(start + np.arange(len(values[-1])))
            start = end
        return np.concatenate(columns), np.concatenate(values)

    def _seen_by(self, kind: FeatureKind) -> Indices:
        """Return the regions that are the columns of the scans that a kind gets."""
        return self.kept if kind.treats_regions_alike else np.arange(self.regions)
