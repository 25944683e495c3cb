"""The sparse view: each region as a lasso regression on all the others.

The solution is piecewise linear in the penalty, so it is followed exactly from the empty model
(Osborne et al. 2000). That needs only the Gram matrix, and does not slow down or fail on data of
low rank, as coordinate descent does. All regions take their steps together.
"""

from collections.abc import Sequence

import numpy as np

from fbnapp.arrays import Array, Indices, Mask, Network, Scan
from fbnapp.networks.matrices import correlate, with_missing
from fbnapp.signals import pool

PENALTY = 2.0**-4
_REGIONS_AT_ONCE = 128
_SLOTS_ADDED = 4
_MOST_STEPS_PER_REGION = 50  # far more than a path takes, so only an endless one reaches it
_MOSTLY_MOVING = 0.7  # above this share, stepping all problems is faster than copying out those that move
_TINY = 1e-30  # stands in for zero in a denominator
_PARALLEL = 1e-9  # a predictor that approaches the boundary more slowly than this duplicates active ones


def sparse(scan: Scan, penalty: float = PENALTY) -> Network:
    """Minimise ``|x_i - sum_j w_ij x_j|² + penalty * sum_j |w_ij|`` on unit-norm signals, and symmetrise.

    Parameters
    ----------
    scan : (frames, regions), or a list of such runs
    penalty : float
        Above zero. A larger one leaves fewer edges, and 2 leaves none.

    Returns
    -------
    network : (regions, regions)
        Symmetric, with NaN for missing regions.

    References
    ----------
    Wang et al. (2023), https://doi.org/10.3390/jpm13020251
    """
    return sparse_path(scan, [penalty])[0]


def sparse_path(scan: Scan, penalties: Sequence[float]) -> Array:
    """Return :func:`sparse` for each penalty, at the cost of the smallest.

    Parameters
    ----------
    scan : (frames, regions), or a list of such runs
    penalties : list of float
        Above zero, in any order.

    Returns
    -------
    networks : (penalties, regions, regions)
        In the order of ``penalties``.
    """
    if min(penalties) <= 0:
        raise ValueError("The sparse view's penalty must be positive.")
    frames, present = pool(scan)
    gram = correlate(frames)
    weights = np.zeros((len(penalties), *gram.shape))
    for start in range(0, len(gram), _REGIONS_AT_ONCE):
        targets = np.arange(start, min(start + _REGIONS_AT_ONCE, len(gram)))
        paths = _Paths(gram, targets)
        for index in np.argsort(penalties)[::-1]:
            weights[index, targets] = paths.follow_to(penalties[index] / 2)
    return with_missing((weights + weights.swapaxes(1, 2)) / 2, present)


