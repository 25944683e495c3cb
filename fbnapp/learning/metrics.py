"""The metrics, each with every person's influence on it, from which intervals follow."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import numpy as np

from fbnapp.arrays import Array, Indices, Mask
from fbnapp.learning.coding import indicators, predicted_labels

if TYPE_CHECKING:
    from fbnapp.learning.design import Design

METRICS = ("accuracy", "sensitivity", "specificity", "balanced_accuracy", "ppv", "npv", "auc", "auc_within_site")
BALANCED_WITHIN = "balanced_accuracy_within_site"


class Estimate(NamedTuple):
    """A value, NaN if it is undefined, and how far each person moves it."""

    value: float
    influence: Array
    scale: Literal["share", "correlation", "r2", "error"] = "share"
    """Which says what bounds its interval has."""

    @classmethod
    def mean(cls, estimates: Sequence[Self]) -> Self:
        """Average estimates. The mean is undefined if any of them is."""
        value, influence = np.mean([e.value for e in estimates]), np.mean([e.influence for e in estimates], axis=0)
        return cls(float(value), influence, estimates[0].scale)

    @classmethod
    def mean_of_defined(cls, estimates: Sequence[Self]) -> Self:
        """Average over repeats or classes, leaving out those where the value is undefined."""
        return cls.mean([estimate for estimate in estimates if not np.isnan(estimate.value)] or estimates)


def all_metrics(scores: Array, design: "Design", folds: Indices, pooled: bool) -> dict[str, Estimate]:
    """Return every metric of (repeats, people, scores). With more than two classes they are macro averages."""
    by_class = class_metrics(scores, design, folds, pooled)
    metrics = {name: Estimate.mean_of_defined([metrics[name] for metrics in by_class]) for name in METRICS}
    if len(by_class) > 1:
        metrics["accuracy"] = share(predicted_labels(scores) == design.labels, np.ones(len(design), bool))
        metrics["balanced_accuracy"] = Estimate.mean([own["sensitivity"] for own in by_class])
    if design.strata.any():
        metrics[BALANCED_WITHIN] = _balanced_within_strata(predicted_labels(scores) == design.labels, design)
    return metrics


def _balanced_within_strata(right: Mask, design: "Design") -> Estimate:
    """Give the classes equal weight in each stratum, so that a guess from the stratum alone is at chance.

    A stratum counts by the harmonic mean of its classes' sizes, which is zero if it lacks one.
    """
    labels = np.unique(design.labels, return_inverse=True)[1]
    counts = np.zeros((design.strata.max() + 1, labels.max() + 1))
    np.add.at(counts, (design.strata, labels), 1)
    size = counts.all(axis=1) / (1 / np.maximum(counts, 1)).sum(axis=1)
    weights = size[design.strata] / counts[design.strata, labels]
    if not labels.any() or not weights.any():
        return Estimate(np.nan, np.zeros(len(labels)))
    weights, hits = weights / weights.sum(), right.mean(axis=0)
    return Estimate(float(weights @ hits), weights * (hits - weights @ hits))


def class_metrics(scores: Array, design: "Design", folds: Indices, pooled: bool) -> list[dict[str, Estimate]]:
    """Return the metrics of each class against the rest: of the positive class alone if there are two."""
    truths = indicators(design.labels, scores.shape[-1]).astype(bool)
    calls = np.array([indicators(row, scores.shape[-1]) for row in predicted_labels(scores)], bool)
    results = []
    for column, positive in enumerate(truths.T):
        called = calls[..., column]
        right = called == positive
        sensitivity, specificity = share(right, positive), share(right, ~positive)
        values = [
            share(right, np.ones_like(positive)),
            sensitivity,
            specificity,
            Estimate.mean([sensitivity, specificity]),
            share(right, called),
            share(right, ~called),
            _auc(scores[..., column], positive, folds, pooled),
            _auc(scores[..., column], positive, folds, pooled, design.strata),
        ]
        results.append(dict(zip(METRICS, values, strict=True)))
    return results


def auc(scores: Array, design: "Design", folds: Indices, pooled: bool, within_site: bool = False) -> float:
    """Return the mean AUC of the folds, or the pooled AUC, averaged over the classes."""
    strata = design.strata if within_site else None
    truths = indicators(design.labels, scores.shape[-1]).astype(bool)
    by_class = [_auc(scores[..., column], truth, folds, pooled, strata) for column, truth in enumerate(truths.T)]
    return Estimate.mean_of_defined(by_class).value


def share(right: Mask, among: Mask) -> Estimate:
    """Return how often some people are called right: pooled within each repeat, then averaged over the repeats."""
    among = np.broadcast_to(among, right.shape)
    counts = among.sum(axis=1)
    estimates = [Estimate(np.nan, np.zeros(right.shape[1]))]
    for hits, members, count in zip(right[counts > 0], among[counts > 0], counts[counts > 0], strict=True):
        value = hits[members].mean()
        estimates.append(Estimate(value, members * (hits - value) / count))
    return Estimate.mean_of_defined(estimates)


def compares_across_folds(design: "Design", folds: Indices) -> bool:
    """Whether folds hold so few pairs that some AUC has to pool them."""
    truths = design.responses.astype(bool)
    return any(_too_few_pairs(truth, folds, strata) for truth in truths.T for strata in (None, design.strata))


def _too_few_pairs(positive: Mask, folds: Indices, strata: Indices | None) -> bool:
    """Whether no fold holds both classes or, where strata are small, most folds hold no such pair from one."""
    shape = len(folds), folds.max() + 1, 1 if strata is None else strata.max() + 1, 2
    present = np.zeros(shape, bool)
    present[np.arange(len(folds))[:, None], folds, 0 if strata is None else strata, positive.astype(int)] = True
    share_with_a_pair = present.all(axis=-1).any(axis=-1).mean()
    return bool(share_with_a_pair <= (0 if strata is None else 0.5))


def _auc(scores: Array, positive: Mask, folds: Indices, pooled: bool, strata: Indices | None = None) -> Estimate:
    """Average the groups' AUCs. A group is a fold or a repeat; pairs are formed within it, and within strata."""
    repeats, people = scores.shape
    repeat = np.repeat(np.arange(repeats), people)
    pooled = pooled or _too_few_pairs(positive, folds, strata)
    group = repeat if pooled else repeat * (folds.max() + 1) + folds.ravel()
    cell = group if strata is None else group * (strata.max() + 1) + np.tile(strata, repeats)
    wins, pairs = pairs_won(scores.ravel(), np.tile(positive, repeats), cell)
    group_wins, group_pairs = np.bincount(group, wins), np.bincount(group, pairs)
    usable = group_pairs > 0
    if not usable.any():
        return Estimate(np.nan, np.zeros(people))
    group_pairs = np.maximum(group_pairs, 1)
    value = float((group_wins / group_pairs)[usable].mean())
    influence = 2 * (wins - value * pairs) / group_pairs[group] / usable.sum()  # each pair was counted from both ends
    return Estimate(value, influence.reshape(repeats, people).sum(axis=0))


