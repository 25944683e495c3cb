"""How well denoising worked: what is left of head motion in the connections (Ciric et al. 2017)."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import norm, spearmanr

from fbnapp.analysis.outcome import Analysis
from fbnapp.arrays import Array
from fbnapp.networks.matrices import edge_indices
from fbnapp.reports.page import Part, Picture, Text, panels
from fbnapp.reports.plots.style import GREY, INK

_BANDS_OF_DISTANCE = 10


def denoising(analysis: Analysis) -> Iterator[Part]:
    """Show each connection's correlation with mean FD across people, and how it depends on the connection's length."""
    with_motion, lengths = analysis.networks["motion"], _lengths(analysis)
    known = with_motion[np.isfinite(with_motion)]
    if not known.size:
        yield Text(["Head motion is unknown or does not vary, so its trace in the connections cannot be measured."])
        return
    # Half of all chance correlations lie within this distance of 0.
    noise = norm.ppf(0.75) / np.sqrt(analysis.included["mean_fd"].count() - 1)
    sentences = [
        "Across people, the median size of a connection's correlation with head motion is "
        f"{np.median(np.abs(known)):.2f}; chance alone would give {noise:.2f}."
    ]
    placed = np.isfinite(lengths * with_motion) if len(lengths) == len(with_motion) else np.zeros(0, bool)
    has_lengths = placed.sum() >= _BANDS_OF_DISTANCE and np.ptp(lengths[placed]) > 0
    figure, axes = panels(2, 3.2) if has_lengths else panels(1, 3.2, width=5.5)
    axes[0].hist(known, 50, color=GREY)
    axes[0].axvline(0, color="black", linestyle=":")
    axes[0].set(xlabel="Correlation with mean FD", ylabel="Connections")
    caption = "After good denoising, the correlations lie close around 0."
    if has_lengths:
        _plot_against_length(lengths[placed], with_motion[placed], axes[1])
        caption += " The line joins their medians in tenths by length, and should be flat."
        sentences.append(
            "Across connections, the Spearman correlation between those values and length is "
            f"{spearmanr(lengths[placed], with_motion[placed]).statistic:.2f}. Motion that is left tends to strengthen "
            "short connections more than long ones, which makes that negative."
        )
    else:
        sentences.append("To see how that depends on distance, give the participant level the atlas's image.")
    sentences.append("A score sums many connections, and can follow motion though each hardly does.")
    yield Text([" ".join(sentences)])
    yield Picture("denoising", figure, caption)


def _lengths(analysis: Analysis) -> Array:
    """Return the distance in mm between each edge's centres. It is NaN where one is unknown."""
    centres = np.array([(region.x, region.y, region.z) for region in analysis.regions], float)
    first, second = edge_indices(len(centres))
    return np.linalg.norm(centres[first] - centres[second], axis=1)


def _plot_against_length(lengths: Array, with_motion: Array, ax: Axes) -> None:
    counts, across, up = np.histogram2d(lengths, with_motion, 50)
    extent = across[0], across[-1], up[0], up[-1]
    ax.imshow(counts.T, "Greys", origin="lower", aspect="auto", extent=extent, alpha=0.7)
    bands = np.array_split(np.argsort(lengths), _BANDS_OF_DISTANCE)
    medians = [(np.median(lengths[band]), np.median(with_motion[band])) for band in bands]
    ax.plot(*np.transpose(medians), "o-", color=INK, markerfacecolor="white", markersize=4)
    ax.axhline(0, color="black", linestyle=":")
    ax.set(xlabel="Distance between the regions (mm)", ylabel="Correlation with mean FD")
