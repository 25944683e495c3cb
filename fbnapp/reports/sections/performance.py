"""The models side by side."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fbnapp.reports.findings import Findings, p_text, with_interval
from fbnapp.reports.page import Fold, Part, Picture, Table, panels
from fbnapp.reports.plots import plot_confusion, plot_intervals, plot_null, plot_roc
from fbnapp.reports.plots.style import GREY, INK, class_colours, colours, shortened
from fbnapp.reports.wording import heading

_MODEL_COLOURS = ("black", "#117733", "#AA4499", "#999933", "#882255", "#999999", "#44AA99", "#332288")
"""None is the colour of one of two classes."""
_ACROSS_SITES = "These compare people of different sites, so site alone can raise them."


def plot_rows(names: list[str], rows: pd.DataFrame, ax: Axes, **options: Any) -> None:
    """Plot rows that have a value and an interval."""
    plot_intervals(names, rows["value"], rows["ci_low"], rows["ci_high"], ax, **options)


def models(findings: Findings) -> Iterator[Part]:
    """Show every model's metrics, curves and errors."""
    if not findings.models:
        return
    analysis, names = findings.analysis, findings.models
    shown = [findings.headline, findings.target.adjusted_metric, findings.words.second_metric]
    figure, axes = panels(len(shown), 0.9 + 0.3 * len(names), sharey=True)
    for ax, metric in zip(axes, shown, strict=True):
        rows_of_metric = pd.DataFrame([findings.row(metric, name) for name in names])
        plot_rows(names, rows_of_metric, ax, chance=analysis.target.chance(metric), label=heading(metric))
    source = "The saved model on these people" if analysis.facts.transfer else f"Results of {findings.scheme}"
    caption = f"{source}, with 95% intervals. The dotted line is chance."
    if len(names) > 1:
        caption += f" Go by {findings.primary}, which was fixed beforehand: the best of several models is partly luck."
    yield Picture("models", figure, caption)
    yield Fold("Every metric", [*_tables(findings, shown)])
    if analysis.target.has_classes:
        yield Fold("ROC curves, the permutation test and errors", [*_curves(findings), _confusions(findings)])
    else:
        yield _predicted_against_true(findings)
    yield from _atlases(findings)


def _tables(findings: Findings, shown: list[str]) -> Iterator[Part]:
    analysis, names, classes = findings.analysis, findings.models, findings.analysis.facts.classes
    others = [metric for metric in findings.words.other_metrics if metric not in shown]
    macro = "; macro averages over the classes." if len(classes) > 2 else "."
    remarks = f"{macro} {findings.p_legend}".strip()
    if findings.several_sites:
        yield Table(f"The metrics with their 95% intervals{remarks}", ["", *names], _metric_rows(findings, shown))
        yield Table(f"More metrics. {_ACROSS_SITES}", ["", *names], _metric_rows(findings, others))
    else:
        rows = _metric_rows(findings, shown + others)
        yield Table(f"Every metric with its 95% interval{remarks}", ["", *names], rows)
    yield from _comparisons(findings)
    if not (by_class := analysis.table("class_metrics")).empty:
        own = by_class[by_class["model"] == findings.primary]
        listed = [findings.headline] if findings.several_sites else findings.words.other_metrics
        rows = [[heading(m), *map(with_interval, own[own["metric"] == m].to_dict("records"))] for m in listed]
        yield Table(f"Each class against the rest, for {findings.primary}.", ["", *classes], rows)


def _metric_rows(findings: Findings, metrics: list[str]) -> list[list[str]]:
    rows = []
    for metric in metrics:
        own = [findings.row(metric, name) for name in findings.models]
        rows.append([heading(metric), *map(with_interval, own)])
        if any(p_values := [findings.p_cell_of(row) for row in own]):
            rows.append(["Permutation p", *p_values])
    return rows


def _comparisons(findings: Findings) -> Iterator[Part]:
    table = findings.analysis.table("comparisons")
    rows = [
        [row["model"], row["baseline"], with_interval(row), p_text(row["p_value"])]
        for row in table[table["metric"] == findings.headline].to_dict("records")
    ]
    if rows:
        caption = (
            f"Paired differences in {findings.headline_title} from the baselines (not corrected for their number)."
        )
        yield Table(caption, ["Model", "Baseline", "Difference", "p"], rows)


