"""The parts of a report, and the one HTML file that they become."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from matplotlib.figure import Figure

from fbnapp import __version__
from fbnapp.derivatives.storage import write

if TYPE_CHECKING:
    import pandas as pd

WIDTH = 9.0
"""Of a figure that fills the page, in inches."""
_SAFE_IN_URL = " !$()*+,/:;=@"


@dataclass(frozen=True)
class Picture:
    """A figure, with the caption that says how to read it."""

    name: str
    figure: Figure
    caption: str
    kind = "picture"


@dataclass(frozen=True)
class Table:
    """Rows of text. A folded table opens on a click."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    folded: bool = False
    kind = "table"


@dataclass(frozen=True)
class Text:
    """Paragraphs, in one of the template's styles: ``plain``, ``answer``, ``list`` or ``code``."""

    lines: Sequence[str]
    style: str = "plain"
    kind = "text"


@dataclass(frozen=True)
class Fold:
    """Detail that opens on a click, and in print. One with no parts is left out."""

    title: str
    parts: Sequence["Part"]
    kind = "fold"


Part = Picture | Table | Text | Fold


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it. One with no parts is left out."""

    title: str
    parts: list[Part] = field(default_factory=list)


def panels(
    count: int, height: float, columns: int | None = None, width: float = WIDTH, **options: Any
) -> tuple[Figure, list[Any]]:
    """Return a figure with this many axes, in rows of the given height."""
    columns = columns or count
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(width, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def number_cell(value: float | None, spec: str) -> str:
    """Format a number that may be unknown."""
    return "n/a" if value is None or math.isnan(value) else format(value, spec)


def frame_rows(frame: "pd.DataFrame") -> list[list[object]]:
    """Return a data frame's cells for a `Table`."""
    return [list(row) for row in frame.astype(object).fillna("n/a").to_numpy()]


def write_page(path: Path, title: str, sections: Sequence[Section], figures: Path) -> None:
    """Save each figure as SVG, then the page with all of them inside it. The template escapes every text."""
    sources = {}
    for part in _pictures([part for section in sections for part in section.parts]):
        svg = io.StringIO()
        part.figure.savefig(svg, format="svg", dpi=110, metadata={"Date": None, "Creator": None})
        write(figures / f"{part.name}.svg", svg.getvalue())
        compact = " ".join(svg.getvalue().replace("data:image/png;base64,\n", "data:image/png;base64,").split())
        sources[part.name] = "data:image/svg+xml," + quote(compact, safe=_SAFE_IN_URL)
    filled = [section for section in sections if section.parts]
    write(path, _template().render(title=title, sections=filled, sources=sources, version=__version__))


def _pictures(parts: Sequence[Part]) -> Iterator[Picture]:
    for part in parts:
        if isinstance(part, Fold):
            yield from _pictures(part.parts)
        elif isinstance(part, Picture):
            yield part


@cache
def _template() -> Template:
    loader = PackageLoader("fbnapp.reports")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("page.html")
