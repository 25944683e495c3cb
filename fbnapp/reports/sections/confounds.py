"""Is it the brain, or only a confound?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fbnapp.reports.confounding import title
from fbnapp.reports.findings import Findings
from fbnapp.reports.page import Part, Picture, Table, Text, number_cell, panels
from fbnapp.reports.plots.style import GREY, INK, colours, shortened
from fbnapp.reports.wording import heading

_UNSEEN = (
    "The adjustment sees only what was recorded. It cannot rule out an unrecorded scanner or filter, medication, "
    "sleep, or motion that mean FD does not capture."
)


def confounds(findings: Findings) -> Iterator[Part]:
    """Show side by side how the classes differ in each confound, how the score follows it, and what it costs."""
    facts = findings.analysis.facts
    if not facts.confounds:
        return
    if facts.comparable == 0:
        shared = findings.stratum if findings.site_is_label else findings.confounding.dividing
        yield Text([f"The {shared} gives the label away, so nobody can be compared with anyone of another label."])
        return
    lost = f"{heading(findings.target.pooled_metric)} lost"
    table = pd.DataFrame(facts.confounds).astype({"difference": float, "cost": float})
    shown = table.dropna(subset="difference")
    if not shown.empty:
        yield _picture(findings, shown, lost)
    rows = [
        [title(own["variable"]), own["known"], *(number_cell(own[name], "z.2f") for name in ("difference", "cost"))]
        for own in facts.confounds
    ]
    header = ["Confound", "People it is known for", "Correlation" if facts.number else "Difference (SD)", lost]
    yield Table("The confounds as a table", header, rows, folded=True)
    worth = f"Allowing for all of them, the study tells as much as {int(facts.comparable or 0)} well-matched people."
    yield Text([f"{worth} {_UNSEEN}"])


def _picture(findings: Findings, shown: pd.DataFrame, lost: str) -> Picture:
    facts, correlates = findings.analysis.facts, findings.analysis.table("correlates")
    figure, (left, middle, right) = panels(3, 1.5 + 0.36 * len(shown), width=9.5, sharey=True)
    places = np.arange(len(shown))
    costliest = findings.confounding.costliest or {}
    left.barh(places, shown["difference"], 0.5, color=GREY)
    left.set_yticks(places, [shortened(title(name)) for name in shown["variable"]])
    left.invert_yaxis()
    _plot_correlates(correlates, list(shown["variable"]), facts.classes, middle)
    marked = ["black" if name == costliest.get("variable") else GREY for name in shown["variable"]]
    right.barh(places, shown["cost"].fillna(0), 0.5, color=marked)
    order = " − ".join(shortened(name, 12) for name in facts.classes[::-1]) if len(facts.classes) == 2 else "Range"
    left.set(title="Do the classes differ?", xlabel=f"{order}, in SD")
    middle.set(title="Does the score follow it?", xlabel="Correlation inside a class")
    if facts.number:
        left.set(title=f"Does {shortened(facts.number, 14)} follow it?", xlabel="Correlation")
        middle.set(xlabel=f"Correlation at the same {shortened(facts.number, 14)}")
    right.set(title="What does it cost?", xlabel=f"{lost} by allowing for it")
    for ax, least in ((left, 0.5), (middle, 0.5), (right, 0.05)):  # so that a small bar looks small
        reach = max(least, *np.abs(ax.get_xlim()))
        ax.set_xlim(-reach, reach)
        ax.locator_params("x", nbins=5)
        ax.axvline(0, color=GREY, linestyle=":")
    figure.legend(*middle.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    caption = (
        f"A confound can mislead {facts.primary} if both the label and the score go with it. "
        "Correlations are Spearman's, with 95% intervals. Each cost allows for that confound alone, and keeps "
        f"the scores as they are. The adjusted {findings.words.measure} can lose less, where the model is trained "
        "anew without the confounds."
    )
    if findings.several_sites:
        caption += " All comparisons are within sites."
    return Picture("confounds", figure, caption)


def _plot_correlates(correlates: pd.DataFrame, variables: list[str], classes: list[str], ax: Axes) -> None:
    offsets = np.linspace(-0.15, 0.15, len(classes)) if classes else [0]
    for offset, (name, colour) in zip(offsets, (colours(classes) or {"everyone": INK}).items(), strict=True):
        own = correlates[correlates["class"].fillna("everyone") == name]
        own = own.drop_duplicates("variable").set_index("variable").reindex(variables)
        places = np.arange(len(variables)) + offset
        ax.hlines(places, own["ci_low"], own["ci_high"], color=colour)
        ax.plot(own["correlation"], places, "o", color=colour, markersize=4, label=f" {shortened(name)}")
