"""Name the connections that a model rests on."""

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.derivatives.tables import Rows
from fbnapp.learning.engine import Evidence
from fbnapp.networks.coactivation import distinct_entries
from fbnapp.networks.matrices import edge_indices
from fbnapp.networks.scans import Recipe

_MOST_ROWS = 5000


def edge_rows(
    model: str, recipe: Recipe, evidence: Evidence, by_fold: list[Indices], regions: list[str], classes: list[str]
) -> Rows:
    """List what the model fitted on everyone selects, the strongest first, with the share of folds that agree."""
    features, first, second = _entries(recipe, len(regions))
    shares = np.bincount(np.concatenate(by_fold), minlength=len(first)) / len(by_fold)
    order = np.argsort(-np.abs(evidence.statistics), kind="stable")[:_MOST_ROWS]
    return [
        {
            "model": model,
            "region_a": regions[first[column]],
            "region_b": regions[second[column]],
            "feature": features[column],
            "statistic_type": evidence.kind,
            "statistic": statistic,
            "direction": f"higher in {classes[highest]}",
            "fold_share": shares[column],
        }
        for column, statistic, highest in zip(*(values[order] for values in evidence[:3]), strict=True)
    ]


def _entries(recipe: Recipe, regions: int) -> tuple[Array, Indices, Indices]:
    """Return each feature's kind and its two regions. In co-activity the first region is the earlier."""
    parts = []
    for kind in recipe.kinds:
        if kind == "coactivity":
            intervals = recipe.settings.coactivity_intervals
            interval, first, second = np.nonzero(distinct_entries(regions, intervals))
            parts.append((np.array([f"lag{a}to{b}" for a, b in intervals], object)[interval], first, second))
        else:
            first, second = edge_indices(regions)
            parts.append((np.full(len(first), kind, object), first, second))
    kinds, firsts, seconds = map(np.concatenate, zip(*parts, strict=True))
    return kinds, firsts, seconds
