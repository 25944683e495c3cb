"""Where do the groups differ? Test every connection, and every pair of large-scale networks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from fbnapp.arrays import Array
from fbnapp.learning.adjusted_test import Comparison
from fbnapp.learning.adjustment import column_means
from fbnapp.learning.corrections import corrected
from fbnapp.learning.engine import blocks
from fbnapp.learning.group_tests import GroupTests
from fbnapp.networks.matrices import edge_indices
from fbnapp.regions import Region

_STRONGEST_CORRELATION = 1 - 1e-6


def difference_tables(
    pearson: Array, regions: Sequence[Region], comparison: Comparison, permutations: int, seed: int
) -> dict[str, pd.DataFrame]:
    """Return ``connections`` and, if the atlas has networks, ``blocks``, for everyone's (people, edges)."""
    fisher_z = np.clip(pearson, -_STRONGEST_CORRELATION, _STRONGEST_CORRELATION)
    np.arctanh(fisher_z, out=fisher_z)

    def table(measures: Array, region_count: int | None = None) -> dict[str, Array]:
        tests = GroupTests(measures, comparison.design, comparison.basis)
        columns = {"effect_size": tests.effect_size, "statistic": tests.statistic, "p_value": tests.p_value}
        return columns | corrected(tests, permutations, seed, region_count)._asdict()

    names, (first, second) = np.array([region.name for region in regions], object), edge_indices(len(regions))
    connections = {"region_a": names[first], "region_b": names[second], **table(fisher_z, len(regions))}
    tables = {"connections": pd.DataFrame(connections)}
    if has_networks(regions):
        pairs, means = block_means(fisher_z, regions)
        tests = pd.DataFrame(table(means)).drop(columns=["q_fdr", "component", "p_component"])
        tables["blocks"] = pd.DataFrame(pairs, columns=["network_a", "network_b"]).join(tests)
    return tables


def has_networks(regions: Sequence[Region]) -> bool:
    """Whether most regions belong to one. A few names may look like a lobe's in any atlas."""
    networks = [region.network for region in regions if region.network]
    return len(set(networks)) > 1 and len(networks) > len(regions) / 2


def block_means(edges: Array, regions: Sequence[Region]) -> tuple[list[tuple[str, str]], Array]:
    """Return each pair of networks, and (people, pairs): the mean of the connections within or between them.

    Connections are centred first, so that a person who lacks some of them gets no other mean for that alone.
    """
    networks = sorted({region.network for region in regions if region.network})
    codes = np.array([networks.index(region.network) if region.network else -1 for region in regions])
    lower, higher = np.sort([codes[ends] for ends in edge_indices(len(regions))], axis=0)
    in_a_block = np.flatnonzero(lower >= 0)
    pairs, block = np.unique(np.column_stack([lower, higher])[in_a_block], axis=0, return_inverse=True)
    members = csr_array((np.ones(len(block)), (in_a_block, block.ravel())), shape=(edges.shape[1], len(pairs)))

    centre, means = column_means(edges), np.empty((len(edges), len(pairs)))
    for people in blocks(*edges.shape):
        counts = np.isfinite(edges[people]) @ members
        means[people] = np.nan_to_num(edges[people] - centre) @ members / np.where(counts > 0, counts, np.nan)
    return [(networks[first], networks[second]) for first, second in pairs], means
