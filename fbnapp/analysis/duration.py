"""A rough guess at how long a model will take, so that a long analysis can say so at its start."""

from fbnapp.analysis.setups import Setup
from fbnapp.analysis.trials import Trial

# Seconds on one core of a recent server. Those that begin with TO are for each feature of each person.
_TO_MAKE_A_FEATURE, _TO_FIT_AGAIN = 1e-7, 3e-10
_FITS_IN_TUNING = 100
_SLOWER_WITHOUT_DRAFTS = 7
_ABLATIONS, _TO_MAKE_AN_ABLATION = 70, 1.5e-6


def rough_seconds(setup: Setup, trial: Trial, permutations: int, workers: int) -> float:
    """Add up the features, the folds with their tuning, and the permutations."""
    size, learner, folds_in_a_repeat = _size(setup), setup.learner, trial.fold_count / len(trial.folds)
    fold = _one_fold(setup)
    if setup.is_tuned:
        to_tune = sum(kind.seconds_to_tune for kind in setup.model.kinds)
        to_tune *= _SLOWER_WITHOUT_DRAFTS if setup.options.evaluation.no_drafts else 1
        fold = _FITS_IN_TUNING * fold + size * to_tune
    fits = trial.fold_count + 1  # the last is on everyone
    to_fit_again = min(_to_fit_a_feature(setup), _TO_FIT_AGAIN)
    permutation = folds_in_a_repeat * (learner.seconds_at_least + size * to_fit_again)
    return float(size * _TO_MAKE_A_FEATURE + fits * fold + permutations * permutation) / workers


def rough_seconds_of_ablations(fusion: Setup, trial: Trial, workers: int) -> float:
    """Add up the features and the folds of all the fusion's variants."""
    return _ABLATIONS * (_size(fusion) * _TO_MAKE_AN_ABLATION + trial.fold_count * _one_fold(fusion)) / workers


def _size(setup: Setup) -> int:
    return len(setup.cohort.subjects) * setup.columns


def _one_fold(setup: Setup) -> float:
    return setup.learner.seconds_at_least + _size(setup) * _to_fit_a_feature(setup)


def _to_fit_a_feature(setup: Setup) -> float:
    return setup.learner.seconds(len(setup.cohort.subjects), len(setup.cohort.regions))
