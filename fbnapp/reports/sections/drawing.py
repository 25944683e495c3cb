"""Draw a list of connections, as a ring and in a glass brain. Each is (region, region, strength, kind)."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from fbnapp.regions import Region
from fbnapp.reports.page import WIDTH, Picture
from fbnapp.reports.plots import plot_connectogram
from fbnapp.reports.plots.style import INK

Lines: TypeAlias = Sequence[tuple[str, str, float, str]]


def groups_of(regions: Sequence[Region]) -> list[str] | None:
    """Return each region's lobe or network, if any has one."""
    groups = [region.network for region in regions]
    return [group or "Other" for group in groups] if any(groups) else None


def ring(lines: Lines, regions: Sequence[Region], colour_of: dict[str, str]) -> Figure:
    """Return the connectogram."""
    figure = Figure(figsize=(8.2, 8.8))
    ax = figure.add_axes((0, 0.11, 1, 0.83))  # room for the legends, which automatic layout can clip
    plot_connectogram(lines, [region.name for region in regions], groups_of(regions), ax, edge_colours=colour_of)
    return figure


def glass_brain(name: str, lines: Lines, regions: Sequence[Region], colour_of: dict[str, str]) -> Iterator[Picture]:
    """Yield the picture, if the regions' centres are known."""
    centres = {region.name: (region.x, region.y, region.z) for region in regions if region.x is not None}
    names = sorted({end for line in lines for end in line[:2]})
    if not centres.keys() >= set(names):
        return
    from nilearn.plotting import plot_connectome  # slow to import

    kinds = np.zeros((len(names), len(names)))
    for first, second, _, kind in lines:
        a, b = names.index(first), names.index(second)
        kinds[a, b] = kinds[b, a] = 1 + list(colour_of).index(kind)
    figure = Figure(figsize=(WIDTH, 3.1))
    plot_connectome(
        kinds,
        np.array([centres[end] for end in names]),
        node_color=INK,
        node_size=10,
        edge_cmap=ListedColormap(list(colour_of.values())),
        edge_vmin=0.5,
        edge_vmax=len(colour_of) + 0.5,
        edge_kwargs={"linewidth": 1, "alpha": 0.7},
        colorbar=False,
        figure=figure,
        axes=figure.add_axes((0, 0, 1, 1)),
    )
    caption = (
        "The same connections, in the same colours, between the regions' centres: from the side, behind and above."
    )
    yield Picture(name, figure, caption)
