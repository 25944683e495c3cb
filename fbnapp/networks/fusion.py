"""Fuse several views of a network by joint embedding (Wang et al. 2023)."""

from collections.abc import Callable, Sequence

import numpy as np

from fbnapp.arrays import Array, Network
from fbnapp.networks.matrices import correlate, with_missing

RANK = 50
ALPHA_GRID = tuple(10.0**power for power in range(-3, 4))
RANK_GRID = tuple(range(20, 111, 10))
OUTPUTS = ("product", "correlation")
ELEMENTWISE: dict[str, Callable[..., Array]] = {"mean": np.mean, "min": np.min, "max": np.max}
_TOLERANCE = 1e-4
_MAX_ROUNDS = 100
DRAFT_ROUNDS = 15
_PRUNED = 1e-10  # a component whose squared length falls below this never grows again


class NoComponentError(ValueError):
    """The penalty pruned every component, as it does when the views share no structure."""


def default_alpha(regions: int) -> float:
    """Return the paper's penalty for 116 regions, scaled so that other atlases keep as many components."""
    return float(10 * (regions / 116) ** (4 / 3))


def fuse(
    views: Sequence[Network],
    alpha: float | None = None,
    rank: int = RANK,
    output: str = OUTPUTS[0],
    draft: bool = False,
) -> Network:
    """Return ``P Pᵀ`` for the views' joint embedding ``P``, or the correlation between the rows of ``P``.

    Parameters
    ----------
    views : list of (regions, regions)
        Two or more symmetric networks. A region that one lacks is missing in the result.
    alpha : float, optional
        The penalty, which prunes components. By default ``10 * (regions / 116) ** (4 / 3)``.
    rank : int
        The most components of the embedding.
    output : {"product", "correlation"}
        How the embedding becomes a network.
    draft : bool
        Stop after 15 rounds, in single precision. Up to ten times as fast, but rough if ``alpha`` is small.

    Returns
    -------
    network : (regions, regions)
        Symmetric, with NaN for missing regions.

    References
    ----------
    Wang et al. (2023), https://doi.org/10.3390/jpm13020251
    """
    if len(views) < 2 or output not in OUTPUTS:
        raise ValueError(f"Fusion takes two or more views, and an output among {OUTPUTS}.")
    stack = np.asarray(views, np.float32 if draft else float)
    present = ~np.isnan(stack).all(axis=2).any(axis=0)
    stack = stack if present.all() else stack[:, present][:, :, present]
    embedding = joint_embedding(stack, alpha, rank, DRAFT_ROUNDS if draft else _MAX_ROUNDS)
    return with_missing(embedding @ embedding.T if output == "product" else correlate(embedding.T), present)


def joint_embedding(views: Array, alpha: float | None = None, rank: int = RANK, rounds: int = _MAX_ROUNDS) -> Array:
    """Find ``P`` (regions, rank) such that each symmetric view is close to ``P R_k Pᵀ``, by RESCAL's updates.

    The updates commute with rotations of ``P``, so they are made on its principal axes. There
    ``PᵀP`` is diagonal, and pruned components can be dropped.

    Parameters
    ----------
    views : (views, regions, regions)
        Symmetric, without NaN.
    alpha : float, optional
        The penalty, which prunes components. By default ``10 * (regions / 116) ** (4 / 3)``.
    rank : int
        The most components of the embedding.
    rounds : int
        The most updates.

    Returns
    -------
    embedding : (regions, components)
        ``P``, with ``min(rank, regions)`` columns.

    References
    ----------
    Wang et al. (2023), https://doi.org/10.3390/jpm13020251
    """
    from scipy.linalg import get_lapack_funcs  # unlike numpy's, these also work in single precision

    views = np.ascontiguousarray(views, np.result_type(views, np.float32))
    decompose, solve = get_lapack_funcs(("syevd", "posv"), [views])
    count, regions, _ = views.shape
    alpha = default_alpha(regions) if alpha is None else float(alpha)
    values, vectors = np.linalg.eigh(views.sum(axis=0))
    embedding = vectors[:, np.argsort(-np.abs(values), kind="stable")[:rank]]
    embedding[:, embedding.sum(axis=0) < 0] *= -1  # the correlation output depends on signs
    rotation = np.eye(embedding.shape[1], dtype=views.dtype)
    energy = np.ones(embedding.shape[1], views.dtype)

    for _ in range(rounds):
        projected = (views.reshape(-1, regions) @ embedding).reshape(count, regions, -1)
        cores = embedding.T @ projected / (np.outer(energy, energy) + alpha)
        numerator = (projected @ cores).sum(axis=0)
        weighted = (cores * np.sqrt(energy)[:, None]).reshape(-1, len(energy))
        denominator = weighted.T @ weighted + alpha / 2 * np.eye(len(energy), dtype=views.dtype)
        _, transposed, failed = solve(denominator, numerator.T)
        updated = (np.linalg.lstsq(denominator, numerator.T)[0] if failed else transposed).T  # rounding can spoil it

        new_energy, axes, _ = decompose(updated.T @ updated)
        squared_change = energy @ energy + new_energy @ new_energy - 2 * np.sum((embedding.T @ updated) ** 2)
        alive = new_energy > max(_PRUNED, np.finfo(views.dtype).eps * new_energy[-1])
        if not alive.any():
            raise NoComponentError(f"No component of the joint embedding survived alpha = {alpha:g}.")
        embedding, rotation, energy = updated @ axes[:, alive], rotation @ axes[:, alive], new_energy[alive]
        if squared_change < _TOLERANCE**2 * (energy @ energy):
            break
    return embedding @ rotation.T
