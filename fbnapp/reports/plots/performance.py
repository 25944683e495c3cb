"""How well models classify."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from fbnapp.reports.plots.style import BLUE, GREY, INK, axes_or_new, shortened


def plot_intervals(
    names: Sequence[str],
    values: ArrayLike,
    lows: ArrayLike,
    highs: ArrayLike,
    ax: Axes | None = None,
    *,
    chance: float = 0.5,
    label: str = "AUC",
) -> Axes:
    """Show each estimate as a dot on its interval, beside the chance level.

    Parameters
    ----------
    names : list of str
    values, lows, highs : (names,)
        The estimates and the ends of their intervals, up to 1.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    chance : float
        Where to draw the dotted line.
    label : str
        The name of the statistic.

    Returns
    -------
    ax : matplotlib.axes.Axes
    """
    ax = axes_or_new(ax)
    places = np.arange(len(names))
    ax.axvline(chance, color=GREY, linestyle=":")
    ax.hlines(places, lows, highs, color=INK)
    ax.plot(values, places, "o", color=INK, clip_on=False)
    ax.set_yticks(places, [shortened(name, 44) for name in names])
    left = np.nanmin([chance - 0.1, *np.asarray(lows, float)]) - 0.03
    ax.set(xlabel=label, xlim=(max(left, 0 if chance > 0 else -1), 1), ylim=(len(names) - 0.5, -0.5))
    return ax


def plot_roc(
    positive: ArrayLike, scores: ArrayLike, ax: Axes | None = None, *, label: str | None = None, color: str = BLUE
) -> Axes:
    """Draw the ROC curve. Arrays of (repeats, people) give the mean curve over the repeats.

    Parameters
    ----------
    positive : (people,) or (repeats, people)
        True or 1 for the positive class.
    scores : (people,) or (repeats, people)
        Higher for the positive class.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    label : str, optional
        The curve's name in a legend.
    color : str
        The curve's colour.

    Returns
    -------
    ax : matplotlib.axes.Axes
    """
    from sklearn.metrics import roc_curve  # slow to import, and participants' reports do not need it

    ax = axes_or_new(ax, (4, 4))
    grid = np.linspace(0, 1, 201)
    repeats = zip(*np.broadcast_arrays(np.atleast_2d(positive), np.atleast_2d(scores)), strict=True)
    curve = np.mean([np.interp(grid, *roc_curve(*repeat)[:2]) for repeat in repeats], axis=0)
    if not ax.lines:
        ax.plot([0, 1], [0, 1], ":", color=GREY)
    ax.plot(np.r_[0, grid], np.r_[0, curve], color=color, label=label, clip_on=False)
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=(0, 1), ylim=(0, 1), aspect="equal")
    return ax


def plot_confusion(labels: ArrayLike, predicted: ArrayLike, classes: Sequence[str], ax: Axes | None = None) -> Axes:
    """Show what share of each true class went to each predicted one.

    Parameters
    ----------
    labels, predicted : (people,)
        Each person's true and predicted class, as named in ``classes``.
    classes : list of str
        The order of the rows and columns.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
    """
    ax = axes_or_new(ax, (4, 4))
    labels, predicted = np.asarray(labels), np.asarray(predicted)
    counts = np.array([[np.sum((labels == true) & (predicted == called)) for called in classes] for true in classes])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, "Greys", vmin=0, vmax=1, interpolation="none")
    for (row, column), share in np.ndenumerate(shares):
        ax.text(column, row, f"{share:.0%}", ha="center", va="center", color="white" if share > 0.6 else "black")
    names = [shortened(name, 14) for name in classes]
    crowded = sum(map(len, names)) > 18
    ax.set_xticks(range(len(names)), names, rotation=30 if crowded else 0, ha="right" if crowded else "center")
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="Predicted", ylabel="True")
    return ax


def plot_null(null: ArrayLike, observed: float, ax: Axes | None = None, *, label: str = "AUC") -> Axes:
    """Show the statistic under shuffled labels, and the observed one.

    Parameters
    ----------
    null : (permutations,)
        The statistic under each shuffle.
    observed : float
        The statistic under the true labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    label : str
        The name of the statistic.

    Returns
    -------
    ax : matplotlib.axes.Axes
    """
    ax = axes_or_new(ax)
    ax.hist(np.asarray(null, float).round(6), 30, color="#BBBBBB", label="Shuffled labels")
    ax.axvline(observed, color="black", linewidth=2, label="True labels")
    ax.set(xlabel=label, ylabel="Permutations", ylim=(0, ax.get_ylim()[1] * 1.05))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax
