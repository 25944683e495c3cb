"""Describe the cohort itself: who is in it, its mean networks, and the quality of its data."""

import numpy as np

from fbnapp.analysis.cohort import Cohort
from fbnapp.analysis.frames import Rows
from fbnapp.arrays import Array, Mask
from fbnapp.learning.adjustment import column_means
from fbnapp.learning.targets import Target

_FAR_OUT = 3  # interquartile ranges beyond a quartile: Tukey's outer fence
_LEAST_SPREAD_OF_CENSORING = 0.05  # where most lose no frame, losing a few is not far out


def overview(cohort: Cohort, pearson: Array, target: Target, copies: list[list[int]]) -> tuple[Rows, dict[str, Array]]:
    """Return everyone's row, and what the report shows of the Pearson networks (people, edges)."""
    classes, of_each = target.shown_in_groups(cohort.labels)
    labels = np.array(of_each, object)
    motion = np.array(cohort.quality["mean_fd"], float)
    present = [name for name in classes if name in labels]
    means = [column_means(pearson[labels == name]) for name in present]
    centre = column_means(pearson).astype(np.float32)
    filled = np.where(np.isnan(pearson), centre, pearson)
    typicality = np.array([np.corrcoef(row, centre)[0, 1] for row in filled])
    flags = {
        "head motion": _far_out(motion),
        "censoring": _far_out(np.array(cohort.quality["censored_share"]), _LEAST_SPREAD_OF_CENSORING),
        "atypical network": _far_out(-typicality),
    }

    rows = cohort.describe_everyone()
    for index, value in enumerate(typicality):
        outlier = ", ".join(name for name, far in flags.items() if far[index])
        rows[index] |= {"typicality": value, "outlier": outlier or None}
    for group in copies:
        for index in group:
            rows[index]["same_scan_as"] = " ".join(f"sub-{cohort.subjects[other]}" for other in group if other != index)
    networks = {"classes": np.array(present, str), "means": np.array(means), "motion": _correlations(filled, motion)}
    return sorted(rows, key=lambda row: row["participant_id"]), networks


def _far_out(values: Array, least_spread: float = 1e-9) -> Mask:
    if np.isnan(values).all():
        return np.zeros(len(values), bool)
    low, high = np.nanpercentile(values, [25, 75])
    return values > high + _FAR_OUT * max(high - low, least_spread)


def _correlations(edges: Array, motion: Array) -> Array:
    """Correlate each edge with head motion across people. There are none if motion has under three values."""
    known = ~np.isnan(motion)
    if len(np.unique(motion[known])) < 3:
        return np.empty(0)
    edges = edges[known]
    edges -= edges.mean(axis=0)
    centred = (motion[known] - motion[known].mean()).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->j", edges, edges))
    return (centred @ edges) / np.where(lengths > 1e-4, lengths, np.nan) / np.linalg.norm(centred)
