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

Rows = list[dict[str, Any]]
_FORMULA = re.compile(r"'*[=+\-@]")


def write_numbers(path: Path, values: Array, names: Sequence[str], *, label_rows: Sequence[str] = ()) -> None:
    """Write a time series or, with row labels, a matrix. Single-precision values read back exactly."""
    # orjson prints an array some thirty times as fast as numpy or pandas.
    nested = orjson.dumps(np.ascontiguousarray(values, np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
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
    nested = b"[[%s]]" % b"],[".join(lines).replace(b"\t", b",").replace(b"n/a", b"null")
    return np.array(orjson.loads(nested), np.float32), list(parse_header(header)[labelled_rows:])


def write_rows(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """Write a table of mixed values. ``None`` and NaN become ``n/a``."""
    lines = [map(_cell, columns), *([_cell(row.get(column)) for column in columns] for row in rows)]
    write(path, "".join("\t".join(line) + "\n" for line in lines))


def read_rows(path: Path) -> Rows:
    """Return the rows that :func:`write_rows` wrote, as text or ``None``."""
    header, *lines = csv.reader(io.StringIO(read_text(path)), delimiter="\t")
    columns = [_text(cell) for cell in header]
    return [{c: None if v == "n/a" else _text(v) for c, v in zip(columns, line, strict=True)} for line in lines]


@lru_cache(maxsize=16)
def parse_header(header: bytes) -> tuple[str, ...]:
    """Return the names in a table's first line."""
    return tuple(_text(cell) for cell in next(csv.reader([header.decode()], delimiter="\t")))


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "n/a" if math.isnan(value) else f"{value:.10g}"
    if value is None or isinstance(value, bool | np.bool_):
        return {None: "n/a", True: "true", False: "false"}[None if value is None else bool(value)]
    return _quoted(str(value))


@lru_cache(maxsize=8192)
def _quoted(text: str) -> str:
    text = re.sub(r"[\t\r\n]", " ", text)
    text = f"'{text}" if _FORMULA.match(text) and as_number(text) is None else text
    return '"{}"'.format(text.replace('"', '""')) if '"' in text else text


def _text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
