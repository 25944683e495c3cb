"""Descriptions, and no tests: the connections that a model rests on, and the groups' mean networks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fbnapp.analysis.outcome import Analysis
from fbnapp.networks.coactivation import interval_name
from fbnapp.networks.descriptions import lag_text
from fbnapp.networks.matrices import from_upper_triangle
from fbnapp.reports.findings import Findings
from fbnapp.reports.page import Part, Picture, Table, Text, number_cell, panels
from fbnapp.reports.plots import plot_network
from fbnapp.reports.plots.matrices import colour_limit
from fbnapp.reports.plots.style import colours, shortened
from fbnapp.reports.sections.drawing import groups_of, ring

SHOWN = 52
"""As many as the fusion paper shows."""
_STABLE_SHARE_OF_FOLDS = 0.9
_STATISTICS = {"activation": "activation pattern", "t": "t statistic", "F": "F statistic"}


def model_pattern(findings: Findings) -> Iterator[Part]:
    """Show the strongest connections, but only if the classes can be told apart at all."""
    analysis, edges = findings.analysis, findings.analysis.table("edges")
    if edges.empty:
        return
    if not findings.has_evidence:
        yield Text(["No connections are shown. Without evidence that the model works, its strongest ones are noise."])
        return
    model = findings.primary if findings.primary in set(edges["model"]) else edges["model"].iloc[0]
    top = edges[edges["model"] == model].head(SHOWN)
    statistic = _STATISTICS[top["statistic_type"].iloc[0]]
    directions = colours(map(analysis.target.direction, range(len(analysis.groups))))

    lines = list(zip(top["region_a"], top["region_b"], top["statistic"], top["direction"], strict=True))
    caption = (
        f"The {len(top)} connections with the largest {statistic} in {model}; wider lines are stronger. They describe "
        "the model, and are no finding: none was tested here, and the faint ones may be noise."
    )
    if analysis.facts.verdict != "beyond-confounds":
        caption += " The model was not shown to go beyond the confounds, so these may reflect them."
    yield Picture("model_pattern", ring(lines, analysis.regions, directions), caption)
    rows = [
        [
            row["region_a"],
            row["region_b"],
            row["feature"],
            f"{row['statistic']:.3g}",
            row["direction"],
            number_cell(row["fold_share"], ".0%"),
        ]
        for row in top.to_dict("records")
    ]
    header = ["Region", "Region", "Feature", statistic.capitalize(), "Direction", "Folds that selected it"]
    yield Table("These connections as a table", header, rows, folded=True)
    lags = {interval_name(interval) for interval in analysis.facts.provenance.networks.coactivity_intervals}
    of_lags = [str(name) for name, own in edges.groupby("model", sort=False) if set(own["feature"]) <= lags]
    if of_lags and findings.row(findings.headline, of_lags[0])["ci_low"] > findings.chance:
        yield from _lags(edges[edges["model"] == of_lags[0]], analysis, directions)
    elif of_lags:
        yield Text(["The lags of co-activity are not shown, since that model's interval includes chance."])


def mean_networks(analysis: Analysis) -> Iterator[Part]:
    """Show each class's mean network, and how they differ."""
    classes, means = analysis.networks["classes"].tolist(), analysis.networks["means"]
    if not classes:
        return
    names = [shortened(name, 16) for name in classes]
    differences = {}
    if len(names) == 2:
        differences = {f"{names[1]} − {names[0]}": means[1] - means[0]}
    elif len(names) > 2:
        differences = {f"{name} − mean": own - means.mean(axis=0) for name, own in zip(names, means, strict=True)}
    of_means, of_differences = colour_limit(means), colour_limit(list(differences.values()))
    shown = [(name, own, of_means) for name, own in zip(names, means, strict=True)]
    shown += [(name, own, of_differences) for name, own in differences.items()]

    groups = groups_of(analysis.regions)
    label = "" if groups else "Region"
    figure, axes = panels(len(shown), 2.9, min(3, len(shown)), width=9.5)
    for ax, (title, edges, limit) in zip(axes, shown, strict=True):
        plot_network(from_upper_triangle(edges), ax, groups=groups, limit=limit, most_pixels=250)
        ax.set(title=title, xlabel=label, ylabel=label)
        ax.tick_params(labelsize=7)
    caption = (
        "Mean Pearson correlation between regions in each group, and the difference on a scale of its own. This is a "
        "description, not a test: it is not adjusted for site or motion, and any two groups differ a little."
    )
    yield Picture("networks", figure, caption)


def _lags(edges: pd.DataFrame, analysis: Analysis, directions: dict[str, str]) -> Iterator[Part]:
    stable = edges[edges["fold_share"].fillna(1) >= _STABLE_SHARE_OF_FOLDS]
    regions = len(analysis.regions)
    intervals = analysis.facts.provenance.networks.coactivity_intervals
    in_words = {interval_name(interval): lag_text(interval) for interval in intervals}
    figure, (ax,) = panels(1, 2.8, width=7)
    width, places = 0.8 / len(directions), np.arange(len(intervals))
    possible = np.array([regions * (regions - 1) / 2 if last == 0 else regions**2 for _, last in intervals])
    for index, (direction, colour) in enumerate(directions.items()):
        counts = [((stable["feature"] == name) & (stable["direction"] == direction)).sum() for name in in_words]
        ax.bar(
            places - 0.4 + width * (index + 0.5),
            100 * np.array(counts) / possible,
            width,
            color=colour,
            label=shortened(direction, 30),
        )
    ax.set_xticks(places, list(in_words.values()))
    ax.set(xlabel="Lag, in steps of about 2 s", ylabel="Pairs of regions selected (%)")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    caption = (
        "Co-activity: the share of pairs at each lag that are in edges.tsv"
        f"{'' if analysis.evaluation.test_on else ' and that nine folds in ten selected'}. "
        "Taller bars are lags that matter more."
    )
    yield Picture("lags", figure, caption)
    rows = [
        [
            row["region_a"],
            row["region_b"],
            in_words[row["feature"]],
            f"{row['statistic']:.3g}",
            row["direction"],
        ]
        for row in edges[edges["feature"] != interval_name((0, 0))].head(20).to_dict("records")
    ]
    header = ["Active first", "Active later", "Lags", "Statistic", "Direction"]
    yield Table("The strongest lagged co-activity, with the region that leads", header, rows, folded=True)
