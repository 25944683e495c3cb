"""Find and read the participants table as people save it, and match its rows to the data."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fbnapp.analysis.table.people import People, Row, add_cells
from fbnapp.analysis.table.roles import LABEL_COLUMNS
from fbnapp.analysis.table.spelling import ID_COLUMNS, means_missing, simplified
from fbnapp.errors import InputError, listing
from fbnapp.identifiers import Matcher, label_from
from fbnapp.inputs.dataset import enclosing_dataset
from fbnapp.inputs.files import read_json
from fbnapp.inputs.sessions import Sessions, lines_in_use, read_sessions_file
from fbnapp.inputs.sheets import Line, Sheet, read_sheets
from fbnapp.limits import check_limit

if TYPE_CHECKING:
    import pandas as pd


def find_table(bids_dir: Path, id_column: str | None = None, wanted: str | None = None) -> list[Path]:
    """Return the participants table, or the files that hold one participant's row each, or nothing.

    Pipelines leave tables of their own, so the first is taken that has the ``wanted`` column, by default a label.
    """
    places = list(_candidates(bids_dir))
    own_files = sorted(bids_dir.glob("*/phenotypic.csv"))
    if sum(map(len, places)) + bool(own_files) > 1:
        for paths in places:
            if useful := [path for path in paths if _may_have(path, id_column, wanted)]:
                return _only(useful)
        if own_files and _may_have(own_files[0], id_column, wanted):
            return own_files
    return _only(places[0]) if places else own_files


def read_table(
    paths: list[Path],
    subjects: Collection[str],
    id_column: str | None = None,
    wanted: str | None = None,
    sessions: Sessions | None = None,
    bids_dir: Path | None = None,
) -> People:
    """Read the table, with each row under the label that its participant has in the data.

    ``wanted`` chooses among a workbook's sheets, as in `find_table`. Only the rows of the ``sessions`` are taken, and
    what a participant's ``sessions.tsv`` says about these overrides the table.
    """
    sheets = [_read_sheet(path, id_column, wanted) for path in paths]
    columns = list(dict.fromkeys(column for sheet in sheets for column in sheet.columns))
    sessions = sessions or {}
    lines = _by_participant(paths[0], sheets, subjects, id_column) if paths else {}
    rows = _rows_in_use(lines, columns, sessions)

    roots = [bids_dir, enclosing_dataset(bids_dir)] if bids_dir else []
    roots += [path.parent for path in paths[:1]]
    for subject, labels in sessions.items():
        if specific := _merged(read_sessions_file(filter(None, roots), subject, labels), columns):
            rows[subject] = rows.get(subject, {}) | specific
    levels, units = _read_sidecar(paths[0].with_suffix(".json"), columns) if paths else ({}, {})
    return People(str(paths[0] if paths else bids_dir), columns, rows, levels, units, _with_several(sessions))


def read_frame(frame: "pd.DataFrame", subjects: Collection[str], id_column: str | None, sessions: Sessions) -> People:
    """Read a data frame as :func:`read_table` reads a file. Without an ID column, its index holds the IDs."""
    if not any(simplified(str(name)) in _id_names(id_column) for name in frame.columns):
        frame = frame.rename_axis(id_column or "participant_id").reset_index()
    table = People.from_frame(frame, [str(row) for row in range(len(frame))])
    lines = [{column: "".join(row.get(column, [])) for column in table.columns} for row in table.rows.values()]
    by_participant = _by_participant(Path(table.name), [Sheet("", table.columns, lines)], subjects, id_column)
    return replace(
        table, rows=_rows_in_use(by_participant, table.columns, sessions), several_sessions=_with_several(sessions)
    )


def _rows_in_use(lines: dict[str, list[Line]], columns: list[str], sessions: Sessions) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for subject, own in lines_in_use(lines, columns, sessions).items():
        for line in own:
            add_cells(rows.setdefault(subject, {}), line)
    return rows


def _with_several(sessions: Sessions) -> set[str]:
    return {subject for subject, labels in sessions.items() if len(labels) > 1}


def _candidates(bids_dir: Path) -> Iterator[list[Path]]:
    """Yield what is found in each place where the table may be, the likeliest first."""
    folders = filter(None, (bids_dir, enclosing_dataset(bids_dir)))
    searches = [(folder, f"participants.{kind}") for folder in folders for kind in ("tsv", "csv", "xlsx")]
    searches += [(bids_dir, "sourcedata/raw/participants.tsv"), (bids_dir, "derivatives/*/participants.tsv")]
    for folder in (bids_dir, *bids_dir.resolve().parents[:2]):
        searches += [(folder, "[Pp]henotyp*.[ct]sv"), (folder, "[Pp]henotyp*.xlsx")]
    for folder, pattern in searches:
        if found := sorted(folder.glob(pattern)) or [path for path in [folder / pattern] if path.is_symlink()]:
            yield found


def _only(paths: list[Path]) -> list[Path]:
    if len(paths) > 1:
        raise InputError(f"{listing(paths)} could each be the participants table. Name one with --participants-file.")
    return paths


def _may_have(path: Path, id_column: str | None, wanted: str | None) -> bool:
    try:
        return any(_has_values(sheet, wanted) for sheet in read_sheets(path, _id_names(id_column)))
    except InputError:
        return True  # a damaged table is reported when it is read, and never passed over for an older one


def _has_values(sheet: Sheet, wanted: str | None) -> bool:
    names = (simplified(wanted),) if wanted else LABEL_COLUMNS
    columns = [column for column in sheet.columns if simplified(column) in names]
    return any(not means_missing(line[column]) for column in columns for line in sheet.lines)


def _id_names(id_column: str | None) -> tuple[str, ...]:
    return (simplified(id_column),) if id_column else ID_COLUMNS


def _read_sheet(path: Path, id_column: str | None, wanted: str | None) -> Sheet:
    if not (sheets := read_sheets(path, _id_names(id_column))):
        advice = "Check --id-column." if id_column else "Name it with --id-column, or give it that heading."
        name = f"'{id_column}'" if id_column else "such as 'participant_id'"
        raise InputError(
            f"{path}: found no header with an ID column {name}. {advice} "
            "Columns must be separated by tabs, commas or semicolons."
        )
    useful = [sheet for sheet in sheets if _has_values(sheet, wanted)]
    if len(useful) > 1:
        raise InputError(
            f"{path}: the sheets {listing(repr(sheet.title) for sheet in useful)} could each be the participants "
            "table. Save the right one as CSV, and name that with --participants-file."
        )
    return useful[0] if useful else max(sheets, key=lambda sheet: len(sheet.lines))


def _by_participant(
    path: Path, sheets: list[Sheet], subjects: Collection[str], id_column: str | None
) -> dict[str, list[Line]]:
    lines = [line for sheet in sheets for line in sheet.lines]
    if not lines:
        raise InputError(f"{path}: it has a header, but lists nobody.")
    check_limit("participants", len(lines), path)
    match = Matcher(subjects)
    candidates = [column for name in _id_names(id_column) for column in sheets[0].columns if simplified(column) == name]
    ids = max(candidates, key=lambda column: len({match(line.get(column, "")) for line in lines} & {*subjects}))
    listed = {label_from(line.get(ids, "")) for line in lines}

    grouped: dict[str, list[Line]] = {}
    for line in lines:
        identifier = line.get(ids, "")
        if simplified(identifier) and not means_missing(identifier):
            subject = match(identifier)
            if subject in listed:  # a loose match yields to a row that has exactly that label
                subject = label_from(identifier)
            grouped.setdefault(subject or identifier, []).append(line)
    if subjects and not grouped.keys() & {*subjects}:
        raise InputError(
            f"{path}: no ID in column '{ids}' ({listing(grouped, 3)}) matches the data's "
            f"({listing(subjects, 3)}). Name the right column with --id-column."
        )
    return grouped


def _merged(lines: list[Line], columns: list[str]) -> Row:
    """Return the values of some sessions under the table's names. Columns that the table lacks are added to it."""
    row: Row = {}
    for line in lines:
        for column, cell in line.items():
            name = next((known for known in columns if simplified(known) == simplified(column)), column)
            if name not in columns:
                columns.append(name)
            if not means_missing(cell):
                add_cells(row, {name: cell})
    return row


def _read_sidecar(path: Path, columns: list[str]) -> tuple[dict[str, dict[str, str]], dict[str, str]]:
    """Return the ``Levels`` and the ``Units`` of the columns that have them."""
    entries = read_json(path) if path.exists() else {}
    loosely = {simplified(name): entry for name, entry in entries.items()}
    levels, units = {}, {}
    for column in columns:
        entry = entries.get(column) or loosely.get(simplified(column))
        if not isinstance(entry, dict):
            continue
        if isinstance(entry.get("Levels"), dict):
            levels[column] = {code: _level_text(level) for code, level in entry["Levels"].items()}
        if isinstance(entry.get("Units"), str):
            units[column] = entry["Units"]
    return levels, units


def _level_text(level: object) -> str:
    """BIDS gives a level's meaning as text, or as an object with a ``Description``."""
    return str(level.get("Description", "") if isinstance(level, dict) else level)
