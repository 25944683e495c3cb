"""Read a table of numbers as it is stored, and tell its names from its values."""

import re
from collections.abc import Iterable, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fbnapp.arrays import Array
from fbnapp.cells import MISSING, as_number
from fbnapp.errors import InputError, listing
from fbnapp.inputs.files import read_text, reading, split_rows

Lines = list[tuple[int, str]]
"""Lines of text with their numbers in the file."""

_TIME_COLUMNS = ("time", "frame", "volume", "timepoint")
_ROW_COUNTERS = ("", "index", "unnamed: 0", *_TIME_COLUMNS)
_COMMENT = re.compile(r"#+(\s|$)")  # unlike ABIDE's "#2001" and a spreadsheet's "#DIV/0!"
_FRACTION = re.compile(r"\W?\d*[.,]\d")


class Grid(NamedTuple):
    """A table's numbers as they are stored, with the names along each axis if it has them."""

    values: Array
    column_names: list[str] | None = None
    row_names: list[str] | None = None


def read_grid(path: Path) -> Grid:
    """Read a ``.npy``, ``.mat`` or text table."""
    if path.suffix.lower() not in (".npy", ".mat"):
        return _read_text_grid(path)
    with reading(path):
        arrays = {path.stem: np.load(path)} if path.suffix.lower() == ".npy" else _matlab_variables(path)
    numeric = {name: a for name, a in arrays.items() if isinstance(a, np.ndarray) and a.dtype.kind in "fiu"}
    tables = {name: a for name, a in numeric.items() if a.ndim == 2 and min(a.shape) > 1}
    if len(tables) != 1 and "ROISignals" not in tables:
        raise InputError(
            f"{path}: expected one two-dimensional array of numbers, but found {listing(tables) or 'none'}."
        )
    return Grid(tables.get("ROISignals", next(iter(tables.values()))).astype(float))


def read_columns(path: Path) -> dict[str, Array]:
    """Read a table whose columns are known by their names."""
    values, names, _ = _read_text_grid(path)
    if not names:
        raise InputError(f"{path}: it has no header that names its columns.")
    return dict(zip(names, values.T, strict=True))


def is_ramp(numbers: Sequence[float | None] | Array) -> bool:
    """Whether numbers rise in even steps, as counters and clocks do and no signal does."""
    with np.errstate(all="ignore"):
        steps = np.diff(np.array(numbers, float))
        return len(steps) > 1 and bool(0 < steps[0] < np.inf and (np.abs(steps - steps[0]) < 1e-4 * steps[0]).all())


def _matlab_variables(path: Path) -> dict[str, Array]:
    from scipy.io import loadmat

    try:
        return dict(loadmat(path))
    except NotImplementedError as error:
        raise InputError(f"{path}: MATLAB's v7.3 format is not read. Save it with -v7.") from error


