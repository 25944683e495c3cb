"""Find the table in a text file, past titles, comments and bookkeeping, and parse its cells."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, dropwhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fbnapp.arrays import Array
from fbnapp.cells import MISSING, as_number
from fbnapp.errors import InputError
from fbnapp.inputs.files import filled_width, read_text, split_rows

_COMMENT = re.compile(r"#+(\s|$)")  # unlike ABIDE's "#2001" and a spreadsheet's "#DIV/0!"
_FRACTION = re.compile(r"\W?\d*[.,]\d")
_UNEVENNESS = 1e-4  # the share of a step by which a rounded clock may be off
_WHOSE_RUN = ("subject", "subject_id", "participant", "participant_id", "session", "run")
_BOOKKEEPING = ("file", "filename", "sub-brick", "task", *_WHOSE_RUN)


class Line(NamedTuple):
    """A line of text with its number in the file."""

    number: int
    text: str


class Row(NamedTuple):
    """A line's cells, with its number in the file."""

    number: int
    cells: list[str]


class TextTable(NamedTuple):
    """What a text file holds. Where the rows have names, the first column of the values stands in for them."""

    values: Array
    header: list[str] | None
    row_names: list[str] | None


def read_text_table(path: Path) -> TextTable:
    """Read numbers that are parted by tabs, semicolons, commas or spaces."""
    lines = _lines(path)
    filled = [line for line in lines if re.search(r"[^\s,;]", line.text) and not _COMMENT.match(line.text)]
    if len(filled) < 2:
        raise InputError(f"{path}: it holds no table.")
    typical = filled[len(filled) // 2]
    delimiter = next((mark for mark in "\t;," if mark in typical.text), " ")

    def cells(line: Line) -> list[str]:
        text = line.text.strip() if delimiter == " " else line.text
        return next(iter(split_rows(path, text, delimiter)), [])

    # Rows of bare delimiters are missing values inside the table, and nothing around it.
    first = next((line for line in filled if not _is_title(cells(line), cells(typical))), filled[0])
    inside = [line for line in lines if first.number <= line.number <= filled[-1].number]
    body = [line for line in inside if not _COMMENT.match(line.text)]

    header = None
    comments_above = [line for line in lines if line.number < first.number and _COMMENT.match(line.text)]
    if _is_header(cells(first), (cells(line) for line in filled if line.number > first.number)):
        header, body = [name.removeprefix("#") for name in cells(first)], body[1:]
    elif comments_above:  # NumPy writes a header as a comment
        number, comment = comments_above[-1]
        names = cells(Line(number, comment.lstrip("# ")))
        header = names if len(names) == len(cells(first)) else None
    if not body:
        raise InputError(f"{path}: it holds a header and no numbers.")

    rows = (Row(line.number, cells(line)) for line in body)
    if header and any(name.lower() in _BOOKKEEPING for name in header):
        return _parse_cells(path, *_without_bookkeeping(path, list(rows), header))
    plain = [line.text.replace("n/a", "nan") for line in body]
    try:
        values = np.loadtxt(plain, delimiter=None if delimiter == " " else delimiter, comments=None, ndmin=2)
    except ValueError:
        return _parse_cells(path, list(rows), header)
    return TextTable(values, header, None)


def is_ramp(numbers: Sequence[float | None] | Array) -> bool:
    """Whether numbers rise in even steps, as counters and clocks do and no signal does."""
    with np.errstate(all="ignore"):
        steps = np.diff(np.array(numbers, float))
        if len(steps) < 2 or not 0 < steps[0] < np.inf:
            return False
        return bool((np.abs(steps - steps[0]) < _UNEVENNESS * steps[0]).all())


def _lines(path: Path) -> list[Line]:
    lines = [Line(number, text) for number, text in enumerate(read_text(path).split("\n"), 1)]
    if re.fullmatch(r"#\s*File\s+Sub-brick\s*", lines[0].text):
        # 3dROIstats -1Dformat indents its rows, and puts a comment with the file's name above each.
        wanted = [line for line in lines if not line.text.startswith("#") or re.match(r"#\s*(NZ)?Mean_", line.text)]
        lines = [Line(line.number, line.text.lstrip("# \t")) for line in wanted]
    return [line for line in lines if line.text.strip() or "\t" in line.text]


def _is_word(cell: str) -> bool:
    """Whether a cell could be a name. ``0.5 mm`` is a faulty number instead."""
    return cell.lower() not in MISSING and as_number(cell) is None and not _FRACTION.match(cell)


def _is_title(row: list[str], typical: list[str]) -> bool:
    """Whether a row starts with a word and fills at most half as many cells as the table's rows do."""
    texts = [cell for cell in row if cell]
    return not texts or (_is_word(texts[0]) and len(texts) <= sum(map(bool, typical)) / 2)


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
    # Whole numbers are codes only above signals that are not whole. The first frames may be censored, and so whole.
    below = (as_number(cell) or 0.0 for row in chain([second], rows) for cell in row)
    return codes and not all(number.is_integer() for number in below)


def _without_bookkeeping(path: Path, rows: list[Row], header: list[str]) -> tuple[list[Row], list[str]]:
    """Drop the columns that say where a row came from."""
    dropped = {column for column, name in enumerate(header) if name.lower() in _BOOKKEEPING}
    for column in sorted(dropped):
        values = {row.cells[column] for row in rows if column < len(row.cells)} - {""}
        if header[column].lower() in _WHOSE_RUN and len(values) > 1:
            raise InputError(f"{path}: its column '{header[column]}' has several values. Give each run its own file.")

    def kept(cells: list[str]) -> list[str]:
        return [cell for column, cell in enumerate(cells) if column not in dropped]

    return [Row(row.number, kept(row.cells)) for row in rows], kept(header)


def _parse_cells(path: Path, rows: list[Row], header: list[str] | None) -> TextTable:
    """Go cell by cell, for tables with quotes, decimal commas, row names or faults."""
    filled = [row for row in rows if any(row.cells)]
    if not filled:
        raise InputError(f"{path}: it holds no numbers.")
    has_names = all(_is_word(row.cells[0]) for row in filled)
    rows = filled if has_names else rows
    first_value = 1 if has_names else 0
    named = min(filled_width(header or []), len(rows[0].cells))
    width = max(named, *(filled_width(row.cells) for row in rows))
    values = np.full((len(rows), width), np.nan)
    for index, (number, cells) in enumerate(rows):
        if len(cells) < width:
            raise InputError(f"{path}: line {number} has {len(cells)} values where others have {width}. Is it cut off?")
        for column in range(first_value, width):
            cell = cells[column]
            if (value := as_number(cell)) is None and cell.lower() not in MISSING:
                raise InputError(f"{path}: line {number} has '{cell[:40]}' where a number should be.")
            values[index, column] = value
    return TextTable(values, header, [row.cells[0] for row in rows] if has_names else None)
