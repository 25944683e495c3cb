"""The quality of the data."""

from collections.abc import Iterator

from fbnapp.analysis.outcome import Analysis
from fbnapp.reports.page import Part, Picture, Table, Text, number_cell, panels
from fbnapp.reports.plots.style import GREY, MOST_VECTOR_DOTS


def quality(analysis: Analysis) -> Iterator[Part]:
    """Show the outliers."""
    people = analysis.included
    outliers = people[people["outlier"].notna()]
    x, x_title = ("mean_fd", "Mean FD (mm)") if analysis.networks["motion"].size else ("kept_frames", "Kept frames")
    figure, (ax,) = panels(1, 3.2, width=5.5)
    ax.plot(people[x], people["typicality"], ".", color=GREY, alpha=0.5, rasterized=len(people) > MOST_VECTOR_DOTS)
    ax.plot(outliers[x], outliers["typicality"], "x", color="black")
    ax.set(xlabel=x_title, ylabel="Correlation with the mean network")
    caption = "Each dot is a person; those low down have unusual Pearson networks. Crosses are outliers, named below."
    yield Picture("quality", figure, caption)

    if outliers.empty:
        yield Text(["Nobody is an outlier in motion, censoring or network."])
        return
    rows = [
        [
            row["participant_id"],
            row["outlier"],
            number_cell(row["mean_fd"], ".2f"),
            f"{row['censored_share']:.0%}",
            f"{row['typicality']:.2f}",
        ]
        for row in outliers.to_dict("records")
    ]
    caption = (
        f"Outliers ({len(rows)}), beyond three interquartile ranges. They are in the analysis; --exclude removes them."
    )
    yield Table(
        caption,
        ["Participant", "Outlier in", "Mean FD (mm)", "Censored", "Correlation with the mean"],
        rows,
        folded=len(rows) > 20,
    )
