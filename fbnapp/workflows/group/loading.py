"""Open what the participant level wrote as a study."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pandas as pd

from fbnapp.analysis.members import NO_RESULTS
from fbnapp.analysis.options import OF_LOADING
from fbnapp.analysis.study import Source, Study
from fbnapp.analysis.table.people import People
from fbnapp.config import Settings, checked
from fbnapp.derivatives.layout import subjects_in
from fbnapp.errors import InputError, UsageError, did_you_mean, listing
from fbnapp.inputs.files import read_json
from fbnapp.inputs.participants import find_table, read_frame, read_table
from fbnapp.inputs.sessions import Sessions
from fbnapp.workflows.group.scans import choose_scans

_SELECTING = ("participant_label", *OF_LOADING)


def load(
    output_dir: str | os.PathLike[str],
    participants: str | os.PathLike[str] | pd.DataFrame | None = None,
    *,
    bids_dir: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Study:
    """Open what the participant level wrote. The time series stay on disk until they are needed.

    Parameters
    ----------
    output_dir : the participant level's ``OUTPUT_DIR``
    participants : the participants table, as a file or a data frame. By default it is found in ``bids_dir``.
    bids_dir : the input dataset, by default the one that the participant level read, if it is still there
    options : the command's options that choose among scans and tables: ``participant_label``, ``session_label``,
        ``task_id``, ``space``, ``bids_filter_file``, ``atlases``, ``id_column`` and ``label_column``
    """
    known = (*_SELECTING, "label_column")
    if unknown := [name for name in options if name not in known]:
        raise UsageError(
            f"'{unknown[0]}' is not an option of load.{did_you_mean(unknown[0], known)} There are {listing(known, 20)}."
        )
    output = Path(output_dir)
    if not output.is_dir():
        raise InputError(f"{output}: no such folder. Run the participant level first.")
    frame = participants if isinstance(participants, pd.DataFrame) else None
    if frame is None and participants is not None:
        options["participants_file"] = participants
    given = {name: checked(name, value) for name, value in options.items() if value is not None}
    return load_study(Settings.of(Path(bids_dir or _input_of(output)), output, "group", **given), frame)


def load_study(settings: Settings, frame: pd.DataFrame | None = None, need_table: bool = False) -> Study:
    """Choose the scans, and read the table that describes their people."""
    (atlas, *others), unusable = choose_scans(settings)
    sessions = {subject: labels for own in (*others, atlas) for subject, labels in own.session_labels().items()}
    if frame is None:
        table = find_and_read_table(settings, sessions, unusable, need_table)
    else:
        table = read_frame(frame, [*sessions, *unusable], settings.labels.id_column, sessions)
    description = settings.bids_dir / "dataset_description.json"
    source = Source(
        name=read_json(description).get("Name") if description.exists() else None,
        without_scans=dict.fromkeys(set(subjects_in(settings.bids_dir)) - sessions.keys(), NO_RESULTS) | unusable,
        sessions=sessions,
        settings={name: value for name, value in settings.by_name().items() if name in _SELECTING},
        label_column=settings.labels.label_column,
    )
    return Study.from_parts(table, atlas, source, {own.provenance.atlas: own for own in others})


def find_and_read_table(settings: Settings, sessions: Sessions, others: Collection[str], needed: bool) -> People:
    """Read the participants table, for the people with these sessions and the others in the data."""
    labels, bids_dir = settings.labels, settings.bids_dir
    given = labels.participants_file
    if not bids_dir.is_dir() and not given:
        raise UsageError(f"{bids_dir}: no such folder.")
    if not bids_dir.is_dir() and any(sessions.values()):
        raise UsageError(
            f"{bids_dir}: no such folder. The scans have sessions, and a sessions.tsv there would override {given}. "
            "Give the dataset as BIDS_DIR or, if it has no such files, an empty folder."
        )
    paths = [given] if given else find_table(bids_dir, labels.id_column, labels.label_column)
    if not paths and needed:
        raise InputError(f"{bids_dir}: it has no participants.tsv. Name the table with --participants-file.")
    return read_table(paths, [*sessions, *others], labels.id_column, labels.label_column, sessions, bids_dir)


def _input_of(output: Path) -> Path:
    """Return the dataset that the outputs link to or, if that is gone, the outputs themselves, which hold no input."""
    description = output / "dataset_description.json"
    link = read_json(description).get("DatasetLinks", {}).get("input") if description.exists() else None
    linked = Path(url2pathname(urlsplit(link).path)) if link else output
    return linked if linked.is_dir() else output
