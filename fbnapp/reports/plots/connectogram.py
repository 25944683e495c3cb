"""Connections as arcs across a ring of regions."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch, Wedge
from matplotlib.path import Path

from fbnapp.arrays import Array
from fbnapp.reports.plots.style import SECOND_PALETTE, axes_or_new, colours, shortened


def plot_connectogram(
    edges: Sequence[tuple[str, str, float, str]],
    regions: Sequence[str],
    groups: Sequence[str] | None = None,
    ax: Axes | None = None,
    *,
    edge_colours: Mapping[str, str] | None = None,
) -> Axes:
    """Draw each ``(region, region, strength, kind)``, with the regions sorted by group.

    A line's width shows its strength, and its colour its kind. Only the connected regions are named.

    Parameters
    ----------
    edges : list of (str, str, float, str)
    regions : list of str
        The names of all regions, connected or not.
    groups : list of str, optional
        Each region's lobe or network.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    edge_colours : dict, optional
        A colour for each kind.

    Returns
    -------
    ax : matplotlib.axes.Axes
    """
    ax, groups = axes_or_new(ax, (8, 8)), groups or ["Regions"] * len(regions)
    connected = {name for edge in edges for name in edge[:2]}
    angles, spans = _ring(regions, groups, connected)
    group_colours, kinds = colours(spans, SECOND_PALETTE), edge_colours or colours(edge[3] for edge in edges)
    for group, (start, end) in spans.items():
        ax.add_patch(Wedge((0, 0), 1.05, np.degrees(start), np.degrees(end), width=0.04, color=group_colours[group]))

    strongest = max((abs(edge[2]) for edge in edges), default=1) or 1
    for first, second, strength, kind in sorted(edges, key=lambda edge: abs(edge[2])):
        ends, share = [_point(angles[first]), _point(angles[second])], abs(strength) / strongest
        curve = Path([ends[0], 0.25 * (ends[0] + ends[1]), ends[1]], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        ax.add_patch(
            PathPatch(curve, fill=False, color=kinds[kind], linewidth=0.3 + 2.7 * share**2, alpha=0.3 + 0.6 * share)
        )
    for name in sorted(connected):
        left = np.cos(angles[name]) < 0
        turn, side = np.degrees(angles[name]) + 180 * left, "right" if left else "left"
        x, y = 1.07 * _point(angles[name])
        ax.text(
            x,
            y,
            shortened(re.sub(r"^\d+Networks_", "", name), 24),
            size=7,
            rotation=turn,
            rotation_mode="anchor",
            ha=side,
            va="center",
            parse_math=False,
        )

    used = [kind for kind in kinds if any(edge[3] == kind for edge in edges)]
    handles = [Line2D([], [], color=kinds[kind], linewidth=2.5) for kind in used]
    rings = [Patch(color=colour) for colour in group_colours.values()] if len(spans) > 1 else []
    if rings:
        place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 5}
        ax.add_artist(Legend(ax, rings, [shortened(name, 18) for name in spans], fontsize=8, **place)).set_clip_on(
            False
        )
    ax.legend(handles, [shortened(kind, 50) for kind in used], loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    ax.set(xlim=(-1.65, 1.65), ylim=(-1.65, 1.65), aspect="equal")
    ax.set_axis_off()
    return ax


def _ring(
    regions: Sequence[str], groups: Sequence[str], connected: set[str]
) -> tuple[dict[str, float], dict[str, tuple[float, float]]]:
    """Place the regions and their groups. Unnamed regions are squeezed, so that names fit in any atlas."""
    narrow = min(1, 0.15 * max(len(connected), 1) / max(len(regions) - len(connected), 1))
    places, spans, position = {}, {}, 0.0
    for group in sorted(set(groups)):
        start = position
        for name in (name for name, own in zip(regions, groups, strict=True) if own == group):
            width = 1 if name in connected else narrow
            places[name], position = position + width / 2, position + width
        spans[group], position = (start, position), position + 0.5
    scale, top = 2 * np.pi / position, np.pi / 2
    angles = {name: top + scale * place for name, place in places.items()}
    return angles, {group: (top + scale * start, top + scale * end) for group, (start, end) in spans.items()}


def _point(angle: float) -> Array:
    return np.array([np.cos(angle), np.sin(angle)])
