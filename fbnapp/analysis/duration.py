"""A rough guess at how long a model will take, so that a long analysis can say so at its start."""

from fbnapp.analysis.setups import Setup
from fbnapp.arrays import Indices

# Seconds on one core of a recent server. The first two are for each feature of each person.
_TO_MAKE_A_FEATURE, _TO_FIT_AGAIN = 1e-7, 3e-10
_FOR_A_FIT = 1e-3
_FITS_IN_TUNING = 100


def rough_seconds(setup: Setup, folds: Indices, permutations: int, workers: int) -> float:
    """Add up the features, the folds with their tuning, and the permutations."""
    size, folds_in_a_repeat = len(setup.cohort.subjects) * setup.columns, folds[0].max() + 1
    fold = _FOR_A_FIT + size * setup.learner.seconds
    if setup.is_tuned:
        fold = _FITS_IN_TUNING * fold + size * sum(kind.seconds_to_tune for kind in setup.model.kinds)
    permutation = folds_in_a_repeat * (_FOR_A_FIT + size * min(setup.learner.seconds, _TO_FIT_AGAIN))
    return (
        float(size * _TO_MAKE_A_FEATURE + len(folds) * folds_in_a_repeat * fold + permutations * permutation) / workers
    )
