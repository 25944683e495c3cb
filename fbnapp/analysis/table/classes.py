"""Tell which class the user means, and which is the patients'. Where there are two readings, stop."""

import re
from collections.abc import Iterable

from fbnapp.analysis.table.people import People
from fbnapp.errors import InputError, did_you_mean, listing

_CONTROLS = {
    *("control", "controls", "ctrl", "ctl", "con", "healthy", "normal", "typical", "typically", "neurotypical"),
    *("hc", "hcs", "nc", "cn", "td", "tdc", "tc", "hv", "comparison"),
}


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
    return bool(words & _CONTROLS) and not words & {"non", "not", "no", "disorder", "patient", "patients"}
