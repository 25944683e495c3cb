"""Find an atlas's label file, and read the names of its regions from it."""

import re
from itertools import takewhile, zip_longest
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from fbnapp.cells import MISSING, as_number
from fbnapp.errors import InputError, listing
from fbnapp.inputs.entities import Entities, applies_to, parse, without
from fbnapp.inputs.files import filled_width, read_text, split_rows
from fbnapp.regions import Region, named_region, with_unique_names

Cells = list[str]

LABEL_FILE_SUFFIXES = (".tsv", ".csv", ".txt")
FOLDERS_TO_INHERIT_FROM = 3
_SEGMENTATIONS = ("dseg", "probseg")
_LABEL_FILE_ENDING = re.compile(r"([_.-](labels?|names|lut))?(\.nii(\.gz)?)?$", re.IGNORECASE)
NAME_COLUMNS = (
    *("name", "region_name", "roi_name", "label_name", "difumo_names"),
    *("label", "roi_label", "region", "roi"),
)
_INDEX_COLUMNS = ("index", "id", "value", "number", "roi_id", "region_id", "label_id", "component")
NETWORK_COLUMNS = (
    *("network", "network_label", "network_name", "netname", "net_name", "yeo_networks7"),
    *("community", "community_yeo", "system", "suggested_system", "lobe"),
)
_BACKGROUND = re.compile(
    r"0?|bg|na|nan|null|none|nothing|empty|void|air|outside(brain)?|(no|non)(label|region|brain)|clearlabel"
    r"|(un|not)(known|label+ed|defined|assigned|classified)|background.*|medialwall"
)
_LAST_LINE_FOR_A_HEADER = 5
_RGB, _RGBA = 3, 4  # how many numbers a colour takes


class _Table(NamedTuple):
    """The columns of a label file."""

    names: Cells
    indices: Cells | None = None
    """The column that is headed or placed as the index."""
    others: tuple[Cells, ...] = ()
    """Columns that may hold the image's values instead. AAL lists both a running number and a code."""
    networks: Cells | None = None


def find_label_file(image: Path) -> Path | None:
    """Find the names: by BIDS inheritance, or in the table whose name is the longest start of the image's."""
    entities = parse(image.name)
    folders = image.parents[:FOLDERS_TO_INHERIT_FROM] if entities.get("suffix") in _SEGMENTATIONS else ()
    for folder in folders:
        # The image's own suffix comes first, and so wins a tie.
        suffixes = sorted(_SEGMENTATIONS, key=lambda suffix: suffix != entities["suffix"])
        tables = [path for suffix in suffixes for path in sorted(folder.glob(f"*{suffix}.tsv"))]
        tables = [path for path in tables if _is_inherited(path, entities)]
        if tables:
            return max(tables, key=lambda path: len(parse(path.name).items() & entities.items()))
    starts = {
        _LABEL_FILE_ENDING.sub("", path.stem): path
        for path in sorted(image.parent.iterdir())
        if path.suffix.lower() in LABEL_FILE_SUFFIXES
    }
    fitting = [start for start in starts if re.match(rf"{re.escape(start)}[_.]", image.name, re.IGNORECASE)]
    # Of two that differ only in letter case, take the one that is spelled as the image is.
    return starts[max(fitting, key=lambda start: (len(start), image.name.startswith(start)))] if fitting else None


def _is_inherited(table: Path, image: Entities) -> bool:
    """A name without entities, such as ``Other_dseg.tsv``, would otherwise apply to every image."""
    entities = without(parse(table.name), ("suffix", "extension"))
    is_bids = bool(entities) or table.stem in _SEGMENTATIONS
    return is_bids and applies_to(without(entities, ("space", "template", "cohort", "resolution")), image)


def read_regions(path: Path, values: list[int]) -> list[Region]:
    """Read a ``dseg.tsv``, a lookup table, a Workbench list or plain names, for an image with these values."""
    table = _read_table(path)
    networks = [None if cell.lower() in MISSING else cell for cell in table.networks or [""] * len(table.names)]
    rows = zip(_indices(path, table, values), table.names, networks, strict=True)
    regions = sorted((named_region(*row) for row in rows if row[0] > 0), key=lambda region: region.index)
    if unnamed := sorted(set(values) - {region.index for region in regions}):
        raise InputError(f"{path}: it has no name for the atlas image's values {listing(unnamed)}.")
    if len({region.index for region in regions}) < len(regions):
        raise InputError(f"{path}: it lists an index twice.")
    return with_unique_names(regions)


