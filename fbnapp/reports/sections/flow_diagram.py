"""Draw the way from everyone in the study to those who were analysed.

Heights are in lines of text, counted from the top, and widths in shares of the figure.
"""

from textwrap import wrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fbnapp.analysis.outcome import Analysis
from fbnapp.reports.flow import Flow, class_counts
from fbnapp.reports.page import Picture
from fbnapp.reports.plots.style import GREY, INK

_LINE_INCHES = 0.19
_FLOW_INCHES = 5.4
_LETTERS_ACROSS = 74
_SPINE = 0.1  # where the arrows run down
_INDENT = 0.2  # of the boxes of reasons
_GAP = 0.6  # above and below those


def flow_diagram(analysis: Analysis) -> Picture:
    """Return a box for each stage, with the reasons for leaving people out between them."""
    flow, people, facts = Flow.of(analysis), analysis.included, analysis.facts
    stages = [(f"{flow.everyone} people in the table or the data", flow.without_data)] if flow.without_data else []
    has_data = "in the table or the data" if analysis.facts.steps is None else "with a usable scan"
    stages += [(f"{flow.having_data} people {has_data}", flow.with_data)]

    figure = Figure()
    ax = figure.add_axes((0.01, 0.01, 0.98, 0.98))
    line = 0.0
    for title, reasons in stages:
        line = _stage(ax, title, reasons, line)
    line = _box(ax, [f"{len(people)} analysed: {class_counts(people, facts)}"], 0, 1, line)
    if analysis.evaluation.test_on:
        ends = []
        for left, name in ((0, "training"), (0.52, "test")):
            own = people[people["split"] == name]
            ends.append(_box(ax, [f"{len(own)} for {name}", class_counts(own, facts)], left, left + 0.48, line + 1.2))
            _arrow(ax, (left + _SPINE, line), (left + _SPINE, line + 1.2))
        line = max(ends)
    ax.set(xlim=(0, 1), ylim=(line, 0))
    ax.set_axis_off()
    figure.set_size_inches(_FLOW_INCHES, line * _LINE_INCHES)
    caption = "Who was analysed. Anyone who was left out counts under the first reason that holds."
    return Picture("flow", figure, " ".join([caption, *analysis.facts.undecided]))


def _stage(ax: Axes, title: str, reasons: dict[str, int], top: float) -> float:
    """Draw a stage and the arrow down from it, and return where the next one starts."""
    bottom = _box(ax, [title], 0, 1, top)
    start = end = bottom + _GAP
    if reasons:
        end = _box(ax, [f"{count}: {reason}" for reason, count in reasons.items()], _INDENT, 1, start, shaded=False)
        middle = (start + end) / 2
        _arrow(ax, (_SPINE, middle), (_INDENT, middle))
    _arrow(ax, (_SPINE, bottom), (_SPINE, end + _GAP))
    return end + _GAP


def _box(ax: Axes, texts: list[str], left: float, right: float, top: float, shaded: bool = True) -> float:
    """Draw the texts in a box, and return where it ends."""
    lines = [line for text in texts for line in wrap(text, int(_LETTERS_ACROSS * (right - left)) - 2)]
    height = len(lines) + 0.7
    fill = "#F0F0F0" if shaded else "white"
    ax.add_patch(Rectangle((left, top), right - left, height, facecolor=fill, edgecolor=GREY, clip_on=False))
    for number, line in enumerate(lines):
        ax.text(left + 0.02, top + 0.9 + number, line, va="center")
    return top + height


def _arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": INK, "shrinkA": 0, "shrinkB": 0})
