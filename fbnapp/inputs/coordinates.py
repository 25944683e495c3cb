"""Read a table of MNI coordinates, as papers publish them, to put spheres around."""

import logging
import re
from itertools import zip_longest
from pathlib import Path

import numpy as np

from fbnapp.arrays import Array, Mask
from fbnapp.cells import MISSING, as_number
from fbnapp.errors import InputError, listing
from fbnapp.inputs.files import read_text, split_rows
from fbnapp.inputs.label_files import NAME_COLUMNS, NETWORK_COLUMNS, Cells, as_heading, regrouped
from fbnapp.inputs.sheets import MOST_TITLE_LINES, read_workbook
from fbnapp.limits import LARGEST_RADIUS, check_limit
from fbnapp.regions import Region, named_region, with_unique_names

logger = logging.getLogger(__name__)
SUFFIXES = (".tsv", ".csv", ".txt", ".1d", ".node", ".xlsx")
RADIUS = 5.0
_BESIDE_AN_AXIS = re.compile(r"mni|mm|coord(inate)?s?|cent(er|re|roid)|peak|pos(ition)?|[^a-z]")
_MIDDLE_OF_BRAIN, _HALF_AXES = (0, -18, 8), (80, 100, 88)
"""In mm: an ellipsoid that holds the MNI brain, with room to spare."""
_OTHER_NAME_COLUMNS = ("seed", "area", "structure", "brain_region", "brain_area")
_COMMENT = re.compile(r"#(?!\d)")
_NEEDED = "Head the columns 'x', 'y' and 'z', in millimetres of MNI space. Convert Talairach coordinates first."


def read_spheres(path: Path, radius: float | None = None) -> tuple[list[Region], tuple[float, ...]]:
    """Return the regions, and their radii: the one given, or else the table's own, or else 5 mm."""
    columns, says_mm = _read_columns(path)
    if not columns["x"]:
        return [], ()
    centres = np.column_stack([_numbers(path, axis, columns[axis]) for axis in "xyz"])
    check_limit("regions", len(centres), path)
    names = columns.get("name") or [str(row) for row in range(1, len(centres) + 1)]
    networks = [None if cell.lower() in MISSING else cell for cell in columns.get("network", [""] * len(names))]
    regions = [
        named_region(index, name, network).at(*centre)
        for index, (name, network, centre) in enumerate(zip(names, networks, centres.tolist(), strict=True), 1)
    ]
    regions = with_unique_names(regions)
    if radius is None and "radius" in columns:
        radii = _numbers(path, "radius", columns["radius"])
        if not all(0 < own <= LARGEST_RADIUS for own in radii):
            raise InputError(
                f"{path}: a radius must be above 0, and at most {LARGEST_RADIUS} mm. Give --sphere-radius."
            )
    else:
        radii = [radius or RADIUS] * len(regions)
    _check_places(path, centres, np.array([region.name for region in regions]), says_mm)
    return regions, tuple(radii)


def _check_places(path: Path, centres: Array, names: Array, says_mm: bool) -> None:
    """Refuse numbers that cannot be millimetres of MNI space."""
    outside = _outside(centres)
    could_be_indices = (centres == centres.round()).all() and not says_mm
    if (centres >= 0).all() and (outside.any() or could_be_indices):
        raise InputError(
            f"{path}: no coordinate is negative, so they look like voxel indices. Turn them into millimetres with "
            "the image's affine. If they are in millimetres, head them 'x_mm', 'y_mm' and 'z_mm'."
        )
    if outside.sum() >= 3 and not _outside(centres * [1, -1, 1]).any():
        raise InputError(
            f"{path}: its y axis points backwards, as in AFNI's RAI and ITK's LPS order. Change the signs of x and y."
        )
    if outside.mean() > 0.5:
        raise InputError(f"{path}: {outside.sum()} of its {len(centres)} places lie outside the brain. {_NEEDED}")
    if len(centres) > 1 and np.ptp(centres, axis=0).max() < RADIUS:
        raise InputError(f"{path}: all its places lie within {RADIUS:g} of each other. {_NEEDED}")
    _, place, counts = np.unique(centres, axis=0, return_inverse=True, return_counts=True)
    if (twice := counts[place.ravel()] > 1).any():
        raise InputError(f"{path}: it lists a place twice, for {listing(names[twice])}. Keep one row for each.")
    if outside.any():
        logger.warning("%s: these lie outside the brain, and will be missing: %s", path.name, listing(names[outside]))


def _outside(centres: Array) -> Mask:
    return np.asarray(np.linalg.norm((centres - _MIDDLE_OF_BRAIN) / _HALF_AXES, axis=1) > 1)


def _numbers(path: Path, what: str, cells: Cells) -> list[float]:
    numbers = [_number(cell) for cell in cells]
    if None in numbers:
        row = numbers.index(None)
        raise InputError(f"{path}: the {what} of its region {row + 1} is '{cells[row]}', which is not a number.")
    return [number for number in numbers if number is not None]


def _number(cell: str) -> float | None:
    return as_number(cell.replace("\N{EN DASH}", "-"))  # a paper's minus sign


