"""How far new people's features lie from those that a model was trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fbnapp.arrays import Array
from fbnapp.learning.adjustment import column_means, impute
from fbnapp.learning.engine import blocks

_SAME_SAMPLE = 0.1


@dataclass(frozen=True)
class Spread:
    """The training features' means and variances."""

    mean: Array
    variance: Array

    @classmethod
    def of(cls, features: Array) -> Self:
        """Measure (people, features)."""
        mean, variance = np.empty((2, features.shape[1]), np.float32)
        for block in blocks(features.shape[1], len(features)):
            mean[block] = column_means(features[:, block])
            variance[block] = impute(features[:, block], mean[block]).var(axis=0)
        return cls(mean, variance)

    def distances(self, features: Array) -> Array:
        """Return each person's distance from the training mean. It is about 1 for the training participants."""
        return np.sqrt([np.nansum((row - self.mean) ** 2) / self.variance.sum() for row in features])

    def has_mean_of(self, features: Array) -> bool:
        """Whether their mean is far closer to the training mean than another sample's would be."""
        sampling = 2 * self.variance.sum() / len(features)
        return bool(np.sum((Spread.of(features).mean - self.mean) ** 2) < _SAME_SAMPLE * sampling)

    def shift(self, features: Array) -> float:
        """Return the distance between the two groups' means in the same unit, less what sampling alone gives."""
        new = Spread.of(features)
        known = new.variance > 0 if len(features) > 1 else ~np.isnan(features[0])
        sampling = new.variance.sum() / (len(features) - 1) if len(features) > 1 else self.variance.sum()
        return float(np.sqrt(max(np.sum((new.mean - self.mean)[known] ** 2) - sampling, 0) / self.variance.sum()))
