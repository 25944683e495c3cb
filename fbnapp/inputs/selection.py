"""The selection options, as one filter on entities that both levels apply."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fbnapp.config import Selection
from fbnapp.errors import InputError, did_you_mean, listing
from fbnapp.inputs.entities import Entities, entity_names, same_label, space_and_cohort, space_of
from fbnapp.inputs.files import read_json

_ANY = ("*", "<Query.ANY: 2>", "<Query.REQUIRED: 2>")
_NONE = (None, "<Query.NONE: 1>")
_SYNONYMS = {"res": "resolution", "den": "density", "description": "desc", "seg": "segmentation"}
_OTHER_QUERIES = {"t1w", "t2w", "flair", "roi", "fmap", "sbref"}
_SETTLED_BY_FORMAT = ("datatype", "suffix", "extension")


@dataclass(frozen=True)
class Filter:
    """The values that each entity may have. ``None`` stands for its absence, and ``*`` for any value."""

    allowed: dict[str, list[str | None]]

    @classmethod
    def of(cls, selection: Selection) -> Self:
        """Combine the filter file with the flags, which win."""
        allowed = _read_filter_file(selection.bids_filter_file) if selection.bids_filter_file else {}
        space, *modifiers = (selection.space or "").split(":")  # as in --output-spaces MNIPediatricAsym:cohort-2
        flags = {"session": selection.session_label, "task": [selection.task_id], "space": [space]}
        for modifier in modifiers:
            name, _, value = modifier.partition("-")
            flags[_SYNONYMS.get(name, name)] = [value]
        return cls(allowed | {name: list(values) for name, values in flags.items() if any(values)})

    def accepts(self, entities: Entities) -> bool:
        """Whether a run with these entities is selected."""
        return all(any(_matches(name, value, entities) for value in values) for name, values in self.allowed.items())

    def unmatched(self, runs: Iterable[Entities]) -> list[str]:
        """Return a message for each value that none of these runs has, as happens when it is mistyped."""
        runs = list(runs)
        messages = []
        for name, values in self.allowed.items():
            for value in values:
                if value is None or value == "*" or any(_matches(name, value, run) for run in runs):
                    continue
                there = sorted({label for run in runs if (label := label_of(name, run))})
                others = f", only {listing(there)}" if there else ""
                messages.append(f"No run has {name} '{value}'{others}.{did_you_mean(value, there)}")
        return messages

    def __str__(self) -> str:
        return ", ".join(f"{name} {' or '.join(map(str, values))}" for name, values in self.allowed.items())


def label_of(name: str, entities: Entities) -> str | None:
    """Return the value by which a run is selected."""
    return (entities | space_and_cohort(entities) if name in ("space", "cohort") else entities).get(name)


def _matches(name: str, value: str | None, entities: Entities) -> bool:
    if name == "space" and value and "+" in value:
        return space_of(entities) == space_of({"space": value})
    label = label_of(name, entities)
    return label is not None if value == "*" else same_label(name, label, value)


def _read_filter_file(path: Path) -> dict[str, list[str | None]]:
    allowed = {}
    queries = read_json(path)
    query = queries.get("bold", {} if queries.keys() <= _OTHER_QUERIES else None)
    if not isinstance(query, dict):
        raise InputError(f'{path}: it has no "bold" entry, such as {{"bold": {{"session": "01"}}}}.')
    for key, values in query.items():
        name = _SYNONYMS.get(key, key)
        if name in _SETTLED_BY_FORMAT or values == "<Query.OPTIONAL: 3>":
            continue
        if name not in entity_names():
            raise InputError(f"{path}: '{key}' is not an entity.{did_you_mean(key, entity_names())}")
        allowed[name] = [_value(value) for value in (values if isinstance(values, list) else [values])]
    return allowed


def _value(value: Any) -> str | None:
    if value in _NONE:
        return None
    return "*" if value in _ANY else str(value)
