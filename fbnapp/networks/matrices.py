"""Operations that all networks share."""

from collections.abc import Callable
from functools import cache

import numpy as np

from fbnapp.arrays import Array, Indices, Mask, Network


@cache
def edge_indices(regions: int, diagonal: bool = False) -> tuple[Indices, Indices]:
    """Return the row and column of each entry of :func:`upper_triangle`."""
    rows, columns = np.triu_indices(regions, 0 if diagonal else 1)
    return rows, columns


def upper_triangle(network: Network, diagonal: bool = False) -> Array:
    """Return the entries above the diagonal, row by row.

    Parameters
    ----------
    network : (regions, regions)
    diagonal : bool
        Whether to take the diagonal too.

    Returns
    -------
    edges : (edges,)
        ``regions * (regions - 1) / 2`` values, and ``regions`` more with the diagonal.
    """
    rows, columns = edge_indices(len(network), diagonal)
    return network.take(rows * len(network) + columns)


def from_upper_triangle(edges: Array, diagonal: bool = False) -> Network:
    """Rebuild the symmetric matrix that :func:`upper_triangle` came from."""
    regions = int(np.sqrt(2 * len(edges))) + (not diagonal)
    return np.append(edges, 0.0).take(_edge_of_entry(regions, diagonal))


@cache
def _edge_of_entry(regions: int, diagonal: bool) -> Indices:
    rows, columns = edge_indices(regions, diagonal)
    edge = np.full((regions, regions), len(rows))
    edge[rows, columns] = edge[columns, rows] = np.arange(len(rows))
    return edge


def with_missing(networks: Array, present: Mask) -> Array:
    """Put the missing regions back into the last two axes, as NaN."""
    if present.all():
        return networks
    whole = np.full((*networks.shape[:-2], len(present), len(present)), np.nan)
    whole[..., np.outer(present, present)] = networks.reshape(*networks.shape[:-2], -1)
    return whole


def drop_weakest(network: Network, percent: float) -> Network:
    """Zero the diagonal, and the edges whose magnitude is below this percentile.

    Parameters
    ----------
    network : (regions, regions)
    percent : float
        From 0 to 100. Edges of missing regions do not count.

    Returns
    -------
    network : (regions, regions)
        Symmetric, with NaN for missing regions.
    """
    magnitudes = np.abs(upper_triangle(network))
    cutoff = np.percentile(magnitudes[~np.isnan(magnitudes)], percent)
    weak = (np.abs(network) < cutoff) | np.eye(len(network), dtype=bool)
    return np.where(weak & ~np.isnan(network), 0.0, network)


def map_eigenvalues(matrix: Array, function: Callable[[Array], Array]) -> Array:
    """Apply a function to a symmetric matrix through its eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * function(values)) @ vectors.T


def correlate(columns: Array) -> Array:
    """Return the correlation between columns, exactly symmetric. A constant column correlates with nothing."""
    centred = columns - columns.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), np.finfo(float).tiny)
    correlation = np.clip(unit.T @ unit, -1, 1)
    np.fill_diagonal(correlation, 1)
    return correlation


def unit_length(values: Array) -> Array:
    """Scale to the length 1 that the vector would have with nothing missing."""
    return values / max(np.sqrt(np.nanmean(values**2) * len(values)), 1e-12)
