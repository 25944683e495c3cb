"""Who was analysed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fbnapp.analysis.outcome import Analysis
from fbnapp.reports.characteristics import MEASURES, characteristics
from fbnapp.reports.page import Fold, Part, Picture, Table, frame_rows, panels
from fbnapp.reports.plots.style import MOST_VECTOR_DOTS, UNLABELLED, class_colours, shortened
from fbnapp.reports.sections.flow_diagram import flow_diagram


def participants(analysis: Analysis) -> Iterator[Part]:
    """Show the way to those who were analysed, and describe their classes."""
    everyone, people = analysis.table("participants"), analysis.included
    groups = analysis.groups | {UNLABELLED: people[people["label"].isna()]}
    classes = {name: own for name, own in groups.items() if len(own)}
    yield flow_diagram(analysis)
    tables: list[Part] = [characteristics(analysis, classes, "Table 1: the people who were analysed.")]
    if analysis.evaluation.test_on:
        sets = {name: people[people["split"] == name] for name in ("training", "test")}
        tables.append(characteristics(analysis, sets, "The training and the test set.", with_class=True))
    yield Fold(
        "Table 1: the groups, with standardised differences", [*tables, *_distributions(people, classes, analysis)]
    )
    if not everyone["included"].all():
        named = frame_rows(everyone[~everyone["included"]][["participant_id", "label", "reason"]])
        yield Table("Everyone who was left out", ["Participant", "Label", "Reason"], named, folded=True)


def _distributions(people: pd.DataFrame, classes: dict[str, pd.DataFrame], analysis: Analysis) -> Iterator[Part]:
    measures = {column: title for column, title in MEASURES.items() if people[column].nunique() > 1}
    if not measures:
        return
    figure, axes = panels(len(measures), 2.6, width=min(9, 3.4 * len(measures)))
    colour_of = class_colours(analysis.groups)
    many = len(people) > MOST_VECTOR_DOTS
    turn = 30 if len(classes) > 2 else 0
    for ax, (column, title) in zip(axes, measures.items(), strict=True):
        for place, (name, own) in enumerate(classes.items()):
            across = place + np.random.default_rng(0).uniform(-0.25, 0.25, len(own))
            ax.plot(across, own[column], ".", color=colour_of[name], alpha=0.5, ms=4, rasterized=many)
            if own[column].count():
                ax.hlines(own[column].median(), place - 0.35, place + 0.35, "black", zorder=3)
        ax.set_xticks(range(len(classes)), [shortened(name, 12) for name in classes], rotation=turn)
        ax.set(ylabel=title, xlabel="Group")
    caption = (
        "Each dot is a person, and each bar a median. Groups that differ here can be told apart without the brain."
    )
    yield Picture("participants", figure, caption)
