"""Who was analysed, and the quality of their data."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fbnapp.analysis.outcome import Analysis
from fbnapp.reports.page import Part, Picture, Table, Text, panels
from fbnapp.reports.plots.style import BLUE, GREY, VERMILION, colours, shortened

_MEASURES = {
    "age": "Age",
    "mean_fd": "Mean FD (mm)",
    "censored_share": "Share of frames censored",
    "kept_frames": "Kept frames",
}


def participants(analysis: Analysis) -> Iterator[Part]:
    """Describe the classes, and list who was left out."""
    everyone, people = analysis.table("participants"), analysis.included.fillna({"label": "unlabelled"})
    classes = {
        name: own for name in [*analysis.facts.classes, "unlabelled"] if len(own := people[people["label"] == name])
    }
    measures = {column: title for column, title in _MEASURES.items() if people[column].nunique() > 1}
    rows: list[list[object]] = [["People", *map(len, classes.values())]]
    rows += [
        [title, *(_mean_and_deviation(own[column]) for own in classes.values())] for column, title in measures.items()
    ]
    for column in ("sex", "site"):
        for value in sorted(people[column].dropna().unique()):
            rows.append(
                [f"{column.capitalize()} {value}", *(int((own[column] == value).sum()) for own in classes.values())]
            )
    yield Table(f"{len(people)} of {len(everyone)} people were included. Measures are mean ± SD.", ["", *classes], rows)

    if measures:
        figure, axes = panels(len(measures), 2.6, width=min(9, 3.4 * len(measures)))
        for ax, (column, title) in zip(axes, measures.items(), strict=True):
            for place, (own, colour) in enumerate(zip(classes.values(), colours(classes).values(), strict=False)):
                jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(own))
                ax.plot(
                    place + jitter,
                    own[column],
                    ".",
                    color=colour,
                    alpha=0.5,
                    markersize=4,
                    rasterized=len(people) > 1000,
                )
                ax.hlines(
                    own[column].median() if own[column].notna().any() else [],
                    place - 0.35,
                    place + 0.35,
                    "black",
                    zorder=3,
                )
            ax.set_xticks(
                range(len(classes)), [shortened(name, 12) for name in classes], rotation=30 * (len(classes) > 2)
            )
            ax.set(ylabel=title, xlabel="Class")
        caption = (
            "Each dot is a person, and each bar a median. Classes that differ here can be told apart without the brain."
        )
        yield Picture("participants", figure, caption)

    left_out = everyone[~everyone["included"]]
    if len(left_out):
        reasons = left_out["reason"].str.replace(r"^(excluded|failed): .*", r"runs \1", regex=True).value_counts()
        yield Table("Why people were left out.", ["Reason", "People"], list(reasons.items()))
        named = left_out[["participant_id", "label", "reason"]].fillna("n/a").to_numpy().tolist()
        yield Table("Everyone who was left out", ["Participant", "Class", "Reason"], named, folded=True)


def quality(analysis: Analysis) -> Iterator[Part]:
    """Show the outliers, and how motion relates to connectivity."""
    people, with_motion = analysis.included, analysis.networks["motion"]
    outliers = people[people["outlier"].notna()]
    x, x_title = ("mean_fd", "Mean FD (mm)") if with_motion.size else ("kept_frames", "Kept frames")
    figure, axes = panels(1 + bool(with_motion.size), 3.2, width=9 if with_motion.size else 5.5)
    axes[0].plot(people[x], people["typicality"], ".", color=BLUE, alpha=0.5, rasterized=len(people) > 1000)
    axes[0].plot(outliers[x], outliers["typicality"], "x", color=VERMILION)
    axes[0].set(xlabel=x_title, ylabel="Correlation with the mean network")
    caption = "Each dot is a person; those low down have unusual Pearson networks. Crosses are outliers, named below."
    if with_motion.size:
        noise = 0.6745 / np.sqrt(people["mean_fd"].notna().sum() - 1)
        axes[1].hist(with_motion, 50, color=BLUE)
        axes[1].axvline(0, color=GREY, linestyle=":")
        axes[1].set(xlabel="Correlation of a connection with mean FD", ylabel="Connections")
        caption += (
            f" On the right, the median size of the correlation between motion and a connection is "
            f"{np.median(np.abs(with_motion)):.2f}; chance alone would give {noise:.2f}. A score sums many "
            "connections, and can follow motion though each hardly does: see Confounds."
        )
    yield Picture("quality", figure, caption)

    if outliers.empty:
        yield Text(["Nobody is an outlier in motion, censoring or network."])
        return
    rows = [
        [
            row["participant_id"],
            row["outlier"],
            f"{row['mean_fd']:.2f}".replace("nan", "n/a"),
            f"{row['censored_share']:.0%}",
            f"{row['typicality']:.2f}",
        ]
        for row in outliers.to_dict("records")
    ]
    caption = (
        f"{len(rows)} outliers, beyond three interquartile ranges. They are in the analysis; --exclude removes them."
    )
    yield Table(
        caption,
        ["Participant", "Outlier in", "Mean FD (mm)", "Censored", "Correlation with the mean"],
        rows,
        folded=len(rows) > 20,
    )


def _mean_and_deviation(values: "pd.Series[float]") -> str:
    return f"{values.mean():.3g} ± {values.std():.2g}" if values.notna().sum() > 1 else "n/a"
