"""Tell which class the user means, and which is the patients'. Where there are two readings, stop."""

import re
from collections.abc import Iterable, Sequence

from fbnapp.analysis.table.people import People
from fbnapp.analysis.table.spelling import means_missing, one_line, value_key
from fbnapp.cells import as_number
from fbnapp.errors import InputError, did_you_mean, listing

_CONTROLS = {
    *("control", "controls", "ctrl", "ctl", "con", "healthy", "neurotypical"),
    *("hc", "hcs", "nc", "cn", "td", "tdc", "tc", "hv", "comparison"),
}
_NORMAL = {"normal", "typical", "typically"}
_BESIDE_NORMAL = {
    *("developing", "developed", "development", "cognitive", "cognitively", "cognition", "neurologically", "aging"),
    *("ageing", "hearing", "weight", "readers", "young", "older", "elderly", "child", "children", "adult", "adults"),
    *("subject", "subjects", "participant", "participants", "volunteer", "volunteers", "group"),
}
"""With other words, "normal" or "typical" may be part of a disease's name, as in normal pressure hydrocephalus."""
_LONGEST_NAME = 40
"""A longer meaning in a sidecar is a description."""


def values_and_names(given: Iterable[str]) -> list[tuple[str, str]]:
    """Split each ``VALUE=NAME`` of ``--class-names``."""
    return [(value.strip(), one_line(name)) for value, _, name in (pair.partition("=") for pair in given)]


def name_classes(table: People, column: str, given: Sequence[str]) -> dict[str, str]:
    """Return a name for those classes that have one: from ``--class-names`` or, for a number, from the sidecar."""
    categories = table.categories(column)
    meanings = {code: one_line(categories.meaning(code)) for code in categories.levels if as_number(code) is not None}
    names = {code: meaning for code, meaning in meanings.items() if 0 < len(meaning) <= _LONGEST_NAME}
    if _confusable(names, categories.levels):
        names = {}

    pairs = values_and_names(given)
    named = {find_class(table, column, value, "--class-names"): name for value, name in pairs}
    if len(named) < len(pairs):
        raise InputError(f"{table.name}: --class-names names one value of column '{column}' twice.")
    if blank := [name for name in named.values() if means_missing(name)]:
        raise InputError(f"--class-names: '{blank[0]}' would be read as a missing value. Choose another name.")
    if shared := _confusable(names | named, categories.levels):
        raise InputError(
            f"{table.name}: with --class-names, '{shared[0]}' would stand for two classes of column '{column}'. "
            "Give each a name of its own. To merge classes, add a column to the table."
        )
    return names | named


def _confusable(names: dict[str, str], values: list[str]) -> list[str]:
    """Return the names that are also another class's name or value."""
    return [
        name
        for value, name in names.items()
        for other in values
        if other != value and value_key(name) in (value_key(other), value_key(names.get(other, other)))
    ]


def find_class(table: People, column: str, name: str, option: str) -> str:
    """Return the value of a column that the user means, by its spelling or by its meaning in the JSON sidecar."""
    categories = table.categories(column)
    values = categories.levels
    for spelling in (str, categories.meaning):
        for value in values:
            if spelling(value) and categories.key(spelling(value)) == categories.key(name):
                return value
    raise InputError(
        f"{table.name}: column '{column}' has no value '{name}' for {option}.{did_you_mean(name, values)} "
        f"It has {listing(values)}."
    )


def order_classes(table: People, column: str, present: Iterable[str], positive: str | None) -> list[str]:
    """Return the classes in the order of their codes. Of two, the positive one is last."""
    classes = sorted(set(present))
    if positive:
        chosen = find_class(table, column, positive, "--positive-class")
        if len(classes) > 2:
            raise InputError(
                f"{table.name}: --positive-class needs two classes, but column '{column}' has {listing(classes)}. "
                "Pick two with --classes."
            )
        if chosen not in classes and len(classes) == 2:
            raise InputError(f"{table.name}: nobody in the analysis has '{chosen}', the value of --positive-class.")
        return sorted(classes, key=lambda name: name == chosen)
    if len(classes) != 2:
        return classes
    meaning = table.categories(column).meaning
    controls = [name for name in classes if is_control(name) or is_control(meaning(name))]
    if len(controls) != 1:
        raise InputError(
            f"{table.name}: column '{column}' has the values {listing(classes)}. "
            "Name the patients' value with --positive-class."
        )
    return sorted(classes, key=lambda name: name not in controls)


def is_control(name: str) -> bool:
    """Whether a class's name says that it is the control group."""
    words = set(re.findall(r"[a-z]+", name.casefold()))
    if words & {"non", "not", "no", "disorder", "patient", "patients"}:
        return False
    return bool(words & _CONTROLS) or (bool(words & _NORMAL) and words <= _NORMAL | _BESIDE_NORMAL)
