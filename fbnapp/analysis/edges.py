"""Name the connections that a model rests on."""

import numpy as np

from fbnapp.analysis.frames import Rows
from fbnapp.arrays import Indices
from fbnapp.learning.engine import Evidence
from fbnapp.learning.targets import Target
from fbnapp.networks.features import Columns

_MOST_ROWS = 5000


def edge_rows(
    model: str, columns: Columns, evidence: Evidence, by_fold: list[Indices], regions: list[str], target: Target
) -> Rows:
    """List what the model fitted on everyone selects, the strongest first, with the share of folds that agree."""
    shares = np.bincount(np.concatenate(by_fold), minlength=len(columns.first)) / len(by_fold)
    if len(by_fold) == 1:  # a held-out set has no other folds to agree with
        shares[:] = np.nan
    rows = []
    for place in np.argsort(-np.abs(evidence.statistics), kind="stable")[:_MOST_ROWS]:
        column = evidence.columns[place]
        rows.append(
            {
                "model": model,
                "region_a": regions[columns.first[column]],
                "region_b": regions[columns.second[column]],
                "feature": columns.measure[column],
                "statistic_type": evidence.kind,
                "statistic": evidence.statistics[place],
                "direction": target.direction(evidence.highest[place]),
                "fold_share": shares[column],
            }
        )
    return rows
