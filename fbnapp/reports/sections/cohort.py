"""Who was analysed."""

from collections.abc import Iterator
from textwrap import wrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fbnapp.analysis.outcome import Analysis
from fbnapp.reports.characteristics import MEASURES, characteristics
from fbnapp.reports.flow import Flow, class_counts
from fbnapp.reports.page import Fold, Part, Picture, Table, panels
from fbnapp.reports.plots.style import GREY, INK, UNLABELLED, class_colours, shortened

_LINE_INCHES, _FLOW_INCHES, _LETTERS_ACROSS = 0.19, 5.4, 74
"""The flow diagram is laid out in lines of text, and in shares of its width."""
_SPINE = 0.1


def participants(analysis: Analysis) -> Iterator[Part]:
    """Show the way to those who were analysed, and describe their classes."""
    everyone, people = analysis.table("participants"), analysis.included
    groups = analysis.groups | {UNLABELLED: people[people["label"].isna()]}
    classes = {name: own for name, own in groups.items() if len(own)}
    yield _flow(analysis)
    tables: list[Part] = [characteristics(analysis, classes, "Table 1: the people who were analysed.")]
    if analysis.evaluation.test_on:
        sets = {name: people[people["split"] == name] for name in ("training", "test")}
        tables.append(characteristics(analysis, sets, "The training and the test set.", with_class=True))
    yield Fold(
        "Table 1: the groups, with standardised differences", [*tables, *_distributions(people, classes, analysis)]
    )
    if not everyone["included"].all():
        named = (
            everyone[~everyone["included"]][["participant_id", "label", "reason"]]
            .astype(object)
            .fillna("n/a")
            .to_numpy()
            .tolist()
        )
        yield Table("Everyone who was left out", ["Participant", "Label", "Reason"], named, folded=True)


def _flow(analysis: Analysis) -> Picture:
    flow, people, facts = Flow.of(analysis), analysis.included, analysis.facts
    stages = [(f"{flow.everyone} people in the table or the data", flow.without_data)] if flow.without_data else []
    has_data = "in the table or the data" if analysis.facts.steps is None else "with a usable scan"
    stages += [(f"{flow.having_data} people {has_data}", flow.with_data)]
    stages += [(f"{len(people)} analysed: {class_counts(people, facts)}", {})]

    figure = Figure()
    ax, line = figure.add_axes((0.01, 0.01, 0.98, 0.98)), 0.0
    for title, reasons in stages:
        line = _box(ax, [title], 0, 1, line)
        if title != stages[-1][0]:
            end = line + 0.6
            if reasons:
                end = _box(ax, [f"{count}: {reason}" for reason, count in reasons.items()], 0.2, 1, end, shaded=False)
                _arrow(ax, (_SPINE, (line + 0.6 + end) / 2), (0.2, (line + 0.6 + end) / 2))
            _arrow(ax, (_SPINE, line), (_SPINE, line := end + 0.6))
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


def _box(ax: Axes, texts: list[str], left: float, right: float, top: float, shaded: bool = True) -> float:
    """Draw the texts in a box, and return where it ends."""
    lines = [line for text in texts for line in wrap(text, int(_LETTERS_ACROSS * (right - left)) - 2)]
    height, fill = len(lines) + 0.7, "#F0F0F0" if shaded else "white"
    ax.add_patch(Rectangle((left, top), right - left, height, facecolor=fill, edgecolor=GREY, clip_on=False))
    for number, line in enumerate(lines):
        ax.text(left + 0.02, top + 0.9 + number, line, va="center")
    return top + height


def _arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": INK, "shrinkA": 0, "shrinkB": 0})


def _distributions(people: pd.DataFrame, classes: dict[str, pd.DataFrame], analysis: Analysis) -> Iterator[Part]:
    measures = {column: title for column, title in MEASURES.items() if people[column].nunique() > 1}
    if not measures:
        return
    figure, axes = panels(len(measures), 2.6, width=min(9, 3.4 * len(measures)))
    colour_of = class_colours(analysis.groups)
    for ax, (column, title) in zip(axes, measures.items(), strict=True):
        for place, (name, own) in enumerate(classes.items()):
            across = place + np.random.default_rng(0).uniform(-0.25, 0.25, len(own))
            ax.plot(across, own[column], ".", color=colour_of[name], alpha=0.5, ms=4, rasterized=len(people) > 1000)
            if own[column].count():
                ax.hlines(own[column].median(), place - 0.35, place + 0.35, "black", zorder=3)
        ax.set_xticks(range(len(classes)), [shortened(name, 12) for name in classes], rotation=30 * (len(classes) > 2))
        ax.set(ylabel=title, xlabel="Group")
    caption = (
        "Each dot is a person, and each bar a median. Groups that differ here can be told apart without the brain."
    )
    yield Picture("participants", figure, caption)
