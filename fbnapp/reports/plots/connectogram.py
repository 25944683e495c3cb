"""Connections as arcs across a ring of regions."""

import re
from collections.abc import Mapping, Sequence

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
    ax = axes_or_new(ax, (8, 8))
    groups = groups or ["Regions"] * len(regions)
    connected = {name for edge in edges for name in edge[:2]}
    angles, spans = _ring(regions, groups, connected)
    group_colours = colours(spans, SECOND_PALETTE)
    kinds = edge_colours or colours(edge[3] for edge in edges)
    for group, (start, end) in spans.items():
        ax.add_patch(Wedge((0, 0), 1.05, np.degrees(start), np.degrees(end), width=0.04, color=group_colours[group]))

    strongest = max((abs(edge[2]) for edge in edges), default=1) or 1
    for first, second, strength, kind in sorted(edges, key=lambda edge: abs(edge[2])):
        _draw_arc(ax, angles[first], angles[second], abs(strength) / strongest, kinds[kind])
    for name in sorted(connected):
        _write_name(ax, name, angles[name])

    used = [kind for kind in kinds if any(edge[3] == kind for edge in edges)]
    handles = [Line2D([], [], color=kinds[kind], linewidth=2.5) for kind in used]
    if len(spans) > 1:
        patches = [Patch(color=colour) for colour in group_colours.values()]
        names = [shortened(name, 18) for name in spans]
        legend = Legend(ax, patches, names, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5)
        ax.add_artist(legend).set_clip_on(False)
    ax.legend(handles, [shortened(kind, 50) for kind in used], loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    ax.set(xlim=(-1.65, 1.65), ylim=(-1.65, 1.65), aspect="equal")
    ax.set_axis_off()
    return ax


def _draw_arc(ax: Axes, first: float, second: float, share: float, colour: str) -> None:
    """Join two angles with a curve that bends towards the centre. ``share`` is its strength, from 0 to 1."""
    start, end = _point(first), _point(second)
    curve = Path([start, 0.25 * (start + end), end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
    ax.add_patch(PathPatch(curve, fill=False, color=colour, linewidth=0.3 + 2.7 * share**2, alpha=0.3 + 0.6 * share))


def _write_name(ax: Axes, name: str, angle: float) -> None:
    """Write it outwards from the ring. On the left it is turned round, so that it is not upside down."""
    turn, side = np.degrees(angle), "left"
    if np.cos(angle) < 0:
        turn, side = turn + 180, "right"
    x, y = 1.07 * _point(angle)
    text = shortened(re.sub(r"^\d+Networks_", "", name), 24)
    ax.text(x, y, text, size=7, rotation=turn, rotation_mode="anchor", ha=side, va="center", parse_math=False)


def _ring(
    regions: Sequence[str], groups: Sequence[str], connected: set[str]
) -> tuple[dict[str, float], dict[str, tuple[float, float]]]:
    """Place the regions and their groups. Unnamed regions are squeezed, so that names fit in any atlas."""
    narrow = min(1, 0.15 * max(len(connected), 1) / max(len(regions) - len(connected), 1))
    places, spans = {}, {}
    position = 0.0
    for group in sorted(set(groups)):
        start = position
        for name in (name for name, own in zip(regions, groups, strict=True) if own == group):
            width = 1 if name in connected else narrow
            places[name] = position + width / 2
            position += width
        spans[group] = start, position
        position += 0.5  # a gap between the groups
    scale, top = 2 * np.pi / position, np.pi / 2
    angles = {name: top + scale * place for name, place in places.items()}
    return angles, {group: (top + scale * start, top + scale * end) for group, (start, end) in spans.items()}


def _point(angle: float) -> Array:
    return np.array([np.cos(angle), np.sin(angle)])