def _curves(findings: Findings) -> Iterator[Part]:
    analysis, classes = findings.analysis, findings.analysis.facts.classes
    predictions = analysis.table("predictions").dropna(subset="label")
    if len(classes) == 2:
        curves = {name: (name, classes[1], "score") for name in findings.models}
    else:
        curves = {
            name: (findings.primary, name, f"score_{name}") for name in classes if name in set(predictions["label"])
        }
    if predictions["label"].nunique() < 2:
        return
    figure, axes = panels(1 + bool(findings.permutations), 3.4, width=9 if findings.permutations else 5.5)
    colour_of = colours(curves, _MODEL_COLOURS) if len(classes) == 2 else class_colours(classes)
    for title, (model, positive, column) in curves.items():
        own = predictions[predictions["model"] == model]
        shape = -1, own["participant_id"].nunique()
        truth, values = np.reshape(np.array(own["label"] == positive), shape), np.reshape(np.array(own[column]), shape)
        plot_roc(truth, values, axes[0], label=f" {shortened(title, 20)}", color=colour_of[title])
    axes[0].legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    caption = (
        "ROC curves "
        f"{'of the models' if len(classes) == 2 else 'of the primary model, each class against the rest'}: the "
        "further above the diagonal, the better. They pool all folds and sites, "
        "so their areas can differ from the table's."
    )
    if findings.several_sites:
        caption += f" {_ACROSS_SITES}"
    yield Picture("curves", figure, caption + _plot_permutations(findings, axes[-1]))


def _plot_permutations(findings: Findings, ax: Axes) -> str:
    """Draw the null distribution, if there is one, and return its caption."""
    if not findings.permutations:
        return ""
    row = findings.row(findings.headline)
    tested = findings.tested_value(row)
    plot_null(findings.null_of(row), row["value"] if tested is None else tested, ax, label=heading(findings.headline))
    caption = f" On the right, what {findings.primary} scores with shuffled labels. A real effect lies beyond the grey."
    if tested is not None:
        caption += f" In the cross-validation that was permuted, the true labels give {tested:.2f}."
    return caption


def _predicted_against_true(findings: Findings) -> Picture:
    rows = findings.analysis.table("predictions").query("model == @findings.primary")
    people, name = rows.groupby("participant_id")[["label", "predicted"]].mean(), shortened(findings.words.subject)
    figure, axes = panels(1 + bool(findings.permutations), 3.4, width=9 if findings.permutations else 5.5)
    axes[0].plot(people["label"], people["predicted"], ".", color=INK, alpha=0.5, rasterized=len(people) > 1000)
    axes[0].axline((people["label"].mean(),) * 2, slope=1, color=GREY, linestyle=":")
    name += f" ({unit})" if (unit := findings.analysis.facts.unit) else ""
    axes[0].set(xlabel=f"True {name}", ylabel=f"Predicted {name}")
    caption = (
        f"What {findings.primary} predicts for each person. A model that is unsure stays near the mean, so the cloud "
        "is flatter than the dotted line of perfect predictions."
    )
    if findings.several_sites:
        caption += " A prediction makes no use of the person's site."
    return Picture("curves", figure, caption + _plot_permutations(findings, axes[-1]))


def _atlases(findings: Findings) -> Iterator[Part]:
    table, shown = findings.analysis.table("atlas_metrics"), (findings.headline, findings.target.adjusted_metric)
    if table.empty:
        return
    figure, axes = panels(2, 1.2 + 0.3 * table["atlas"].nunique(), sharey=True, width=7.5)
    for ax, metric in zip(axes, shown, strict=True):
        alone = table[table["metric"] == metric].to_dict("records")
        names = ["All together", *(f"{row['atlas']} alone ({row['regions']} regions)" for row in alone)]
        plot_rows(
            names, pd.DataFrame([findings.row(metric), *alone]), ax, chance=findings.chance, label=heading(metric)
        )
    caption = (
        f"{findings.primary} on all atlases together, which is the result to report, and on each alone. Those are "
        "exploratory: the best of them is partly luck."
    )
    yield Picture("atlases", figure, caption)


def _confusions(findings: Findings) -> Picture:
    predictions, names = findings.analysis.table("predictions").dropna(subset="label"), findings.models
    figure, axes = panels(len(names), 2.5, min(len(names), 3), width=2.9 * min(len(names), 3))
    for ax, name in zip(axes, names, strict=True):
        own = predictions[predictions["model"] == name]
        plot_confusion(own["label"], own["predicted"], findings.analysis.facts.classes, ax).set_title(name)
    caption = "Each row shows where one true class's people were put. The diagonal is correct."
    return Picture("confusion", figure, f"{caption} {_ACROSS_SITES}" if findings.several_sites else caption)
