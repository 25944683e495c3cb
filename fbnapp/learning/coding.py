"""From class labels to the columns that models are fitted to, and from scores back to labels."""

import numpy as np

from fbnapp.arrays import Array, Indices


def indicators(labels: Indices, classes: int) -> Array:
    """Return one column for each score that a model gives: the positive class of two, or every class of more."""
    return (labels[:, None] == (np.arange(classes) if classes > 2 else 1)).astype(float)


def predicted_labels(scores: Array) -> Indices:
    """Turn scores, with the columns of :func:`indicators` last, into labels."""
    return scores.argmax(axis=-1) if scores.shape[-1] > 1 else (scores[..., 0] > 0).astype(np.intp)


def score_columns(by_class: Array) -> Array:
    """Keep, of a column for each class, those that :func:`indicators` has."""
    return by_class[:, 1:] if by_class.shape[1] == 2 else by_class