class _Paths:
    """Several lasso problems on one Gram matrix ``G``: one for each target region.

    A predictor is active while it has a weight. At the solution, each active predictor's correlation
    with the residual is ``sign * level``, and no other's is larger. The level is half the penalty.
    Lowering it from 1 traces the path.

    Each problem keeps its active predictors in slots, so that all problems have arrays of one shape:

    - ``level``: (problems,)
    - ``correlations``, ``barred``: (problems, regions)
    - ``predictors``, ``signs``, ``weights``: (problems, slots)
    - ``inverse``: (problems, slots, slots), zero in the rows and columns of free slots
    """

    def __init__(self, gram: Array, targets: Indices) -> None:
        self.gram = gram
        self.correlations = gram[targets]  # of each predictor with the residual
        self.level = np.ones(len(targets))  # the magnitude that active predictors' correlations share
        self.barred: Mask = targets[:, None] == np.arange(len(gram))  # the target, and those already active
        self.predictors: Array = np.zeros((len(targets), 0), np.intp)
        self.signs: Array = np.zeros((len(targets), 0))  # zero in a free slot
        self.weights: Array = np.zeros((len(targets), 0))
        self.inverse = np.zeros((len(targets), 0, 0))  # of the active predictors' Gram matrix

    def follow_to(self, level: float) -> Array:
        """Lower every problem to this level, and return the weights as (problems, regions)."""
        for _ in range(_MOST_STEPS_PER_REGION * len(self.gram)):
            moving = self.level > level
            if not moving.any():
                return self._spread(self.weights, slice(None))
            self._step(slice(None) if moving.mean() > _MOSTLY_MOVING else np.flatnonzero(moving), level)
        raise ArithmeticError("The sparse view's solution path did not end.")

    def _step(self, rows: slice | Indices, goal: float) -> None:
        """Go to the next point at which a predictor enters or leaves, or to the goal.

        Until then, lowering the level by ``t`` changes everything along straight lines::

            weights      += t * direction,  where direction = inverse @ signs
            correlations -= t * decline,    where decline = G[:, active] @ direction

        A predictor enters when its correlation meets ``±(level - t)``, and leaves when its weight meets 0.
        """
        if not (self.signs == 0).any(axis=1).all():
            self._add_slots()
        signs, level, correlations = self.signs[rows], self.level[rows, None], self.correlations[rows]
        direction = (self.inverse[rows] @ signs[..., None])[..., 0]  # (problems, slots)
        decline = self._spread(direction, rows) @ self.gram  # (problems, regions)

        # Each event's 1 / t, so that one that never comes is at most 0 and needs no special case.
        with np.errstate(over="ignore"):
            meets_upper = (1 - _PARALLEL - decline) / np.maximum(level - correlations, _TINY)
            meets_lower = (1 - _PARALLEL + decline) / np.maximum(level + correlations, _TINY)
            departure = -signs * direction / np.maximum(np.abs(self.weights[rows]), _TINY)
        entry = np.maximum(meets_upper, meets_lower)
        entry[self.barred[rows]] = 0
        next_entry, next_departure = entry.max(axis=1), departure.max(axis=1)
        soonest = np.maximum(np.maximum(next_entry, next_departure), _TINY)

        to_event, to_goal = 1 / soonest, np.maximum(level[:, 0] - goal, 0)
        event = to_event < to_goal
        step = np.where(event, to_event, to_goal)
        self.weights[rows] += step[:, None] * direction
        self.correlations[rows] -= step[:, None] * decline
        self.level[rows] = np.where(event, level[:, 0] - step, np.minimum(level[:, 0], goal))

        leaves = event & (next_departure == soonest)
        self._exchange(rows, event & ~leaves, entry.argmax(axis=1), leaves, departure.argmax(axis=1))

    def _exchange(self, rows: slice | Indices, enters: Mask, newcomer: Indices, leaves: Mask, leaver: Indices) -> None:
        """Let the region ``newcomer`` in where ``enters``, and empty the slot ``leaver`` where ``leaves``.

        These four have one value for each problem in ``rows``. By the formula for the inverse of a block
        matrix, both events add ``v vᵀ / pivot`` to the inverse ``B``, so nothing is inverted afresh::

            region j enters:  v = B g, with -1 in j's slot   pivot = 1 - gᵀ B g   where g = G[active, j]
            slot s is left:   v = B[s]                       pivot = -B[s, s]
        """
        problems = np.arange(len(self.level))[rows]
        each = np.arange(len(problems))
        inverse, active = self.inverse[rows], self.signs[rows] != 0
        first_free_slot = active.argmin(axis=1)
        slot = np.where(leaves, leaver, first_free_slot)

        overlap = self.gram[newcomer[:, None], self.predictors[rows]] * active  # g, as (problems, slots)
        entry_vector = (inverse @ overlap[..., None])[..., 0]
        vector = np.where(leaves[:, None], inverse[each, slot], entry_vector)
        pivot = np.where(leaves, -vector[each, slot], 1 - (vector * overlap).sum(axis=1))
        vector[enters, slot[enters]] = -1
        scale = np.divide(1, pivot, out=np.zeros_like(pivot), where=enters | leaves)  # 0 where nothing happens
        self.inverse[rows] += np.einsum("pi,pj->pij", vector * scale[:, None], vector)

        self._fill_slots(problems[enters], slot[enters], newcomer[enters])
        self._free_slots(problems[leaves], slot[leaves])

    def _fill_slots(self, problems: Indices, slots: Indices, predictors: Indices) -> None:
        self.predictors[problems, slots] = predictors
        self.signs[problems, slots] = np.sign(self.correlations[problems, predictors])
        self.barred[problems, predictors] = True

    def _free_slots(self, problems: Indices, slots: Indices) -> None:
        self.barred[problems, self.predictors[problems, slots]] = False
        self.signs[problems, slots] = self.weights[problems, slots] = 0
        self.inverse[problems, slots, :] = self.inverse[problems, :, slots] = 0  # clears rounding error

    def _spread(self, by_slot: Array, rows: slice | Indices) -> Array:
        """Move values from the slots to their predictors' columns."""
        count, regions = len(by_slot), len(self.gram)
        places = self.predictors[rows] + regions * np.arange(count)[:, None]
        return np.bincount(places.ravel(), by_slot.ravel(), count * regions).reshape(count, regions)

    def _add_slots(self) -> None:
        more = (0, _SLOTS_ADDED)
        self.predictors, self.signs, self.weights = (
            np.pad(array, ((0, 0), more)) for array in (self.predictors, self.signs, self.weights)
        )
        self.inverse = np.pad(self.inverse, ((0, 0), more, more))
