"""Take the confounds out of values, and draw values that owe nothing to anything else."""

import numpy as np

from fbnapp.arrays import Array, Indices

NEGLIGIBLE = 1e-8


class Projection:
    """Least-squares regression on one basis (people, columns), for any number of variables."""

    def __init__(self, basis: Array) -> None:
        self.directions = orthonormal(basis)

    def residuals(self, values: Array) -> Array:
        """Return what the basis leaves of (people,) or (people, variables)."""
        return values - self.directions @ (self.directions.T @ values)

    def flipped(self, residuals: Array, families: Indices, count: int, rng: "np.random.Generator") -> Array:
        """Return (people, count, variables): the residuals, with each family's signs flipped at random.

        That breaks their tie to the brain, and keeps their tie to the confounds: unlike a shuffle, it even keeps a
        spread that differs between sites or grows with motion (Winkler et al. 2014).
        """
        # The fit has drawn each residual towards zero by its leverage.
        unexplained = np.maximum(1 - (self.directions**2).sum(axis=1, keepdims=True), NEGLIGIBLE)
        signs = rng.choice([-1, 1], (count, families.max() + 1)).T[families]
        drawn = signs[:, :, None] * (residuals / np.sqrt(unexplained))[:, None]
        return self.residuals(drawn.reshape(len(drawn), -1)).reshape(drawn.shape)


def orthonormal(columns: Array, least: float | None = None) -> Array:
    """Return unit columns at right angles that span the same. Those of a size under ``least`` are rounding error."""
    directions, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return directions[:, sizes > (NEGLIGIBLE * sizes[0] if least is None else least)]
