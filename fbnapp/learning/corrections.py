"""Allow for the number of tests: by the false-discovery rate, the maximum statistic, and connected components."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fbnapp.arrays import Array, Indices, Mask
from fbnapp.learning.group_tests import Draws, GroupTests
from fbnapp.networks.matrices import edge_indices

FORMS_A_COMPONENT = 0.001
"""The p-value under which a connection takes part in the network-based statistic (Zalesky et al. 2010)."""
_TIE = 1e-4
"""The share by which single precision may miss a statistic that equals the observed one."""


class Corrected(NamedTuple):
    """Each field has one entry for each measure, NaN where it does not apply."""

    q_fdr: Array
    p_fwer: Array
    component: Array
    """Counted from 1, the largest first."""
    p_component: Array


def corrected(tests: GroupTests, permutations: int, seed: int, regions: int | None = None) -> Corrected:
    """Correct the tests. If they are of the edges between so many ``regions``, also test their components."""
    from scipy.stats import false_discovery_control, rankdata  # slow to import

    p_value, observed = tests.p_value, tests.observed()
    found, tested = Corrected(*np.full((4, len(p_value)), np.nan)), ~np.isnan(p_value)
    if not tested.any():
        return found
    found.q_fdr[tested] = false_discovery_control(tests.cautious_p_value[tested])

    critical, strongest, largest = tests.critical(FORMS_A_COMPONENT), [], []
    for draws in tests.null(permutations, seed):
        strongest.append(draws.strength.max(axis=1))
        if regions:
            largest.append(_largest_components(draws, critical, regions))
    if permutations:
        found.p_fwer[tested] = _share_at_least(observed.strength[0, tested] * (1 - _TIE), np.concatenate(strongest))
    if regions:
        _, edges, component = components(observed.strength > critical, observed.rising, regions)
        _, component, sizes = np.unique(component, return_inverse=True, return_counts=True)
        found.component[edges] = rankdata(-sizes, "ordinal")[component]
        if permutations:
            found.p_component[edges] = _share_at_least(sizes[component], np.concatenate(largest))
    return found


def components(passed: Mask, rising: Mask, regions: int) -> tuple[Indices, Indices, Indices]:
    """Find the connected components of (labellings, edges), each sign apart.

    Return each passing edge's labelling, its place among the edges, and a code for its component. All labellings and
    signs make one graph, in which each has nodes of its own, so that one search serves them all.
    """
    labelling, edge = np.nonzero(passed)
    first_node = (2 * labelling + rising[labelling, edge]) * regions
    one, other = (first_node + ends[edge] for ends in edge_indices(regions))
    graph = coo_array((np.ones(len(edge)), (one, other)), shape=(2 * len(passed) * regions,) * 2)
    return labelling, edge, connected_components(graph, directed=False)[1][one]


def _largest_components(draws: Draws, critical: Array, regions: int) -> Array:
    """Count the edges in each labelling's largest component, of either sign."""
    labelling, _, component = components(draws.strength > critical, draws.rising, regions)
    largest = np.zeros(len(draws.strength))
    np.maximum.at(largest, labelling, np.bincount(component)[component])
    return largest


def _share_at_least(observed: Array, null: Array) -> Array:
    """The true labelling counts as one of those tried."""
    return (1 + len(null) - np.searchsorted(np.sort(null), observed)) / (1 + len(null))