def networks_by_name(path: Path) -> dict[str, str]:
    """Return the network that a label file gives each region, if it gives any."""
    table = _read_table(path)
    return {
        name: cell for name, cell in zip(table.names, table.networks or [], strict=False) if cell.lower() not in MISSING
    }


def as_heading(cell: str) -> str:
    """Spell a column's name as the lists above do."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _indices(path: Path, table: _Table, values: list[int]) -> list[int]:
    """Return the value that each row has in the image."""
    if odd := [cell for cell in table.indices or [] if _whole_number(cell) is None]:
        raise InputError(f"{path}: the index '{odd[0]}' is not a whole number.")
    stated = [_whole_number(cell) or 0 for cell in table.indices or []]
    if stated and _fits(stated, table.names, values):
        return stated
    columns = [[number for cell in cells if (number := _whole_number(cell)) is not None] for cells in table.others]
    columns = [numbers for numbers in columns if len(set(numbers)) == len(table.names)]
    for numbers in columns:
        if _fits(numbers, table.names, values):
            raised = [index + 1 for index in stated]
            if 0 in stated and raised != numbers and set(values) <= set(raised):
                raise InputError(
                    f"{path}: its index counts from 0, and another column numbers the regions differently. "
                    "Keep only the names and the image's values, and head them 'name' and 'index'."
                )
            return numbers
    if table.indices is None:
        if columns and sorted(number + 1 for number in columns[0]) == values:  # pandas gives its index no heading
            return _counted_from_one(path, columns[0], table.names, values)
        return _in_order(path, table.names, values)
    return _counted_from_one(path, stated, table.names, values)


def _fits(indices: list[int], names: Cells, values: list[int]) -> bool:
    return set(values) <= set(indices) and not _region_at_zero(indices, names)


def _counted_from_one(path: Path, indices: list[int], names: Cells, values: list[int]) -> list[int]:
    """Renumber a table that counts its regions from 0, as FSL's do. In an image, 0 is the background."""
    if not (first := _region_at_zero(indices, names)):
        return indices
    shifted = [index + 1 for index in indices]
    if set(values) <= set(shifted) and not set(values) <= set(indices):
        return shifted
    raise InputError(
        f"{path}: index 0 is named '{first}', but 0 is the background of an atlas image. If '{first}' is a region, "
        "add 1 to every index. If it is the background, delete its row."
    )


def _in_order(path: Path, names: Cells, values: list[int]) -> list[int]:
    background = [0] if names and names[0] and _is_background(names[0]) else []
    count = len(names) - len(background)
    if count not in (len(values), values[-1]):
        raise InputError(f"{path}: it lists {count} names, but the atlas image has {len(values)} regions.")
    return [*background, *(values if count == len(values) else range(1, count + 1))]


def _region_at_zero(indices: list[int], names: Cells) -> str | None:
    at_zero = (name for index, name in zip(indices, names, strict=True) if index == 0)
    return next((name for name in at_zero if not _is_background(name)), None)


def _is_background(name: str) -> bool:
    return bool(_BACKGROUND.fullmatch(re.sub(r"[\W_]", "", name.lower())))


def _whole_number(cell: str) -> int | None:
    number = as_number(cell)
    return int(number) if number is not None and number.is_integer() else None


def _read_table(path: Path) -> _Table:
    lines = [line for line in read_text(path).splitlines() if line.strip(" \t,;") and not line.startswith("#")]
    delimiter = next((mark for mark in "\t;," if all(mark in line for line in lines[-2:])), None)
    rows = split_rows(path, "\n".join(lines), delimiter) if delimiter else [line.split() for line in lines]
    width = max(map(filled_width, rows), default=0)
    rows = [row[:width] for row in rows if any(row)]
    if not rows:
        return _Table([], [])
    for start, row in enumerate(rows[:_LAST_LINE_FOR_A_HEADER], 1):
        header = [as_heading(cell) for cell in row]
        # Without a delimiter, "ROI 1" is a name and no header.
        if {*header} & {*NAME_COLUMNS} and (delimiter or {*header} & {*_INDEX_COLUMNS}):
            body = rows[start:] if delimiter else [regrouped(words, header) for words in rows[start:]]
            return _with_header(header, body)

    numbered = [len(row) > 1 and _whole_number(row[0]) is not None for row in rows]
    if all(numbered):
        return _numbered(rows if delimiter else _split_around_names(rows))
    if len(rows) % 2 == 0 and all(len(row) == 1 + _RGBA and row[0].isdecimal() for row in rows[1::2]):  # Workbench
        return _Table([" ".join(name) for name in rows[::2]], [row[0] for row in rows[1::2]])
    # AAL's ROI_MNI_V4.txt has an abbreviation, a name and a code.
    if delimiter and all(map(_ends_in_name_and_code, rows)):
        return _Table([row[-2] for row in rows], [row[-1] for row in rows])
    if sum(numbered) > len(rows) / 2 or (delimiter == "\t" and any(any(row[1:]) for row in rows)):
        raise InputError(f"{path}: it is not clear which column holds the names. Head the columns 'index' and 'name'.")
    names = [" ".join(line.strip(' \t,;"').split()) for line in lines]
    return _Table(names[1:] if names[0].lower() in NAME_COLUMNS else names)


