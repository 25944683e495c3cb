"""Write and read the TSV files. Names from users stay text, also in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from fbnapp.arrays import Array
from fbnapp.cells import as_number
from fbnapp.derivatives.storage import write
from fbnapp.inputs.files import read_text, reading

_FORMULA = re.compile(r"'*[=+\-@]")
_FLOATS, _BOOLEANS = (float, np.floating), (bool, np.bool_)


def write_numbers(path: Path, values: Array, names: Sequence[str], *, label_rows: Sequence[str] = ()) -> None:
    """Write a time series or, with row labels, a matrix. Single-precision values read back exactly."""
    # orjson prints an array some thirty times as fast as numpy or pandas.
    nested = orjson.dumps(np.ascontiguousarray(values, np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    # It gives [[1.5,null],[2,3]], which has only to be cut into lines.
    lines = nested[2:-2].replace(b"null", b"n/a").replace(b",", b"\t").split(b"]\t[")
    if label_rows:
        lines = [b"%s\t%s" % (_cell(name).encode(), line) for name, line in zip(label_rows, lines, strict=True)]
    header = "\t".join(map(_cell, ["Node", *names] if label_rows else names))
    write(path, b"\n".join([header.encode(), *lines, b""]))


def read_numbers(path: Path, *, labelled_rows: bool = False) -> tuple[Array, list[str]]:
    """Return the values and the column names that :func:`write_numbers` wrote."""
    with reading(path):
        return parse_numbers(path.read_bytes(), labelled_rows=labelled_rows)


def parse_numbers(content: bytes, *, labelled_rows: bool = False) -> tuple[Array, list[str]]:
    """Do the same for a file's content."""
    header, *lines = content.splitlines()
    lines = [line.partition(b"\t")[2] for line in lines] if labelled_rows else lines
    if not lines:
        raise ValueError("it has a header and no numbers")
    # As JSON, which orjson reads quickly. Line by line, the numbers never pile up as Python objects.
    as_json = (b"[%s]" % line.replace(b"\t", b",").replace(b"n/a", b"null") for line in lines)
    values = np.array([np.array(orjson.loads(line), np.float32) for line in as_json])
    names = list(parse_header(header))
    return values, names[1:] if labelled_rows else names


def write_columns(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    """Write a table of mixed values, given column by column. ``None`` and NaN become ``n/a``."""
    header = "\t".join(map(_cell, columns))
    rows = zip(*(map(_cell, values) for values in columns.values()), strict=True)
    write(path, "\n".join([header, *map("\t".join, rows), ""]))


def write_rows(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """Do the same for a table that is given row by row."""
    rows = list(rows)
    write_columns(path, {column: [row.get(column) for row in rows] for column in columns})


def read_text_columns(path: Path) -> dict[str, list[str | None]]:
    """Return the columns that :func:`write_columns` wrote, as text or ``None``."""
    lines = csv.reader(io.StringIO(read_text(path)), delimiter="\t")
    header = next(lines, [])
    if not header:
        raise ValueError("it has no header")
    cells: list[str] = []  # one long list is much quicker to build than a list for each row
    for line in lines:
        if len(line) != len(header):
            raise ValueError(f"line {lines.line_num} has {len(line)} cells, and the header {len(header)}")
        cells += line
    return {_text(name): _values(cells[place :: len(header)]) for place, name in enumerate(header)}


def read_rows(path: Path) -> list[dict[str, Any]]:
    """Return the same table row by row."""
    columns = read_text_columns(path)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@lru_cache(maxsize=16)
def parse_header(header: bytes) -> tuple[str, ...]:
    """Return the names in a table's first line."""
    return tuple(_text(cell) for cell in next(csv.reader([header.decode()], delimiter="\t")))


def _cell(value: Any) -> str:
    if isinstance(value, _FLOATS):
        return "n/a" if math.isnan(value) else f"{value:.10g}"
    if value is None:
        return "n/a"
    if isinstance(value, _BOOLEANS):
        return "true" if value else "false"
    return _quoted(str(value))


@lru_cache(maxsize=8192)
def _quoted(text: str) -> str:
    text = re.sub(r"[\t\r\n]", " ", text)
    text = f"'{text}" if _FORMULA.match(text) and as_number(text) is None else text
    return '"{}"'.format(text.replace('"', '""')) if '"' in text else text


def _values(cells: list[str]) -> list[str | None]:
    """Undo :func:`_cell` for a column. Most hold nothing to undo, which one search of all their text shows."""
    text = "\t".join(cells)
    if "n/a" not in text and "'" not in text:
        return list(cells)
    return [None if cell == "n/a" else _text(cell) for cell in cells]


def _text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
