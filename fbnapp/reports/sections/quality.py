"""The quality of the data."""

from collections.abc import Iterator

import numpy as np

from fbnapp.analysis.outcome import Analysis
from fbnapp.reports.page import Part, Picture, Table, Text, panels
from fbnapp.reports.plots.style import GREY


def quality(analysis: Analysis) -> Iterator[Part]:
    """Show the outliers, and how motion relates to connectivity."""
    people, with_motion = analysis.included, analysis.networks["motion"]
    outliers = people[people["outlier"].notna()]
    x, x_title = ("mean_fd", "Mean FD (mm)") if with_motion.size else ("kept_frames", "Kept frames")
    figure, axes = panels(1 + bool(with_motion.size), 3.2, width=9 if with_motion.size else 5.5)
    axes[0].plot(people[x], people["typicality"], ".", color=GREY, alpha=0.5, rasterized=len(people) > 1000)
    axes[0].plot(outliers[x], outliers["typicality"], "x", color="black")
    axes[0].set(xlabel=x_title, ylabel="Correlation with the mean network")
    caption = "Each dot is a person; those low down have unusual Pearson networks. Crosses are outliers, named below."
    if with_motion.size:
        noise = 0.6745 / np.sqrt(people["mean_fd"].notna().sum() - 1)
        axes[1].hist(with_motion, 50, color=GREY)
        axes[1].axvline(0, color="black", linestyle=":")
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
