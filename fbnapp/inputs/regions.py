"""Read the names of an atlas's regions from its label file."""

import re
from pathlib import Path

from fbnapp.cells import MISSING, as_number
from fbnapp.errors import InputError, listing
from fbnapp.inputs.files import read_text, split_rows
from fbnapp.regions import Region, named_region, with_unique_names

_NAME_COLUMNS = ("name", "region_name", "roi_name", "label_name", "label", "roi_label", "region", "roi")
_INDEX_COLUMNS = ("index", "id", "value", "number", "roi_id", "region_id", "label_id")
_NETWORK_COLUMNS = ("network", "network_label", "lobe")


def read_regions(path: Path, values: list[int]) -> list[Region]:
    """Read a ``dseg.tsv``, a lookup table, a Workbench list or plain names, for an image with these values."""
    regions = sorted((region for region in _listed(path, values) if region.index > 0), key=lambda region: region.index)
    if unnamed := sorted(set(values) - {region.index for region in regions}):
        raise InputError(f"{path}: it has no name for the atlas image's values {listing(unnamed)}.")
    if len({region.index for region in regions}) < len(regions):
        raise InputError(f"{path}: it lists an index twice.")
    return with_unique_names(regions)


def _listed(path: Path, values: list[int]) -> list[Region]:
    lines = [line for line in read_text(path).splitlines() if line.strip(" \t,;") and not line.startswith("#")]
    delimiter = next((mark for mark in "\t;," if all(mark in line for line in lines[-2:])), None)
    rows = split_rows(path, "\n".join(lines), delimiter) if delimiter else [line.split() for line in lines]
    rows = [row for row in rows if any(row)]
    for start, row in enumerate(rows[:5], 1):
        header = [re.sub(r"[ .]", "_", cell.lower()) for cell in row]
        # Without a delimiter, "ROI 1" is a name and no header.
        if {*header} & {*_NAME_COLUMNS} and (delimiter or {*header} & {*_INDEX_COLUMNS}):
            return _from_columns(path, header, rows[start:], values)

    numbered = [len(row) > 1 and row[0].isdecimal() for row in rows]
    if all(numbered):
        return [named_region(int(row[0]), row[1] if delimiter else _words(row[1:])) for row in rows]
    if len(rows) % 2 == 0 and all(len(row) == 5 and row[0].isdecimal() for row in rows[1::2]):
        return [named_region(int(code[0]), " ".join(name)) for name, code in zip(rows[::2], rows[1::2], strict=True)]
    if delimiter and all(len(row) > 1 and row[-1].isdecimal() and not row[-2].isdecimal() for row in rows):
        return [named_region(int(row[-1]), row[-2]) for row in rows]
    if sum(numbered) > len(rows) / 2 or (delimiter == "\t" and any(any(row[1:]) for row in rows)):
        raise InputError(f"{path}: it is not clear which column holds the names. Head the columns 'index' and 'name'.")
    names = [" ".join(line.strip(' \t,;"').split()) for line in lines]
    return _in_order(path, names[names[0].lower() in _NAME_COLUMNS :], values)


def _from_columns(path: Path, header: list[str], rows: list[list[str]], values: list[int]) -> list[Region]:
    columns = {name: [row[i] if i < len(row) else "" for row in rows] for i, name in enumerate(header)}
    offered = [columns[name] for name in _NAME_COLUMNS if name in columns]
    # A column called "label" or "roi" holds names in some tables, and the image's values in others.
    numeric = [cells for cells in offered if all(cell.isdecimal() for cell in cells)]
    names = next((cells for cells in offered if cells not in numeric), offered[0])
    indices = next(iter([columns[name] for name in _INDEX_COLUMNS if name in columns] + numeric), None)
    networks = next((columns[name] for name in _NETWORK_COLUMNS if name in columns), [""] * len(rows))
    if indices is None:
        network_of = dict(zip(names, networks, strict=True))
        return [_grouped(r.index, r.name, network_of[r.name]) for r in _in_order(path, names, values)]
    numbers = [as_number(index) for index in indices]
    if odd := [index for index, n in zip(indices, numbers, strict=True) if n is None or not n.is_integer()]:
        raise InputError(f"{path}: the index '{odd[0]}' is not a whole number.")
    return [_grouped(int(n or 0), name, network) for n, name, network in zip(numbers, names, networks, strict=True)]


def _grouped(index: int, name: str, network: str) -> Region:
    return named_region(index, name, None if network.lower() in MISSING else network)


def _in_order(path: Path, names: list[str], values: list[int]) -> list[Region]:
    names = names[1:] if names and names[0].lower() in ("background", "unknown") else names
    if len(names) not in (len(values), values[-1]):
        raise InputError(f"{path}: it lists {len(names)} names, but the atlas image has {len(values)} regions.")
    indices = values if len(names) == len(values) else range(1, len(names) + 1)
    return [named_region(index, name) for index, name in zip(indices, names, strict=True)]


def _words(cells: list[str]) -> str:
    """Join the words of a name, without the four colour values that lookup tables put after it."""
    return " ".join(cells[:-4] if len(cells) > 4 and all(cell.isdigit() for cell in cells[-4:]) else cells)
