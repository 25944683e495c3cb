"""Find the header and the rows in a table of people or sessions, saved as text or as an Excel workbook."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from fbnapp.analysis.table.people import cell_text
from fbnapp.analysis.table.spelling import one_line, simplified
from fbnapp.errors import InputError
from fbnapp.inputs.files import read_text, reading, split_rows

Grid = list[list[str]]
Line = dict[str, str]

MOST_TITLE_LINES = 30
_DELIMITERS = "\t,;|"
_QUOTED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+')
_ROW_NUMBER = re.compile(r"0|[1-9]\d{0,3}")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # "#N/A" is no comment


@dataclass(frozen=True)
class Sheet:
    """The named columns of one table, and its lines of cells."""

    title: str
    columns: list[str]
    lines: list[Line]


def read_sheets(path: Path, id_names: Collection[str]) -> list[Sheet]:
    """Return the file's tables that have an ID column. Only a workbook can have several."""
    if path.suffix.lower() == ".xlsx":
        found = [_find_sheet(path, title, [grid], id_names) for title, grid in read_workbook(path).items()]
    else:
        found = [_read_delimited(path, id_names)]
    return [sheet for sheet in found if sheet]


def _read_delimited(path: Path, id_names: Collection[str]) -> Sheet | None:
    """The header is the first line that names an ID column, which shows the delimiter."""
    lines = io.StringIO(read_text(path)).readlines()
    for start, line in enumerate(lines[:MOST_TITLE_LINES]):
        headers = {mark: split_rows(path, line, mark)[0] for mark in _delimiters(line)}
        if marks := [mark for mark, cells in headers.items() if _id_position(cells, id_names) is not None]:
            mark = max(marks, key=lambda mark: len(headers[mark]))
            header, *body = split_rows(path, "".join(lines[start:]), mark)
            if _has_row_names(header, body, _id_position(header, id_names)):
                header = ["", *header]
            return _as_sheet(path, "", header, body, start + 2)
    grids = [split_rows(path, "".join(lines), mark) for mark in _delimiters(lines[0] if lines else "")]
    return _find_sheet(path, "", grids, id_names)


def _delimiters(header: str) -> str:
    """Spaces part the columns only between quoted names, as R's ``write.table`` leaves them by default."""
    return " " if _QUOTED_NAMES.fullmatch(header.strip()) else _DELIMITERS


def _find_sheet(path: Path, title: str, grids: list[Grid], id_names: Collection[str]) -> Sheet | None:
    """Take the first grid with a header that names an ID column or, failing that, with IDs as its row names."""
    for grid in grids:
        for start, header in enumerate(grid[:MOST_TITLE_LINES]):
            if _id_position(header, id_names) is not None:
                return _as_sheet(path, title, header, grid[start + 1 :], start + 2)
    for header, *body in filter(None, grids):
        names = [cells[0] for cells in body if any(cells)]
        if "participantid" not in id_names or all(map(_ROW_NUMBER.fullmatch, names)):
            continue  # row numbers would match sub-01, sub-02 and so on by chance
        if any(header) and (not header[0] or _has_row_names(header, body, None)):
            return _as_sheet(path, title, ["participant_id", *(header if header[0] else header[1:])], body, 2)
    return None


def _id_position(header: list[str], id_names: Collection[str]) -> int | None:
    return next((position for position, cell in enumerate(header) if simplified(cell) in id_names), None)


def _has_row_names(header: list[str], body: Grid, id_position: int | None) -> bool:
    """Whether each line starts with a cell that the header leaves out, as R's ``write.table`` does it."""
    lines = [cells for cells in body if any(cells)]
    if not any(cells[-1] for cells in lines) or any(len(cells) != len(header) + 1 for cells in lines):
        return False
    if len({cells[0] for cells in lines}) < len(lines):
        return False
    return id_position is None or all(
        cells[0] == cells[id_position + 1] or re.fullmatch(r"[1-9]\d*", cells[0]) for cells in lines
    )


def _as_sheet(path: Path, title: str, header: list[str], body: Grid, first_line: int) -> Sheet:
    header = [one_line(name) for name in header]
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path}: it has two columns called '{repeated[0]}'.")
    lines = []
    for number, cells in enumerate(body, first_line):
        if any(cells[len(header) :]):
            raise InputError(f"{path}: line {number} has {len(cells)} cells, but the header has {len(header)}.")
        if any(_holds_a_line(cell, len(header)) for cell in cells):
            raise InputError(f"{path}: a quotation mark in line {number} is not closed.")
        if any(cells) and cells != header and not _COMMENT.match(cells[0]):
            padded = cells + [""] * len(header)
            lines.append({name: one_line(cell) for name, cell in zip(header, padded, strict=False) if name})
    return Sheet(title, [name for name in header if name], lines)


def _holds_a_line(cell: str, columns: int) -> bool:
    """Whether a cell has a line break and the delimiters of a whole line, as an open quotation mark leaves it."""
    delimiters = sum(cell.count(mark) for mark in "\t,;")
    return "\n" in cell and columns > 1 and delimiters >= columns - 1


def read_workbook(path: Path) -> dict[str, Grid]:
    """Return the cells of each visible sheet. A formula gives the value that was saved with it."""
    from openpyxl import load_workbook  # slow to import

    with reading(path), warnings.catch_warnings(action="ignore"):  # it warns of styles that it does not know
        workbook = load_workbook(path, data_only=True)
    grids = {}
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            grid = [["" if value is None else cell_text(value) for value in row] for row in sheet.values]
            for merged in sheet.merged_cells.ranges:  # only the first of the rows that share a cell holds its value
                for row in grid[merged.min_row : merged.max_row]:
                    row[merged.min_col - 1] = grid[merged.min_row - 1][merged.min_col - 1]
            grids[sheet.title] = grid
    return grids
