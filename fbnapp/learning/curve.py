"""The learning curve: how well a model does when it is trained on a part of each training fold."""

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Fitter, Split, in_threads, splits_of

_EIGHTHS = (1, 2, 4)
_DEALING = Scheme("kfold", folds=8, repeats=1)
_FEWEST_IN_A_CLASS = 4


def scores_by_training_size(
    fitter: Fitter, design: Design, folds: Indices, seed: int, workers: int = 1
) -> dict[int, Array]:
    """Return out-of-fold (repeats, people, scores) from an eighth, a quarter and a half, by their mean size.

    A part has whole families, and the fold's mix of classes and strata. One that is too small to train on is skipped.
    """
    splits, rng = splits_of(folds), np.random.default_rng([seed, 3])
    eighths = [_DEALING.draw(design.subset(split.train), rng)[0] for split in splits]

    def score(part: Split) -> Array:
        return fitter.scores_after(design, part.train, part.test)

    curve = {}
    for count in _EIGHTHS:
        parts = [split._replace(train=split.train[own < count]) for split, own in zip(splits, eighths, strict=True)]
        if all(_is_enough(design, part.train) for part in parts) and min(map(max, eighths)) == _DEALING.folds - 1:
            scores = np.zeros((*folds.shape, design.responses.shape[1]))
            for part, own in zip(parts, in_threads(score, parts, workers), strict=True):
                scores[part.repeat, part.test] = own
            curve[mean_training_size(parts)] = scores
    return curve


def mean_training_size(splits: list[Split]) -> int:
    """Return how many people a model is trained on, on average."""
    return round(np.mean([len(split.train) for split in splits]))


def _is_enough(design: Design, train: Indices) -> bool:
    if not design.target.has_classes:
        return len(train) >= 2 * _FEWEST_IN_A_CLASS
    return bool(np.bincount(design.labels[train], minlength=design.labels.max() + 1).min() >= _FEWEST_IN_A_CLASS)
