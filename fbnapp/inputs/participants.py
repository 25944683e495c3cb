"""Find and read the participants table as people save it, and match its rows to the data."""

import io
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from os.path import lexists
from pathlib import Path
from statistics import fmean
from unicodedata import normalize

from fbnapp.cells import MISSING, as_number
from fbnapp.errors import InputError, did_you_mean, listing
from fbnapp.inputs.dataset import enclosing_dataset
from fbnapp.inputs.files import read_json, read_text, split_rows
from fbnapp.inputs.plain_tables import label_from
from fbnapp.limits import check_limit

Row = dict[str, str | None]

ID_COLUMNS = (
    *("participantid", "subid", "subjectid", "subject", "subj", "subjid"),
    *("participant", "sub", "id", "fileid", "scandirid"),
)
_UNKNOWN = MISSING | {"-9999", "-999", "no_filename", "-", "?", "--"}


@dataclass
class Table:
    """Rows by participant label. Cells are text, or ``None`` where a value is missing."""

    path: Path
    columns: list[str]
    rows: dict[str, Row]
    conflicts: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """Where someone is listed twice: the differing values, by participant and column."""

    def column(self, name: str, option: str) -> str:
        """Return the column that the user means by a name."""
        found = [name] if name in self.columns else [c for c in self.columns if simplified(c) == simplified(name)]
        if len(found) != 1:
            raise InputError(
                f"{self.path}: it has no column '{name}' for {option}.{did_you_mean(name, self.columns)} "
                f"Its columns are {listing(self.columns, 20)}."
            )
        return found[0]

    def recognise(self, names: Iterable[str]) -> list[str]:
        """Return the columns that have one of these simplified names and any value, in the order of the names."""
        named = [column for name in names for column in self.columns if simplified(column) == name]
        return [column for column in named if any(row.get(column) for row in self.rows.values())]

    def values(self, column: str, subjects: Iterable[str]) -> list[str | None]:
        """Return people's values, with one spelling for each: ``Control`` beside ``control``, ``1.0`` beside ``1``."""
        subjects = list(subjects)
        for subject in subjects:
            if differing := self.conflicts.get((subject, column)):
                raise InputError(
                    f"{self.path}: sub-{subject} is listed with {listing(differing)} in column '{column}'."
                )
        usual = self.spellings(column)
        cells = (self.rows.get(subject, {}).get(column) for subject in subjects)
        return [None if cell is None else usual[value_key(cell)] for cell in cells]

    def spellings(self, column: str) -> dict[str, str]:
        """Return the commonest spelling of each of a column's values, by its key."""
        counts = Counter(cell for row in self.rows.values() if (cell := row.get(column)))
        return {value_key(text): text for text, _ in reversed(counts.most_common())}

    def numbers(self, column: str, subjects: Iterable[str]) -> list[float | None] | None:
        """Return people's values as numbers, or ``None`` if the column is one of categories."""
        subjects = list(subjects)
        cells = self.values(column, subjects)
        numbers = [None if cell is None else as_number(cell) for cell in cells]
        words = [(s, cell) for s, cell, number in zip(subjects, cells, numbers, strict=True) if cell and number is None]
        if words and len(set(numbers)) > 5 and len(words) < len(subjects) / 2:
            raise InputError(
                f"{self.path}: column '{column}' holds numbers, but sub-{words[0][0]} has '{words[0][1]}'."
            )
        return None if words else numbers

    def levels(self, column: str) -> dict[str, str]:
        """Return what the table's JSON sidecar says that a column's codes mean."""
        sidecar = self.path.with_suffix(".json")
        entry = read_json(sidecar).get(column) if sidecar.exists() else None
        levels = entry.get("Levels") if isinstance(entry, dict) else None
        return {value_key(code): str(meaning) for code, meaning in levels.items()} if isinstance(levels, dict) else {}

    def add(self, subject: str, row: Row) -> None:
        """Merge a row into a participant's, and note the values that disagree."""
        known = self.rows.setdefault(subject, {})
        for column, value in row.items():
            old = known.get(column)
            if old and value and value_key(old) != value_key(value):
                self.conflicts[subject, column] = [f"'{old}'", f"'{value}'"]
            known[column] = old or value

    def replace(self, subject: str, column: str, cells: list[str]) -> None:
        """Put more specific values in the place of a participant's."""
        self.rows.get(subject, {}).pop(column, None)
        self.conflicts.pop((subject, column), None)
        for cell in cells:
            self.add(subject, {column: cell})


def simplified(name: str) -> str:
    """Reduce a column's name to its letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", name.casefold())


def value_key(text: str) -> str:
    """Return what all spellings of one value have in common."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(normalize("NFKC", text).casefold().split())).removesuffix(".")


def find_table(bids_dir: Path) -> list[Path]:
    """Return the participants table, or the files that hold one participant's row each, or nothing."""
    raw = enclosing_dataset(bids_dir)
    searches = [(folder, f"participants.{kind}") for folder in (bids_dir, raw) if folder for kind in ("tsv", "csv")]
    searches += [(bids_dir, "sourcedata/raw/participants.tsv"), (bids_dir, "derivatives/*/participants.tsv")]
    searches += [(folder, "[Pp]henotyp*.[ct]sv") for folder in (bids_dir, *bids_dir.resolve().parents[:2])]
    for folder, pattern in searches:
        found = sorted(folder.glob(pattern)) or [path for path in [folder / pattern] if path.is_symlink()]
        if len(found) > 1:
            raise InputError(
                f"{listing(found)} could each be the participants table. Name one with --participants-file."
            )
        if found:
            return found
    return sorted(bids_dir.glob("*/phenotypic.csv"))


