"""What the primary model says of each person: probabilities, and how its score follows other measures."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fbnapp.analysis.outcome import Analysis
from fbnapp.arrays import Array
from fbnapp.errors import listing
from fbnapp.learning.calibration import BRIER, SENSITIVITY_AT_90, SPECIFICITY_REACHED, by_fifths
from fbnapp.reports.findings import Findings, with_interval
from fbnapp.reports.page import Part, Picture, Table, Text, frame_rows, panels
from fbnapp.reports.plots.style import GREY, INK, UNLABELLED, class_colours, shortened

_MOST_SCATTER_PLOTS = 9
_EVERYONE = "everyone"


def probabilities(findings: Findings) -> Iterator[Part]:
    """Show whether the probabilities come true, and how sure they are."""
    analysis, classes = findings.analysis, findings.analysis.facts.classes
    rows = _of_the_primary_model(analysis).dropna(subset="label")
    if not findings.has_probabilities or rows["label"].nunique() < 2:
        return
    # Of two classes, only the last has a column.
    column_of = dict(zip(classes[::-1], analysis.target.probability_names[::-1], strict=False))
    figure, (left, right) = panels(2, 3.1, width=7.6)
    left.plot([0, 1], [0, 1], ":", color=GREY)
    for name, column in column_of.items():
        said, observed = by_fifths(rows[column].to_numpy(), (rows["label"] == name).to_numpy())
        left.plot(said, observed, "o-", color=class_colours(classes)[name], clip_on=False)
    whose = shortened(classes[1], 20) if len(classes) == 2 else "the class"
    left.set(xlabel=f"Probability of {whose}", ylabel="Share who are", xlim=(0, 1), ylim=(0, 1), aspect="equal")
    for name in classes:
        own = rows[rows["label"] == name][column_of.get(name, "probability")]
        share: Array = np.histogram(own, 10, (0, 1))[0] / max(len(own), 1)
        right.stairs(share, np.linspace(0, 1, 11), color=class_colours(classes)[name], label=f" {shortened(name, 20)}")
    right.set(xlabel=f"Probability of {whose if len(classes) == 2 else 'their own class'}", ylabel="Share of the class")
    right.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    caption = (
        f"The probabilities of {findings.primary}. On the left, people in fifths by their probability: on the diagonal "
        "it comes true. They hold at the ratio of classes in training. Where a class is rarer, as in a clinic or the "
        "population, its real probability is lower."
    )
    yield Picture("calibration", figure, caption)
    if len(classes) == 2:
        share_positive = (rows["label"] == classes[1]).mean()
        brier, found, spared = (
            with_interval(findings.row(metric)) for metric in (BRIER, SENSITIVITY_AT_90, SPECIFICITY_REACHED)
        )
        yield Text(
            [
                f"The Brier score, their mean squared error, is {brier}; giving everyone the base rate would score "
                f"{share_positive * (1 - share_positive):.2f}. At the threshold that training set for 90% specificity, "
                f"the sensitivity is {found} and the specificity really reached is {spared}."
            ]
        )


def correlates(findings: Findings) -> Iterator[Part]:
    """Show the score against each of ``--correlates``."""
    analysis, table = findings.analysis, findings.analysis.table("correlates")
    table = table[table["variable"].isin(analysis.facts.correlates)].rename(columns={"correlation": "value"})
    if table.empty:
        return
    classes, names = analysis.facts.classes or [_EVERYONE], analysis.target.score_names
    scores = _of_the_primary_model(analysis).groupby("participant_id")[names].mean()
    people = analysis.tested.dropna(subset="label").set_index("participant_id")
    if analysis.facts.number:
        people, table = people.assign(label=_EVERYONE), table.assign(**{"class": _EVERYONE})
    score_of = {name: names[min(code, len(names) - 1)] for code, name in enumerate(classes)}
    colour_of = class_colours(analysis.facts.classes) | {_EVERYONE: INK}
    heading_of = {name: f"{name} (table)" if f"{name} (table)" in people else name for name in table["variable"]}
    shown = [name for name, own in heading_of.items() if own in people and people[own].count()][:_MOST_SCATTER_PLOTS]

    rows = []
    for row in table.to_dict("records"):
        own = people[people["label"] == row["class"]]
        known = own[heading].count() if (heading := heading_of[row["variable"]]) in own else "n/a"
        rows.append([row["variable"], row["class"], known, with_interval(row)])
    if shown:
        across = min(len(shown), 3)
        figure, axes = panels(len(shown), 2.9, across, width=1.4 + 2.6 * across, sharey=True)
        for ax, variable in zip(axes, shown, strict=True):
            for name in classes:
                own = people[people["label"] == name].dropna(subset=heading_of[variable])
                points = own[heading_of[variable]], scores[score_of[name]][own.index]
                ax.plot(*points, ".", color=colour_of[name], alpha=0.7, label=f" {shortened(name, 20)}")
            ax.set(xlabel=shortened(variable), ylabel="Score" if len(names) == 1 else "Score for their own class")
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
        yield Picture(
            "correlates", figure, f"The score of {findings.primary} against {listing(shown)}, for each person."
        )
    caption = (
        "Spearman's correlation of the score with each variable, at the same label and within sites, with its 95% "
        "interval. It needs a handful of people with a value. The intervals are not corrected for their number."
    )
    yield Table(caption, ["Variable", "Class", "People with a value", "Correlation"], rows)


def predictions(findings: Findings) -> Iterator[Part]:
    """Show what a saved model says of each person."""
    analysis, classes = findings.analysis, findings.analysis.facts.classes
    if not analysis.facts.transfer:
        return
    table, scores = analysis.table("predictions"), analysis.target.score_names
    groups, of_each = analysis.target.shown_in_groups(list(table["label"]))
    figure, (ax,) = panels(1, 3.2, width=7)
    for label, own in table.groupby(np.array([name or UNLABELLED for name in of_each])):
        colour, name = class_colours(groups)[str(label)], f" {shortened(str(label))}"
        ax.plot(own[scores].max(axis=1), own["distance"], "o", color=colour, alpha=0.6, markersize=4, label=name)
    ax.axhline(1, color=GREY, linestyle=":")
    if len(classes) == 2:
        title = f"Score; above 0 is {shortened(classes[1])}"
    else:
        title = "Highest score" if classes else "Score"
    ax.set(xlabel=title, ylabel="Distance from the training mean")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    caption = "Each dot is a person. Training participants lie near the dotted line; trust scores far above it less."
    yield Picture("scores", figure, caption)
    columns = scores + (analysis.target.probability_names if findings.has_probabilities else [])
    rows = frame_rows(table[["participant_id", "label", "predicted", *columns, "distance"]].round(3))
    yield Table("Every prediction", ["Participant", "Label", "Predicted", *columns, "Distance"], rows, folded=True)


def _of_the_primary_model(analysis: Analysis) -> pd.DataFrame:
    table = analysis.table("predictions")
    return table[table["model"] == analysis.facts.primary]
