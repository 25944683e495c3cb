"""What tuning chose, and the ablations."""

from collections.abc import Iterator

import pandas as pd

from fbnapp.reports.findings import Findings
from fbnapp.reports.page import Part, Picture, Text, panels
from fbnapp.reports.plots.style import GREY, INK, SECOND_PALETTE, colours
from fbnapp.reports.sections.performance import plot_rows
from fbnapp.reports.wording import heading


def tuning(findings: Findings) -> Iterator[Part]:
    """Show how often each value was chosen."""
    settings = list(findings.analysis.table("tuning").groupby(["model", "setting"], sort=False))
    if not settings:
        return
    figure, axes = panels(len(settings), 2.1, min(3, len(settings)), width=3 * min(3, len(settings)), sharey=True)
    for ax, ((model, setting), rows) in zip(axes, settings, strict=True):
        ax.bar([f"{value:.3g}" for value in rows["value"]], 100 * rows["fold_share"], color=INK)
        ax.set(title=str(model), xlabel=str(setting).replace("_", " "), ylabel="Folds (%)")
        ax.tick_params("x", rotation=60 if len(rows) > 5 else 0)
    caption = "The values that the training folds chose. Where they scatter, the data do not favour any one of them."
    yield Picture("tuning", figure, caption)


def ablations(findings: Findings) -> Iterator[Part]:
    """Show the fusion paper's analyses."""
    table = findings.analysis.table("ablations")
    if table.empty:
        return
    yield Text(
        ["These analyses are exploratory. Picking the best of them and reporting it would overstate the result."]
    )
    aucs, title = table[table["metric"] == findings.headline], heading(findings.headline)
    yield _methods(aucs[aucs["analysis"] == "method"], table[table["metric"] == "interclass_distance"], title)

    subsets = aucs[aucs["analysis"] == "subset"]
    figure, axes = panels(2, 0.9 + 0.14 * len(subsets), sharey=True, sharex=True)
    for ax, (kind, name) in zip(axes, {"fused": "Joint embedding", "mean": "Mean of the views"}.items(), strict=True):
        rows = subsets[subsets["features"] == kind]
        names = list(rows["views"].str.replace("mutual-information", "MI").str.replace("+", " + "))
        plot_rows(names, rows, ax, label=title)
        ax.set(title=name, xlim=(max(min(subsets["ci_low"].min(), 0.4) - 0.03, 0), 1))
    yield Picture(
        "ablation_subsets",
        figure,
        "Each subset of the views, fused in two ways, with 95% intervals. MI is mutual information.",
    )

    figure, axes = panels(2, 2.6, sharey=True)
    for ax, (analysis, name) in zip(axes, {"alpha": "Penalty α", "rank": "Rank r"}.items(), strict=True):
        rows = aucs[aucs["analysis"] == analysis]
        ax.errorbar(
            rows["setting_value"],
            rows["value"],
            [rows["value"] - rows["ci_low"], rows["ci_high"] - rows["value"]],
            fmt="o-",
            color=INK,
        )
        ax.axhline(0.5, color=GREY, linestyle=":")
        ax.set(xlabel=name, ylabel=title, xscale="log" if analysis == "alpha" else "linear")
        ax.set_xticks(rows["setting_value"], [f"{value:g}" for value in rows["setting_value"]])
        ax.minorticks_off()
    caption = (
        "The fused network under other settings, with 95% intervals. A value is absent where α pruned every component."
    )
    yield Picture("ablation_settings", figure, caption)


def _methods(aucs: pd.DataFrame, distances: pd.DataFrame, title: str) -> Picture:
    figure, (left, right) = panels(2, 3.2, sharey=True, width_ratios=[3, 2])
    names = list(aucs["features"].unique())
    thresholds = list(aucs.groupby("p_threshold"))
    for index, colour in enumerate(colours((str(p) for p, _ in thresholds), SECOND_PALETTE).values()):
        p_threshold, rows = thresholds[index]
        places = [names.index(name) for name in rows["features"]]
        left.plot(rows["value"], places, "osD^v"[index], color=colour, alpha=0.8, label=f"p < {p_threshold:g}")
    left.axvline(0.5, color=GREY, linestyle=":")
    left.set_yticks(range(len(names)), names)
    left.set(xlabel=title, ylim=(len(names) - 0.5, -0.5))
    left.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=len(thresholds),
        fontsize=8,
        columnspacing=0.5,
        handletextpad=0,
    )
    right.barh([names.index(name) for name in distances["features"]], distances["value"], color=INK)
    right.set_xlabel("Interclass distance")
    caption = (
        "Each view alone, their element-wise mean, minimum and maximum, and the fused network, at each threshold of "
        "the test. The distance between the classes' mean networks depends on a network's scale, and is no measure "
        "of accuracy."
    )
    return Picture("ablation_methods", figure, caption)
