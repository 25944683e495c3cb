"""For whom does the primary model work, and would more people help?"""

from collections.abc import Iterator

import pandas as pd

from fbnapp.reports.findings import Findings, with_interval
from fbnapp.reports.page import Fold, Part, Picture, Table, panels
from fbnapp.reports.plots.style import GREY, INK, shortened
from fbnapp.reports.sections.performance import plot_rows
from fbnapp.reports.wording import heading


def subgroups(findings: Findings) -> Iterator[Part]:
    """Show the headline metric by sex, by age and by site."""
    analysis, pooled = findings.analysis, findings.analysis.target.pooled_metric
    by_site = analysis.table("site_metrics").rename(columns={"site": "level"}).assign(variable="site")
    by_site["metric"] = by_site["metric"].replace(pooled, findings.headline)
    table = pd.concat([own for own in (analysis.table("subgroup_metrics"), by_site) if len(own)] or [by_site])
    table = table[table["model"] == findings.primary]
    shown = table[table["metric"] == findings.headline]
    if shown["value"].isna().all():
        return
    names = [f"{row['variable'].capitalize()} {shortened(row['level'])}" for row in shown.to_dict("records")]
    figure, (ax,) = panels(1, 0.9 + 0.24 * len(shown), width=5.8)
    labels = [f"{name} ({count:.0f})" for name, count in zip(names, shown["participants"], strict=True)]
    plot_rows(labels, shown, ax, chance=analysis.target.chance(pooled), label=heading(findings.headline))
    ax.axvline(findings.row(findings.headline)["value"], color=INK, linestyle="--", linewidth=0.8)
    caption = (
        f"{findings.primary} in each subgroup, with its number of people and 95% interval. The dashed line is "
        "everyone, and the dotted one chance. A small subgroup has a wide interval, and one with a single label "
        f"has no {findings.words.measure}."
    )
    yield Picture("subgroups", figure, caption)

    listed = [findings.headline, *(("sensitivity", "specificity") if analysis.facts.classes else ("r2", "mae"))]
    columns = [table[table["metric"] == metric].to_dict("records") for metric in listed]
    rows = [
        [name, f"{own[0]['participants']:.0f}", *map(with_interval, own)]
        for name, *own in zip(names, *columns, strict=True)
    ]
    header = ["Subgroup", "People", *(heading(metric) for metric in listed)]
    yield Table("The subgroups as a table", header, rows, folded=True)


def learning_curve(findings: Findings) -> Iterator[Part]:
    """Show the headline metric against the size of the training set."""
    table = findings.analysis.table("learning_curve")
    curve = table[table["metric"] == findings.headline].dropna()
    if len(curve) < 2:
        return
    figure, (ax,) = panels(1, 2.6, width=5.2)
    ax.plot(curve["participants"], curve["value"], "o-", color=INK)
    ax.axhline(findings.analysis.target.chance(findings.headline), color=GREY, linestyle=":")
    ax.set(xlabel="People in training", ylabel=heading(findings.headline), xlim=(0, None))
    caption = (
        f"{findings.primary}, trained on parts of the training data and tested on the same people. A curve that still "
        "rises suggests that more people would help. It does not say by how much."
    )
    yield Fold("Would more people help? The learning curve", [Picture("learning_curve", figure, caption)])
