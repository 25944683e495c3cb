"""Read a number that comes with a unit, as a bound or as a range."""

import re
from dataclasses import dataclass
from unicodedata import normalize

from fbnapp.cells import as_number

_DAYS_IN_YEAR = 365.25
_SECONDS_IN_DAY = 86_400
_UNITS = {
    # name: (what it measures, its size, other spellings)
    "years": ("time", _DAYS_IN_YEAR * _SECONDS_IN_DAY, "y yr yrs year yo y/o y.o"),
    "months": ("time", _DAYS_IN_YEAR * _SECONDS_IN_DAY / 12, "mo mos mon mth mths month"),
    "weeks": ("time", 7 * _SECONDS_IN_DAY, "w wk wks week"),
    "days": ("time", _SECONDS_IN_DAY, "d day"),
    "hours": ("time", 3600, "h hr hrs hour"),
    "minutes": ("time", 60, "min mins minute"),
    "s": ("time", 1, "sec secs second seconds"),
    "ms": ("time", 0.001, "msec millisecond milliseconds"),
    "m": ("length", 1000, "meter meters metre metres"),
    "cm": ("length", 10, "centimeters centimetres"),
    "mm": ("length", 1, "millimeter millimeters millimetre millimetres"),
    "kg": ("mass", 1000, "kilograms"),
    "lb": ("mass", 453.59237, "lbs pounds"),
    "g": ("mass", 1, "grams"),
    "mg": ("mass", 0.001, "milligrams"),
    "%": ("share", 1, "percent"),
}
_UNIT_NAMES = {spelling: name for name, (_, _, others) in _UNITS.items() for spelling in (name, *others.split())}

_NUMBER = r"(?:\d+(?:[.,]\d+)?|[.,]\d+)"
_QUANTITY = re.compile(
    rf"""(?:[<>]=?|[≤≥~]|over|under|above|below)?\ ?
    (?P<low>-?{_NUMBER})
    (?:\ ?(?:-|\N{{EN DASH}}|to)\ ?(?P<high>{_NUMBER}))?
    \ ?\+?\ ?
    (?P<unit>[a-z%][a-z/.]*)??
    (?:\ old)?\ ?(?:\+|(?:or|and)\ (?:older|over|more|above))?""",
    re.VERBOSE,
)
_GROUPED_DIGITS = re.compile(r"-?\d{1,3}([ ']\d{3})+([.,]\d+)?")
_DECADE = re.compile(r"([1-9]0)'?s")
_HALF_A_DECADE = 5
_YEARS_AND_MONTHS = re.compile(r"(\d+) ?y[a-z]*,? ?(\d+) ?m[a-z]*")


@dataclass(frozen=True)
class Quantity:
    """A number, and its unit if one was written."""

    number: float
    unit: str | None = None

    def converted(self, unit: str | None) -> float | None:
        """Return the number in another unit, or ``None`` if the two measure different things."""
        if self.unit == unit:
            return self.number
        if self.unit not in _UNITS or unit not in _UNITS:
            return None
        (own_kind, own_size, _), (kind, size, _) = _UNITS[self.unit], _UNITS[unit]
        return self.number * own_size / size if own_kind == kind else None


def known_unit(text: str | None, *, of_age: bool = False) -> str | None:
    """Return the usual name of a unit, or ``None`` if it is not one of time, length, mass or share."""
    spelling = (text or "").casefold().strip(" .()").removeprefix("age ").removeprefix("in ")
    return "months" if of_age and spelling == "m" else _UNIT_NAMES.get(spelling)


def read_quantity(text: str, *, of_age: bool = False) -> Quantity | None:
    """Read ``25``, ``25 y`` or ``025Y``. A bound such as ``89+`` gives the bound, and a range its middle."""
    if (number := as_number(text)) is not None:
        return Quantity(number)
    text = normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")
    if _GROUPED_DIGITS.fullmatch(text):
        text = re.sub("[ ']", "", text)
    if of_age and (decade := _DECADE.fullmatch(text)):  # 20s are no seconds
        return Quantity(int(decade[1]) + _HALF_A_DECADE, "years")
    if both := _YEARS_AND_MONTHS.fullmatch(text):
        return Quantity(int(both[1]) + int(both[2]) / 12, "years")
    if not (parts := _QUANTITY.fullmatch(text)):
        return None
    low, high = as_number(parts["low"]), as_number(parts["high"] or parts["low"])
    if low is None or high is None or high < low:  # 2020-01 is a date
        return None
    return Quantity((low + high) / 2, known_unit(parts["unit"], of_age=of_age) or parts["unit"])
