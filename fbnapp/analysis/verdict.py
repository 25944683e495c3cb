"""The conclusion of an analysis, in one word."""

import numpy as np

from fbnapp.analysis.outcome import Rows
from fbnapp.learning.targets import Target

SIGNIFICANCE = 0.05


def verdict(metrics: Rows, primary: str, target: Target) -> str | None:
    """Return ``inseparable`` if no stratum holds two classes, ``no-evidence`` if the test fails, or else ``None``."""
    for row in metrics:
        if (row["model"], row["metric"]) == (primary, target.within_metric):
            if np.isnan(row["value"]):
                return "inseparable"
            if (row.get("p_value") or 0) >= SIGNIFICANCE:
                return "no-evidence"
    return None