def read_table(paths: list[Path], subjects: Collection[str], id_column: str | None = None) -> Table:
    """Read the table, with each row under the label that its participant has in the data."""
    names = (simplified(id_column),) if id_column else ID_COLUMNS
    advice = "Check --id-column." if id_column else "Name it with --id-column."
    wanted = f"'{id_column}'" if id_column else "such as 'participant_id'"
    parts = [_read_rows(path, names, f"an ID column {wanted}. {advice}") for path in paths]
    rows = [row for _, part in parts for row in part]
    if not rows:
        raise InputError(f"{paths[0]}: it has a header, but lists nobody.")
    check_limit("participants", len(rows), paths[0])
    table = Table(paths[0], parts[0][0], {})
    match = _Matcher(subjects)

    candidates = [column for name in names for column in table.columns if simplified(column) == name]
    ids = max(candidates, key=lambda column: len({match(row.get(column) or "") for row in rows} & {*subjects}))
    listed = {label_from(row.get(ids) or "") for row in rows}
    for row in rows:
        if simplified(identifier := row.get(ids) or ""):
            subject = match(identifier)  # it yields to a row that has exactly that label
            table.add((label_from(identifier) if subject in listed else subject) or identifier, row)
    if subjects and not table.rows.keys() & {*subjects}:
        raise InputError(
            f"{table.path}: no ID in column '{ids}' ({listing(table.rows, 3)}) matches the data's "
            f"({listing(subjects, 3)}). Name the right column with --id-column."
        )
    return table


def add_sessions(table: Table, bids_dir: Path, sessions: dict[str, list[str]], measures: Collection[str] = ()) -> None:
    """Add what each participant's ``sessions.tsv`` says about the sessions in use.

    Columns whose simplified names are among the ``measures`` are averaged over them. The others must agree.
    """
    roots = [root for root in dict.fromkeys([bids_dir, enclosing_dataset(bids_dir), table.path.parent]) if root]
    for subject, labels in sessions.items():
        paths = (root / f"sub-{subject}" / f"sub-{subject}_sessions.tsv" for root in roots)
        if not labels or not (path := next(filter(lexists, paths), None)):
            continue
        columns, rows = _read_rows(path, ("sessionid",), "a column 'session_id'.")
        ids, match = next(column for column in columns if simplified(column) == "sessionid"), _Matcher(labels)
        chosen = [row for row in rows if match(re.sub(r"(?i)^ses-", "", row[ids] or "")) in labels]
        for column in (column for column in columns if column != ids):
            name = next((known for known in table.columns if simplified(known) == simplified(column)), column)
            table.columns += [name] if name not in table.columns else []
            if cells := [cell for row in chosen if (cell := row[column])]:
                table.replace(subject, name, _averaged(cells) if simplified(name) in measures else cells)


def _averaged(cells: list[str]) -> list[str]:
    numbers = [number for cell in cells if (number := as_number(cell)) is not None]
    return [str(fmean(numbers))] if len(numbers) == len(cells) else cells


def _read_rows(path: Path, id_names: Collection[str], wanted: str) -> tuple[list[str], list[Row]]:
    """Return the columns and rows. The header is the first line that names an ID column, which shows the delimiter."""
    lines = io.StringIO(read_text(path)).readlines()
    for start, line in enumerate(lines[:30]):
        headers = {mark: split_rows(path, line, mark)[0] for mark in "\t,;|"}
        marks = [mark for mark, cells in headers.items() if any(simplified(cell) in id_names for cell in cells)]
        if marks:
            mark = max(marks, key=lambda mark: len(headers[mark]))
            header, *body = split_rows(path, "".join(lines[start:]), mark)
            return [name for name in header if name], _as_rows(path, header, body, start + 2)
    raise InputError(f"{path}: found no header with {wanted} Columns must be separated by tabs, commas or semicolons.")


def _as_rows(path: Path, header: list[str], body: list[list[str]], first_line: int) -> list[Row]:
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path}: it has two columns called '{repeated[0]}'.")
    rows = []
    for number, cells in enumerate(body, first_line):
        if any(cells[len(header) :]):
            raise InputError(f"{path}: line {number} has {len(cells)} cells, but the header has {len(header)}.")
        if any("\n" in cell and cell.count("\t") + cell.count(",") >= len(header) - 1 > 0 for cell in cells):
            raise InputError(f"{path}: a quotation mark in line {number} is not closed.")
        if any(cells) and cells != header and not re.match(r"#(?![A-Z/0]+[!?]?$)", cells[0]):  # "#N/A" is no comment
            cells = (cells + [""] * len(header))[: len(header)]
            rows.append({n: None if value_key(c) in _UNKNOWN else c for n, c in zip(header, cells, strict=True) if n})
    return rows


class _Matcher:
    """Finds the data's label for an ID, also where a spreadsheet has dropped leading zeros or changed the case."""

    def __init__(self, subjects: Collection[str]) -> None:
        self.exact = set(subjects)
        counts = Counter(map(self._loose, subjects))
        self.loose = {self._loose(subject): subject for subject in subjects if counts[self._loose(subject)] == 1}

    def __call__(self, identifier: str) -> str:
        label = label_from(re.sub(r"^(\d+)\.0$", r"\1", identifier))
        return label if label in self.exact else self.loose.get(self._loose(label), label)

    @staticmethod
    def _loose(label: str) -> str:
        return label.casefold().removeprefix("sub").lstrip("0")