def _read_text_grid(path: Path) -> Grid:
    lines = [
        (number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip() or "\t" in line
    ]
    filled = [(number, line) for number, line in lines if re.search(r"[^\s,;]", line) and not _COMMENT.match(line)]
    if len(filled) < 2:
        raise InputError(f"{path}: it holds no table.")
    sample = filled[len(filled) // 2][1]
    delimiter = next((mark for mark in "\t;," if mark in sample), " ")

    def cells(line: str) -> list[str]:
        return _split(path, line, delimiter)

    def is_title(line: str) -> bool:
        texts = [cell for cell in cells(line) if cell]
        return not texts or (_is_word(texts[0]) and len(texts) <= sum(map(bool, cells(sample))) / 2)

    # Rows of bare delimiters are missing values inside the table, and nothing around it.
    start = next((n for n, line in filled if not is_title(line)), filled[0][0])
    body = [(n, line) for n, line in lines if start <= n <= filled[-1][0] and not _COMMENT.match(line)]
    first = cells(body[0][1])
    if _is_header(first, (cells(line) for n, line in filled if n > start)):
        return _grid(path, body[1:], delimiter, [name.removeprefix("#") for name in first])
    # NumPy writes a header as a comment.
    above = [line for n, line in lines if n < start and _COMMENT.match(line)]
    commented = cells(above[-1].lstrip("# ")) if above else []
    return _grid(path, body, delimiter, commented if len(commented) == len(first) else None)


def _split(path: Path, line: str, delimiter: str) -> list[str]:
    return next(iter(split_rows(path, line.strip() if delimiter == " " else line, delimiter)), [])


def _is_word(cell: str) -> bool:
    """Whether a cell could be a name. ``0.5 mm`` is a faulty number instead."""
    return cell.lower() not in MISSING and as_number(cell) is None and not _FRACTION.match(cell)


def _is_header(first: list[str], later: Iterable[list[str]]) -> bool:
    """Whether a row holds names, counts or codes rather than a frame or a region."""
    rows = dropwhile(lambda row: all(cell.lower() in MISSING for cell in row), later)
    second = next(rows, [])
    if len(first) > 1 and second and _is_word(second[0]) and len(first) == len(second):
        first, second = first[1:], second[1:]  # the rows have names
    numbers = [number for cell in first if (number := as_number(cell)) is not None]
    words = sum(map(_is_word, first))
    if is_ramp(numbers) or words > len(numbers):
        return True
    codes = len(set(numbers)) == len(numbers) > 1 and all(number >= 0 and number.is_integer() for number in numbers)
    return codes and not all((as_number(cell) or 0.0).is_integer() for cell in second)


def _grid(path: Path, lines: Lines, delimiter: str, header: list[str] | None) -> Grid:
    """Parse the body. Leading columns that count or name the rows, and empty trailing ones, are not data."""
    if not lines:
        raise InputError(f"{path}: it holds a header and no numbers.")
    try:
        plain = [line.replace("n/a", "nan") for _, line in lines]
        values = np.loadtxt(plain, delimiter=delimiter.strip(" ") or None, comments=None, ndmin=2)
        row_names: list[str] = []
    except ValueError:
        values, row_names = _parse_cells(path, lines, delimiter, header)

    width, skip = values.shape[1], int(bool(row_names) or _counts_rows(values))
    if header:
        header = header if any(header[width:]) else header[:width]
        header = ["", *header] if skip and len(header) == width - 1 else header  # as R writes it
        if len(header) != width:
            raise InputError(f"{path}: its header has {len(header)} names, but its rows have {width} values.")
        row_names = [] if header[0].lower() in _TIME_COLUMNS else row_names
        while skip < width and header[skip].lower() in _ROW_COUNTERS:
            skip += 1
    return Grid(values[:, skip:], header and header[skip:], row_names or None)


def _parse_cells(path: Path, lines: Lines, delimiter: str, header: list[str] | None) -> tuple[Array, list[str]]:
    """Go cell by cell, for tables with quotes, decimal commas, row names or faults. Return any row names too."""
    rows = [(number, _split(path, line, delimiter)) for number, line in lines]
    has_names = all(_is_word(row[0]) for _, row in rows if any(row))
    rows = [(number, row) for number, row in rows if any(row) or not has_names]
    if not rows:
        raise InputError(f"{path}: it holds no numbers.")
    named = min(_extent(header or []), len(rows[0][1]))
    width = max(named, *(_extent(row) for _, row in rows))
    values = np.full((len(rows), width), np.nan)
    for index, (number, row) in enumerate(rows):
        if len(row) < width:
            raise InputError(f"{path}: line {number} has {len(row)} values where others have {width}. Is it cut off?")
        for column, cell in enumerate(row[has_names:width], has_names):
            if (value := as_number(cell)) is None and cell.lower() not in MISSING:
                raise InputError(f"{path}: line {number} has '{cell[:40]}' where a number should be.")
            values[index, column] = value
    return values, [row[0] for _, row in rows] if has_names else []


def _extent(row: list[str]) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell), default=0)


def _counts_rows(values: Array) -> bool:
    """Whether the first column is a clock, or whole numbers that rise beside signals that are not whole."""
    first, others = values[:, 0], values[:, 1:]
    if len(first) < 3 or not others.size:
        return False
    rises = (first[1:] > first[:-1]).all() and (first == np.floor(first)).all()
    return is_ramp(first) or bool(rises and (others > np.floor(others)).any())
