"""BIDS file names, through pybids. Its stock configuration drops entities that these derivatives use."""

from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, TypeAlias

from bids.layout import parse_file_entities
from bids.layout.models import Config
from bids.layout.writing import build_path

Entities: TypeAlias = dict[str, str]

RUN_WITHIN_SCAN = ("run", "direction")
GRID = ("space", "cohort", "resolution", "density")
ACQUISITION = ("subject", "session", "task", "acquisition", "ceagent", "reconstruction", "direction", "run", "chunk")
OUTPUT = (*ACQUISITION, "echo", "part", *GRID)
"""The entities of a source that its derivatives keep."""


@cache
def _config() -> Any:
    return Config.load(str(files(__package__) / "entities.json"))


def entity_names() -> list[str]:
    """Return the long names of the entities that are understood."""
    return list(_config().entities)


def parse(name: str) -> Entities:
    """Return a file name's entities by their long names, with its suffix and extension. Labels stay text."""
    return dict(parse_file_entities(name, entities=_config().entities.values()))


def stem(entities: Entities) -> str:
    """Return the start of a file name, from ``sub-`` up to the atlas."""
    return _stem(tuple(entities.items()))


@lru_cache(maxsize=256)
def _stem(entities: tuple[tuple[str, str], ...]) -> str:
    return str(build_path(dict(entities), _config().default_path_patterns))


def only(entities: Entities, names: Iterable[str]) -> Entities:
    """Keep the named entities."""
    return {name: entities[name] for name in names if name in entities}


def without(entities: Entities, names: Iterable[str]) -> Entities:
    """Drop the named entities."""
    return {name: value for name, value in entities.items() if name not in names}


def space_of(entities: Entities) -> str | None:
    """Return a file's space as ``--output-spaces`` spells it. Each cohort of a template is a space of its own."""
    named = space_and_cohort(entities)
    return f"{named['space']}:cohort-{named['cohort']}" if "cohort" in named else named.get("space")


def space_and_cohort(entities: Entities) -> Entities:
    """Return these two entities, as far as a file has them. NiBabies joins them, as in ``space-MNIInfant+1``."""
    space, _, cohort = (entities.get("space") or entities.get("template") or "").partition("+")
    cohort = entities.get("cohort", cohort)
    if not space:
        return {}
    return {"space": space, "cohort": cohort} if cohort else {"space": space}


def same_label(name: str, first: str | None, second: str | None) -> bool:
    """Compare two values of an entity. Indices are equal whatever their zero padding."""
    if name in ("run", "echo", "resolution") and first and second:
        return first.lstrip("0") == second.lstrip("0")
    return first == second


def applies_to(general: Entities, specific: Entities) -> bool:
    """Whether a file with the general entities describes one with the specific ones, as in BIDS inheritance."""
    return all(same_label(name, value, specific.get(name)) for name, value in general.items() if name != "extension")