def pairs_won(scores: Array, positive: Mask, strata: Indices, weights: Array | None = None) -> tuple[Array, Array]:
    """Count each person's pairs with the other class in their stratum: those in the right order, and all.

    Ties are half. With ``weights``, a pair counts as much as the other person in it.
    """
    order = np.argsort(scores)
    order = order[np.argsort(strata[order], kind="stable")]
    scores, positive, strata = scores[order], positive[order], strata[order]
    new_stratum = np.r_[True, strata[1:] != strata[:-1]]
    stratum_start, stratum_end = _run_bounds(new_stratum)
    tie_start, tie_end = _run_bounds(new_stratum | np.r_[True, scores[1:] != scores[:-1]])

    weight = 1 if weights is None else weights[order]
    positives, negatives = np.r_[0, np.cumsum(positive * weight)], np.r_[0, np.cumsum(~positive * weight)]
    negatives_below = (negatives[tie_start] + negatives[tie_end]) / 2 - negatives[stratum_start]
    positives_above = positives[stratum_end] - (positives[tie_start] + positives[tie_end]) / 2
    wins, pairs = np.empty(len(order)), np.empty(len(order))
    wins[order] = np.where(positive, negatives_below, positives_above)
    pairs[order] = np.where(
        positive, negatives[stratum_end] - negatives[stratum_start], positives[stratum_end] - positives[stratum_start]
    )
    return wins, pairs


def _run_bounds(starts_run: Mask) -> tuple[Indices, Indices]:
    bounds = np.r_[np.flatnonzero(starts_run), len(starts_run)]
    run = np.cumsum(starts_run) - 1
    return bounds[run], bounds[run + 1]