def _read_columns(path: Path) -> tuple[dict[str, Cells], bool]:
    """Return x, y, z and any of name, network and radius, and whether the header says that they are in mm."""
    sheets, by_spaces = _read_cells(path)
    for sheet in sheets:
        rows = [row for row in sheet if any(row)]
        for start, row in enumerate(rows[:MOST_TITLE_LINES]):
            header = [cell.lstrip("# ") for cell in row if not (by_spaces and cell.lower() in ("#", "(mm)"))]
            if axes := _axes(path, header, rows[start - 1] if start else []):
                says_mm = "mm" in header[axes["x"]].lower()
                body = _aligned(path, header, _body(rows[start + 1 :], header), by_spaces)
                return _under_header(header, axes, body), says_mm
    return _without_header(path, _body(sheets[0], []), by_spaces), False


def _read_cells(path: Path) -> tuple[list[list[Cells]], bool]:
    """Return the rows of each sheet, and whether only spaces part their columns."""
    if path.suffix.lower() == ".xlsx":
        return list(read_workbook(path).values()), False
    lines = [line.strip(" ") for line in read_text(path).splitlines() if line.strip()]
    marks = [mark for mark in "\t;," if sum(line.count(mark) >= 2 for line in lines) > len(lines) / 2]
    if marks:
        return [split_rows(path, "\n".join(lines), marks[0])], False
    return [split_rows(path, "\n".join(" ".join(line.split()) for line in lines), " ")], True


def _body(rows: list[Cells], header: Cells) -> list[Cells]:
    """Leave out comments, a header that is repeated, and a line of text such as the title of a group of rows."""
    rows = [row for row in rows if any(row) and not _COMMENT.match(row[0]) and row != header]
    return [row for row in rows if any(row[1:]) or _number(row[0]) is not None]


def _axes(path: Path, header: Cells, above: Cells) -> dict[str, int]:
    """Find the columns of x, y and z. A title such as MNI may stand above the first of them."""
    letters = [_BESIDE_AN_AXIS.sub("", cell.lower()) for cell in header]
    spelling = next((axes for axes in ("xyz", "ras") if set(axes) <= set(letters)), None)
    if not spelling:
        return {}
    headings, title = [], ""
    for cell, own_title in zip_longest(header, above, fillvalue=""):
        title = own_title or title
        headings.append(f"{title} {cell}".lower())
    axes: dict[str, int] = {}
    for axis, letter in zip("xyz", spelling, strict=True):
        places = [place for place, own in enumerate(letters) if own == letter]
        in_mni = [place for place in places if "mni" in headings[place]]
        places = in_mni or [place for place in places if not re.search(r"\btal(airach)?\b|voxel", headings[place])]
        if len(places) > 1 and axes:  # papers also list a Z score
            places = [place for place in places if place == max(axes.values()) + 1]
        if len(places) != 1:
            raise InputError(f"{path}: it is not clear that any one '{letter}' is in MNI space. {_NEEDED}")
        axes[axis] = places[0]
    return axes


def _aligned(path: Path, header: Cells, rows: list[Cells], by_spaces: bool) -> list[Cells]:
    """Give each row as many cells as the header has, or refuse if it is not clear which are too many."""
    headings, width = [as_heading(cell) for cell in header], len(header)
    firsts = {row[0] for row in rows if row[0].isdecimal() and len(row) == width + 1 and row[-1]}
    if len(firsts) == len(rows):  # R and pandas give their row numbers no heading
        return [row[1:] for row in rows]
    if by_spaces and set(headings) & set(NAME_COLUMNS) and not set(headings) & set(NETWORK_COLUMNS):
        return [regrouped(row, headings) for row in rows]
    if long := next((row for row in rows if any(row[width:])), None):
        raise InputError(
            f"{path}: the line '{' '.join(long)}' has more cells than the header. Part the columns with tabs."
        )
    return rows


def _under_header(header: Cells, axes: dict[str, int], rows: list[Cells]) -> dict[str, Cells]:
    headings = [as_heading(cell) for cell in header]
    cells = [list(column[1:]) for column in zip_longest(header, *rows, fillvalue="")]

    def headed(names: tuple[str, ...]) -> list[Cells]:
        return [cells[headings.index(name)] for name in names if name in headings]

    names = headed(NAME_COLUMNS + _OTHER_NAME_COLUMNS)
    names.sort(key=lambda column: all(_number(cell) is not None for cell in column))  # words before numbers
    offered = {"name": names, "network": headed(NETWORK_COLUMNS), "radius": headed(("radius", "radius_mm"))}
    columns = {axis: cells[place] for axis, place in axes.items()}
    return columns | {role: candidates[0] for role, candidates in offered.items() if candidates}


def _without_header(path: Path, rows: list[Cells], by_spaces: bool) -> dict[str, Cells]:
    """Take three numbers a line, beside which may stand a running number and a name."""
    numbers = [[cell for cell in row if _number(cell) is not None] for row in rows]
    words = [[cell for cell in row if _number(cell) is None and cell not in ("", "-")] for row in rows]
    columns = [list(column) for column in zip(*numbers, strict=True)] if len(set(map(len, numbers))) == 1 else []
    if path.suffix.lower() == ".node":  # BrainNet Viewer adds a colour and a size
        columns = columns[:3]
    elif len(columns) > 3:  # drop a running number
        columns = [column for column in columns if set(np.diff(_numbers(path, "number", column))) != {1}]
    if len(columns) != 3:
        raise InputError(
            f"{path}: an atlas is an image or a table of coordinates, and it is not clear which columns hold those. "
            f"{_NEEDED} If this file names the regions of an image, give the image."
        )
    names = [" ".join(own if by_spaces else own[:1]) for own in words]
    return dict(zip("xyz", columns, strict=True)) | ({"name": names} if any(names) else {})
