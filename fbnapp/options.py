"""Declare a setting once, with all that the parser, the config file and the manual need to know of it."""

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterable
from dataclasses import field
from typing import Any, TypeVar

from fbnapp.limits import LONGEST_TR

Value = TypeVar("Value")
_SLOWEST_BREATHING = 2


def option(
    default: Value,
    help: str,
    *aliases: str,
    parse: Callable[[str], Any] = str,
    choices: Iterable[str] | None = None,
    metavar: str | None = None,
    common: bool = False,
) -> Value:
    """Return a dataclass field. A tuple default takes several values, and ``False`` makes a switch."""
    details = {"help": help, "aliases": aliases, "parse": parse, "metavar": metavar, "common": common}
    return field(default=default, metadata=details | {"choices": tuple(choices) if choices else None})


def flag(name: str) -> str:
    """Return the command-line spelling of a setting."""
    return "--" + name.replace("_", "-")


def as_typed(value: object) -> str:
    """Return a value as the user would type it."""
    if value is None:
        return "unset"
    if isinstance(value, tuple | list):
        return " ".join(map(_item_as_typed, value))
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _item_as_typed(item: object) -> str:
    """A pair in a list is an interval, such as ``3-12``."""
    return "-".join(map(str, item)) if isinstance(item, tuple | list) else as_typed(item)


def default_remark(default: object) -> str:
    """Return what follows an option's help, if it has a default to state."""
    return "" if default in (None, ()) else f" (default: {as_typed(default)})"


class Number:
    """Parses a number within bounds."""

    def __init__(self, kind: type[int] | type[float], low: float, high: float = math.inf, *, above: bool = False):
        self.kind, self.low, self.high, self.above = kind, low, high, above

    def __call__(self, text: str) -> float:
        try:
            value = self.kind(text)
        except ValueError:
            value = math.nan
        if not (self.low <= value <= self.high and math.isfinite(value)) or (self.above and value == self.low):
            raise ArgumentTypeError(f"'{text}' is not {self._in_words()}")
        return value

    def _in_words(self) -> str:
        noun = "a whole number" if self.kind is int else "a number"
        start = f"{noun} {'above' if self.above else 'from'} {as_typed(self.low)}"
        return f"{start} to {as_typed(self.high)}" if math.isfinite(self.high) else start


AMOUNT = Number(float, 0)
POSITIVE = Number(float, 0, above=True)
PERCENT = Number(float, 0, 100)
COUNT = Number(int, 1)


def label(prefix: str) -> Callable[[str], str]:
    """Parse a BIDS label, with or without its prefix."""

    def parse(text: str) -> str:
        if not re.fullmatch(r"[\w+.-]+", bare := text.removeprefix(f"{prefix}-")):
            raise ArgumentTypeError(f"'{text}' is not a BIDS label")
        return bare

    return parse


def folder_name(text: str) -> str:
    """Parse a name that is safe as one part of a path."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", text):
        raise ArgumentTypeError(f"'{text}' must be made of letters, digits, '_', '-' and '.'")
    return text


def lag_interval(text: str) -> tuple[int, int]:
    """Parse ``3-12``, or ``1`` for ``1-1``."""
    match = re.fullmatch(r"(\d{1,3})(?:(?:-|to|:|,)(\d{1,3}))?", text)
    if not match or int(match[2] or match[1]) < int(match[1]):
        raise ArgumentTypeError(f"'{text}' is not an interval of lags such as 3-12")
    return int(match[1]), int(match[2] or match[1])


def auto_or_count(text: str) -> int | str:
    """Parse ``auto`` or a count."""
    return text if text == "auto" else int(Number(int, 0)(text))


def breaths_a_minute(text: str) -> float:
    """Parse a rate of breathing. One that is too slow for anyone was probably meant in Hz."""
    rate = POSITIVE(text)
    if rate < _SLOWEST_BREATHING:
        raise ArgumentTypeError(f"the rate is in breaths a minute, and {rate:g} Hz would be {60 * rate:g}")
    return rate


def seconds_or_column(text: str) -> float | str:
    """Parse a repetition time, or the name of a column that holds it."""
    return Number(float, 0, LONGEST_TR, above=True)(text) if re.fullmatch(r"[-+\d.,]+", text) else text


RULE = re.compile(r"(?P<name>[^=<>≤≥]+?)\s*(?P<sign><=|>=|!=|==|[=<>≤≥])\s*(?P<value>.*)", re.DOTALL)


def rule(text: str) -> str:
    """Check the form of a rule, such as ``age<=18``."""
    if not RULE.fullmatch(text):
        raise ArgumentTypeError(
            f"'{text}' is not a rule such as sex=M or 'age<=18'. In a shell, put a rule with <, > or a space in quotes"
        )
    return text


def value_and_name(text: str) -> str:
    """Check the form ``VALUE=NAME``."""
    if not re.fullmatch(r"[^=]*[^=\s]\s*=\s*[^=\s][^=]*", text):
        raise ArgumentTypeError(f"'{text}' is not one VALUE=NAME. Give each by itself, as in 1=ASD 2=control")
    return text
