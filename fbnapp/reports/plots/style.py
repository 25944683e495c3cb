"""Colours that people with colour-vision deficiency can tell apart, and other shared looks."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes

BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#777777"
INK = "#333333"
"""For what stands for no class, where the palette's colours stand for the classes."""
PALETTE = (BLUE, VERMILION, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#B8A800", GREY)
"""After Okabe and Ito."""
SECOND_PALETTE = ("#332288", "#88CCEE", "#44AA99", "#117733", "#999933", "#DDCC77", "#882255", "#AA4499", "#BBBBBB")
"""After Paul Tol."""
MOST_VECTOR_DOTS = 1000
"""More dots than this are drawn as an image, which keeps the file small."""
UNLABELLED = "unlabelled"
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.h_pad": 0.09,
    "figure.constrained_layout.w_pad": 0.07,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fbnapp",
    "text.parse_math": False,  # a dollar sign in a user's label is text
}


def colours(names: Iterable[str], palette: Iterable[str] = PALETTE) -> dict[str, str]:
    """Give each name a colour."""
    return dict(zip(dict.fromkeys(names), cycle(palette), strict=False))


def class_colours(classes: Iterable[str]) -> dict[str, str]:
    """Give each class the colour that it has in every figure. People without a label are grey."""
    return {UNLABELLED: GREY} | colours(classes)


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (5, 4)) -> Axes:
    """Return the axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def shortened(text: str, most: int = 26) -> str:
    """Cut the middle out of a label that would crowd a figure."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"
