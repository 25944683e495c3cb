"""Take what the participants table and the ``sessions.tsv`` files say about the sessions in use."""

from collections.abc import Iterable, Mapping, Sequence
from os.path import lexists
from pathlib import Path

from fbnapp.analysis.table.spelling import MEASURES, means_missing, simplified, value_key
from fbnapp.errors import InputError
from fbnapp.identifiers import Matcher
from fbnapp.inputs.sheets import Line, read_sheets

Sessions = Mapping[str, Sequence[str]]
"""The labels of each participant's sessions in use."""

_SESSION_COLUMNS = ("sessionid", "session", "ses", "sesid", "sessionlabel", "visit", "visitid", "timepoint")


def lines_in_use(lines: dict[str, list[Line]], columns: list[str], sessions: Sessions) -> dict[str, list[Line]]:
    """Keep the lines of the sessions in use, if the table has a line for each session.

    Someone who has lines for other sessions only is dropped: their diagnosis may have changed.
    """
    for ids in (column for name in _SESSION_COLUMNS for column in columns if simplified(column) == name):
        chosen = {s: _of_sessions(lines[s], ids, labels) for s, labels in sessions.items() if labels and s in lines}
        if any(chosen.values()) and any(len(_values(own, ids)) > 1 for own in lines.values()):
            break
    else:
        return lines

    # What never changes, such as sex, is often written on a person's first line only.
    lasting = [column for column in columns if _never_changes(column, lines)]
    kept = dict(lines)
    for subject, own in chosen.items():
        if not _values(lines[subject], ids):
            continue  # a line without a session holds for all of them
        if own:
            kept[subject] = own + [{column: line.get(column, "") for column in lasting} for line in lines[subject]]
        else:
            del kept[subject]
    return kept


def read_sessions_file(roots: Iterable[Path], subject: str, labels: Sequence[str]) -> list[Line]:
    """Return the lines of these sessions in the participant's ``sessions.tsv``, from the first root that has one."""
    paths = (root / f"sub-{subject}" / f"sub-{subject}_sessions.tsv" for root in roots)
    if not labels or not (path := next(filter(lexists, paths), None)):
        return []
    if not (sheets := read_sheets(path, ("sessionid",))):
        raise InputError(f"{path}: found no header with a column 'session_id'. Columns must be separated by tabs.")
    ids = next(column for column in sheets[0].columns if simplified(column) == "sessionid")
    chosen = _of_sessions(sheets[0].lines, ids, labels)
    return [{column: cell for column, cell in line.items() if column != ids} for line in chosen]


def _never_changes(column: str, lines: dict[str, list[Line]]) -> bool:
    return simplified(column) not in MEASURES and all(len(_values(own, column)) < 2 for own in lines.values())


def _of_sessions(lines: list[Line], ids: str, labels: Sequence[str]) -> list[Line]:
    match = Matcher(labels)
    return [line for line in lines if line.get(ids) and match(line[ids]) in labels]


def _values(lines: list[Line], column: str) -> set[str]:
    return {value_key(line[column]) for line in lines if not means_missing(line.get(column, ""))}