def _ends_in_name_and_code(row: Cells) -> bool:
    return len(row) > 1 and bool(row[-2]) and as_number(row[-2]) is None and _whole_number(row[-1]) is not None


def _with_header(header: Cells, rows: list[Cells]) -> _Table:
    columns = {name: [row[i] if i < len(row) else "" for row in rows] for i, name in enumerate(header)}
    offered = [columns[name] for name in NAME_COLUMNS if name in columns]
    # A column called "label" or "roi" holds names in some tables, and the image's values in others.
    numeric = [cells for cells in offered if _are_numbers(cells)]
    names = next((cells for cells in offered if cells not in numeric), offered[0])
    indices = next(iter([columns[name] for name in _INDEX_COLUMNS if name in columns] + numeric), None)
    networks = next((columns[name] for name in NETWORK_COLUMNS if name in columns), None)
    return _Table(names, indices, tuple(columns.values()), networks)


def _numbered(rows: list[Cells]) -> _Table:
    """Read rows that start with an index. The names are in the first column that is not all numbers."""
    indices, *others = (list(column) for column in zip_longest(*rows, fillvalue=""))
    names = next((cells for cells in others if any(cells) and not _are_numbers(cells)), others[0])
    return _Table(names, indices, tuple(others))


def _are_numbers(cells: Cells) -> bool:
    return all(as_number(cell) is not None for cell in cells)


def regrouped(words: Cells, header: Cells) -> Cells:
    """Where spaces part the columns, words beyond the header's count belong to the name."""
    start = header.index(next(name for name in NAME_COLUMNS if name in header))
    end = start + 1 + max(len(words) - len(header), 0)
    return [*words[:start], " ".join(words[start:end]).strip('"'), *words[end:]]


def _split_around_names(rows: list[Cells]) -> list[Cells]:
    """Turn the words of each line into an index, a name, and the code or colour that stands beside the name."""
    # ITK-SNAP puts the colour between the index and the name.
    before = 1 if any(map(_are_numbers, rows)) else min(map(_leading_numbers, rows))
    texts = [row[before:] for row in rows]
    columns_after = _count_columns_after([row[0] for row in rows], texts)
    split = []
    for row, words in zip(rows, texts, strict=True):
        end = len(words) - columns_after if _trailing_numbers(words) >= columns_after else len(words)
        split.append([*row[:before], " ".join(words[:end]).strip('"'), *words[end:]])
    return split


def _count_columns_after(indices: Cells, texts: list[Cells]) -> int:
    """Tell a colour or a code at the end of the lines from the number in a name such as ``Area 17``."""
    counts = [_trailing_numbers(words) for words in texts]
    if mode(counts) >= _RGB:
        return min(mode(counts), _RGBA)
    numbered = [(index, words) for index, words, count in zip(indices, texts, counts, strict=True) if count]
    repeats_index = all(words[-1] == index for index, words in numbered)  # AAL3 does so in most lines, not in all
    is_column = len(numbered) == len(texts) or (repeats_index and len(numbered) > 1)
    names_differ_without = len({tuple(words[:-1]) for _, words in numbered}) == len(numbered)
    return 1 if is_column and names_differ_without else 0


def _trailing_numbers(words: Cells) -> int:
    """Count the numbers at the end. The first word is always part of the name."""
    return _leading_numbers(list(reversed(words[1:])))


def _leading_numbers(words: Cells) -> int:
    return len(list(takewhile(lambda word: as_number(word) is not None, words)))
