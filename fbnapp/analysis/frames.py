"""The result tables: their columns, and the types of those."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import pandas as pd

Rows: TypeAlias = list[dict[str, Any]]

_ESTIMATE = ("value", "ci_low", "ci_high")
_TEST = ("effect_size", "statistic", "p_value")
COLUMNS = {
    "metrics": ("model", "metric", *_ESTIMATE, "p_value"),
    "class_metrics": ("model", "class", "metric", *_ESTIMATE),
    "site_metrics": ("model", "site", "participants", "metric", *_ESTIMATE),
    "subgroup_metrics": ("model", "variable", "level", "participants", "metric", *_ESTIMATE),
    "atlas_metrics": ("model", "atlas", "regions", "metric", *_ESTIMATE),
    "learning_curve": ("model", "participants", "metric", "value"),
    "comparisons": ("model", "baseline", "metric", *_ESTIMATE, "p_value"),
    "correlates": ("variable", "class", "correlation", "ci_low", "ci_high"),
    "predictions": ("participant_id", "model", "repeat", "fold", "label", "predicted"),
    "permutations": ("model", "permutation"),
    "edges": ("model", "region_a", "region_b", "feature", "statistic_type", "statistic", "direction", "fold_share"),
    "connections": ("region_a", "region_b", *_TEST, "q_fdr", "p_fwer", "component", "p_component"),
    "blocks": ("network_a", "network_b", *_TEST, "p_fwer"),
    "tuning": ("model", "setting", "value", "fold_share"),
    "ablations": ("analysis", "features", "views", "setting_value", "p_threshold", "metric", *_ESTIMATE),
    "participants": (
        *("participant_id", "included", "reason", "label", "site", "family", "age", "sex", "mean_fd", "tr"),
        *("kept_frames", "censored_share", "degrees_of_freedom", "missing_regions", "typicality", "outlier"),
        *("denoising", "same_scan_as", "split"),
    ),
}
"""Each table's fixed columns. Others, such as scores, follow them."""
_TEXT = {
    *("model", "metric", "class", "site", "baseline", "participant_id", "label", "predicted", "region_a", "region_b"),
    *("feature", "statistic_type", "direction", "setting", "analysis", "features", "views", "reason"),
    *("family", "sex", "outlier", "denoising", "same_scan_as", "variable", "level", "split", "atlas"),
    *("network_a", "network_b"),
}
_COUNTS = {"repeat", "fold", "permutation", "participants", "regions"}


def as_frame(name: str, rows: Rows | pd.DataFrame, holds: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Make one of the tables, with the same types whether its cells are values or were read back as text.

    ``holds`` says ``numbers`` or ``categories`` for the columns whose type depends on the analysis.
    """
    holds = dict.fromkeys(_TEXT, "categories") | dict(holds or {})
    frame = pd.DataFrame(rows)
    frame = frame.reindex(columns=list(dict.fromkeys([*COLUMNS[name], *frame.columns])))
    for column in frame.columns:
        values = frame[column]
        if column == "included":
            frame[column] = values.isin([True, "true"])
        elif holds.get(column) == "categories":
            frame[column] = values.astype(object).where(values.notna(), float("nan"))
        else:
            frame[column] = values.astype(int if column in _COUNTS and values.notna().all() else float)
    return frame
