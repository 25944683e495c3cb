"""Networks and time series as images."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from fbnapp.arrays import Array, Network, Series
from fbnapp.reports.plots.style import axes_or_new, shortened

_LEVELS = 25  # few enough that the embedded images compress well
_MOST_NAMES = 25  # that fit along an axis


def plot_network(
    network: Network,
    ax: Axes | None = None,
    *,
    groups: Sequence[str] | None = None,
    limit: float | None = None,
    colorbar: bool = True,
    most_pixels: int = 400,
) -> Axes:
    """Show a matrix without its diagonal. With ``groups``, regions are sorted by their lobe or network.

    Parameters
    ----------
    network : (regions, regions)
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    groups : list of str, optional
        Each region's lobe or network.
    limit : float, optional
        The magnitude at which the colours end. By default, the 99.5th percentile.
    colorbar : bool
        Whether to draw the colour scale.
    most_pixels : int
        A matrix with more rows is averaged down to this many.

    Returns
    -------
    ax : matplotlib.axes.Axes
    """
    ax = axes_or_new(ax)
    count = len(network)
    values = np.where(np.eye(count, dtype=bool), np.nan, network)
    if groups:
        names, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        order = np.argsort(codes, kind="stable")
        values = values[np.ix_(order, order)]
        large = sizes > count / _MOST_NAMES
        middles = (np.cumsum(sizes) - sizes / 2 + 0.5)[large]
        labels = [shortened(name, 14) for name in names[large]]
        ax.set_xticks(middles, labels, rotation=90)
        ax.set_yticks(middles, labels)
    else:
        ax.set(xticks=[1, count], yticks=[1, count])
    known = values[~np.isnan(values)]
    limit = limit or colour_limit(known) or 1
    signed = bool((known < 0).any())
    image = ax.imshow(
        _reduced(values, most_pixels, most_pixels),
        _colormap("RdBu_r" if signed else "cividis"),
        vmin=-limit if signed else 0,
        vmax=limit,
        interpolation="none",
        extent=(0.5, count + 0.5, count + 0.5, 0.5),
    )
    if colorbar:
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), ticks=MaxNLocator(3, symmetric=signed))
        bar.ax.tick_params(labelsize=7, length=2, pad=1)
    return ax


def plot_carpet(series: Series, ax: Axes | None = None) -> Axes:
    """Show each region's z-scored signal as a row. Censored frames and missing regions are coloured.

    Parameters
    ----------
    series : (frames, regions)
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
    """
    ax = axes_or_new(ax, (8, 3))
    signals = np.ma.masked_invalid(series)
    standard = ((signals - signals.mean(axis=0)) / signals.std(axis=0)).filled(np.nan)
    extent = (0.5, len(series) + 0.5, series.shape[1] + 0.5, 0.5)
    grey = _colormap("gray", missing="#F0B27A")
    ax.imshow(
        _reduced(standard.T, 120, 400), grey, vmin=-2.5, vmax=2.5, aspect="auto", interpolation="none", extent=extent
    )
    ax.set(xlabel="Frame", ylabel="Region", yticks=[1, series.shape[1]])
    return ax


def colour_limit(values: ArrayLike) -> float:
    """Return the magnitude at which the colours end, so that a few extreme values do not wash out the rest."""
    sizes = np.abs(values)
    return float(np.percentile(sizes, 99.5)) if sizes.size else 0.0


def _colormap(name: str, missing: str = "#BBBBBB") -> Colormap:
    return colormaps[name].resampled(_LEVELS).with_extremes(bad=missing)


def _reduced(values: Array, rows: int, columns: int) -> Array:
    """Average neighbours until the image fits, so that a report's size does not grow with the atlas or the run."""
    sums, counts = np.nan_to_num(values), (~np.isnan(values)).astype(float)
    for axis, most in enumerate((rows, columns)):
        starts = np.unique(np.linspace(0, values.shape[axis], most, endpoint=False).astype(int))
        sums, counts = np.add.reduceat(sums, starts, axis), np.add.reduceat(counts, starts, axis)
    return sums / np.where(counts > 0, counts, np.nan)
