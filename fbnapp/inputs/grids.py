"""Read a table of numbers as it is stored, and tell its names and counters from its values."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fbnapp.arrays import Array
from fbnapp.errors import InputError, listing
from fbnapp.inputs.files import read_text, reading
from fbnapp.inputs.text_tables import is_ramp, read_text_table

_TIME_COLUMNS = ("time", "frame", "volume", "timepoint")
_ROW_COUNTERS = ("", "index", "unnamed: 0", *_TIME_COLUMNS)
_REGION_COLUMNS = ("roi", "region", "label", "parcel")
_HASH = re.compile(r"_hash-[a-zA-Z0-9+]+$")  # XCP-D's multiverse layout adds it to every column


class Grid(NamedTuple):
    """A table's numbers as they are stored, with the names along each axis if it has them."""

    values: Array
    column_names: list[str] | None = None
    row_names: list[str] | None = None
    row_numbers: list[str] | None = None
    """The whole numbers that lead the rows. They may count frames or name regions."""


def read_grid(path: Path) -> Grid:
    """Read a ``.npy``, ``.mat`` or text table."""
    if path.suffix.lower() not in (".npy", ".mat"):
        return _read_text_grid(path)
    values = _read_array(path)
    if _counts_rows(values):
        return Grid(values[:, 1:], row_numbers=_whole_numbers(values[:, 0]))
    if _counts_rows(values.T):
        return Grid(values[1:], column_names=_whole_numbers(values[0]))
    return Grid(values)


def read_columns(path: Path) -> dict[str, Array]:
    """Read a table whose columns are known by their names."""
    grid = _read_text_grid(path)
    if not grid.column_names:
        raise InputError(f"{path}: it has no header that names its columns.")
    return dict(zip(grid.column_names, grid.values.T, strict=True))


def read_column_names(path: Path) -> list[str]:
    """Read only the header of a TSV file that a pipeline wrote."""
    header = read_text(path).partition("\n")[0]
    return [_HASH.sub("", name.strip()) for name in header.split("\t") if name.strip()]


def _read_array(path: Path) -> Array:
    with reading(path):
        arrays = {path.stem: np.load(path)} if path.suffix.lower() == ".npy" else _matlab_variables(path)
    numeric = {name: a for name, a in arrays.items() if isinstance(a, np.ndarray) and a.dtype.kind in "fiu"}
    tables = {name: a for name, a in numeric.items() if a.ndim == 2 and min(a.shape) > 1}
    if len(tables) != 1 and "ROISignals" not in tables:
        raise InputError(
            f"{path}: expected one two-dimensional array of numbers, but found {listing(tables) or 'none'}."
        )
    return tables.get("ROISignals", next(iter(tables.values()))).astype(float)


def _matlab_variables(path: Path) -> dict[str, Array]:
    from scipy.io import loadmat

    try:
        return dict(loadmat(path))
    except NotImplementedError as error:
        raise InputError(f"{path}: MATLAB's v7.3 format is not read. Save it with -v7.") from error


def _read_text_grid(path: Path) -> Grid:
    """Leading columns that count or name the rows, and empty trailing ones, are not data."""
    values, header, row_names = read_text_table(path)
    width = values.shape[1]
    leading = 1 if row_names or _counts_rows(values) else 0
    while 0 < leading < width and is_ramp(values[:, leading]):  # such as a clock beside a counter
        leading += 1
    if not header:
        return Grid(values[:, leading:], None, row_names, _whole_numbers(values[:, 0]) if leading else None)

    if not any(header[width:]):
        header = header[:width]
    if leading and len(header) == width - 1:  # R gives the rows' names no heading
        header = ["", *header]
    if len(header) != width:
        raise InputError(f"{path}: its header has {len(header)} names, but its rows have {width} values.")
    while leading < width and header[leading].lower() in _ROW_COUNTERS + _REGION_COLUMNS:
        leading += 1

    names = [_HASH.sub("", name) for name in header[leading:]]
    headings = [name.lower() for name in header[:leading]]
    if not headings or headings[0] in _TIME_COLUMNS:
        return Grid(values[:, leading:], names)
    numbers = _whole_numbers(values[:, leading - 1])
    if headings[-1] in _REGION_COLUMNS:
        row_names = row_names or numbers
    return Grid(values[:, leading:], names, row_names, numbers)


def _counts_rows(values: Array) -> bool:
    """Whether the first column is a clock, or whole numbers, each once, beside signals that are not whole."""
    first, others = values[:, 0], values[:, 1:]
    if len(first) < 3 or not others.size:
        return False
    return is_ramp(first) or bool(_whole_numbers(first) and (others > np.floor(others)).any())


def _whole_numbers(column: Array) -> list[str] | None:
    """Return a column as labels, if it holds whole numbers that all differ."""
    whole = np.isfinite(column).all() and (column == np.floor(column)).all()
    return [str(int(number)) for number in column] if whole and len(set(column)) == len(column) else None
