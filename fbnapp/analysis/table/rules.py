"""Rules that pick people, such as ``age<=18`` or ``site=NYU,YALE``. A rule is parsed, and never run as code."""

import operator
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from fbnapp.analysis.table.classes import find_class
from fbnapp.analysis.table.columns import Categories, Numbers
from fbnapp.analysis.table.people import People
from fbnapp.analysis.table.quantities import Quantity, known_unit
from fbnapp.analysis.table.spelling import simplified, value_key
from fbnapp.cells import MISSING, as_number
from fbnapp.errors import InputError, did_you_mean, listing
from fbnapp.identifiers import Matcher
from fbnapp.options import RULE

_SPELLINGS = {"==": "=", "≤": "<=", "≥": ">="}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_WORDS = {"=": "was", "!=": "was not", "<": "was under", "<=": "was at most", ">": "was over", ">=": "was at least"}
_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_SLIPS = {"=<": "<=", "=>": ">=", "<>": "!="}
_MAY_MARK_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_NUMBER_AND_UNIT = re.compile(r"(.*\d\.?) ?([a-z%]*)", re.IGNORECASE)
_DECIMALS = 9
"""Numbers are compared to so many places, since 216 months are 18 years only to a rounding error."""


@dataclass(frozen=True)
class Rule:
    """A rule, with what it says of each person. Someone whose value is missing does not meet it."""

    text: str
    """As it was typed, with its option."""
    name: str
    sign: str
    value: str
    """With its unit, or in the table's spelling."""
    met: set[str]
    column: str | None = None
    """What it looks at, unless that is the ID."""
    unknown: Collection[str] = ()
    """Those who have no value, where that is not what the rule asks about."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """For each person whom it cannot decide on, the message that says why."""

    def in_words(self, holds: bool = True) -> str:
        """Say for a methods text that it holds, as in ``age was at most 18 years``, or that it does not."""
        return f"{self.name} {_WORDS[self.sign if holds else _OPPOSITES[self.sign]]} {self.value}"


def parts_of(text: str, table: People) -> tuple[str, str, str]:
    """Split a rule into its name, sign and value. A column's own name may hold a sign, as in ``age>18=yes``."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if equals and not value.startswith("=") and name.casefold() in map(str.casefold, table.columns):
        return name, "=", value
    match = RULE.fullmatch(text)
    assert match  # the option's parser has checked that
    return match["name"].strip(), _SPELLINGS.get(match["sign"], match["sign"]), match["value"].strip()


def read_rule(text: str, option: str, table: People, everyone: Collection[str]) -> Rule:
    """Hold a rule against everyone. One that nobody meets is refused, since a slip would silently pick others."""
    name, sign, value = parts_of(text, table)
    typed = f"{option} {text}"
    where = f"{table.name}: {typed}"
    if simplified(name) == "participantid" and sign not in _ORDERS:
        named = {_person(item.strip(), everyone, where) for item in value.split(",")}
        value = " or ".join(f"sub-{person}" for person in sorted(named))
        return Rule(typed, "ID", sign, value, named if sign == "=" else set(everyone) - named)

    if as_number(name) is not None and name not in table.columns:
        raise InputError(f"{where}: a rule begins with a name. For a range, give two rules, as in 'age>=6' 'age<=18'.")
    column = table.column(name, option)
    if (slip := sign + value[:1]) in _SLIPS and not _written_as(value, table, column):
        raise InputError(f"{where}: write {_SLIPS[slip]} in place of {slip}.")
    if sign in _ORDERS:
        numbers = _numbers_of(table.read(column), where)
        read: Numbers | Categories = numbers
        bound = _number(value, numbers, name, where)
        met = {person for person, own in numbers.by_person.items() if _ORDERS[sign](round(own, _DECIMALS), bound)}
        value = f"{bound:.12g} {numbers.unit or ''}".strip()
        doubts = read.faults
    else:
        is_coded = column in map(table.aliases.get, ("label", "site", "family"))
        read = table.categories(column) if is_coded else table.read(column)
        items = [value] if _written_as(value, table, column) else [item.strip() for item in value.split(",")]
        equal = set().union(*(_having(item, name, table, read, option, everyone) for item in items))
        met = equal if sign == "=" else {*read.by_person, *read.faults} - equal
        # One failed visit is enough to leave someone out, but one good visit is not enough to take them.
        doubts = {} if (option, sign) == ("--exclude", "=") else {p: read.faults[p] for p in equal & read.faults.keys()}
        value = " or ".join("missing" if item.casefold() in MISSING else _spelling(item, read) for item in items)
    if not met:
        raise InputError(f"{where} matches nobody. '{column}' has {read.describe(everyone)}.")
    asks_for_missing = "missing" in value.split(" or ")
    unknown = () if asks_for_missing else _without_a_value(read, everyone) - met
    return Rule(typed, name, sign, value, met - doubts.keys(), column, unknown, doubts)


def _person(identifier: str, everyone: Collection[str], where: str) -> str:
    person = identifier if identifier in everyone else Matcher(everyone)(identifier)
    if person not in everyone:
        raise InputError(f"{where} names '{identifier}', who is not in the study.{did_you_mean(identifier, everyone)}")
    return person


def _without_a_value(read: Numbers | Categories, everyone: Collection[str]) -> set[str]:
    return set(everyone) - {*read.by_person, *read.faults}


def _spelling(value: str, read: Numbers | Categories) -> str:
    levels = read.levels if isinstance(read, Categories) else []
    return next((level for level in levels if value_key(level) == value_key(value)), value)


def _written_as(value: str, table: People, column: str) -> set[str]:
    """Return who has a cell with this value, in any of its spellings."""
    key = table.categories(column).key
    return {person for person in table.rows if key(value) in map(key, table.written(column, person))}


def _having(
    value: str, name: str, table: People, read: Numbers | Categories, option: str, everyone: Collection[str]
) -> set[str]:
    """Return who has a value, or refuse one that nobody has."""
    if value.casefold() in MISSING:
        return _without_a_value(read, everyone)
    found = _written_as(value, table, read.name)
    if isinstance(read, Categories):
        return found or _written_as(find_class(table, read.name, value, option), table, read.name)
    if found and (as_number(value) is None or read.unit_written != read.unit):
        return found
    where = f"{table.name}: {option} {name}={value}"
    number = _number(value, read, name, where)
    found |= {person for person, own in read.by_person.items() if round(own, _DECIMALS) == number}
    if not found:
        raise InputError(f"{where} matches nobody. '{read.name}' has {read.describe(everyone)}.")
    return found


def _numbers_of(read: Numbers | Categories, where: str) -> Numbers:
    """Codes have an order too, if all are numbers."""
    if isinstance(read, Numbers):
        return read
    codes = {person: code for person, text in read.by_person.items() if (code := as_number(text)) is not None}
    if len(codes) < len(read.by_person):
        raise InputError(
            f"{where} needs numbers, but '{read.name}' has {listing(read.levels)}. List the values after =."
        )
    return Numbers(read.name, codes, read.faults, read.missing_marks, unit=None)


def _number(text: str, numbers: Numbers, name: str, where: str) -> float:
    """Read a number in the unit of the column's own. A role's is the usual one: years, for ``age``."""
    parts = _NUMBER_AND_UNIT.fullmatch(text)
    if not parts or (number := as_number(parts[1])) is None:
        raise InputError(
            f"{where}: '{text}' is not one number. For a range, give two rules, as in '{name}>=6' '{name}<=18'."
        )
    if _MAY_MARK_THOUSANDS.fullmatch(parts[1]):
        raise InputError(f"{where}: {parts[1]} could mean {number * 1000:.0f} or {number:g}. Write one of those.")
    if not parts[2]:
        if numbers.unit_written not in (None, numbers.unit) and simplified(name) == simplified(numbers.name):
            written, usual = numbers.unit_written, numbers.unit
            raise InputError(f"{where} could mean {written} or {usual}. Add the unit, as in {text}{written}.")
        return round(number, _DECIMALS)
    unit = known_unit(parts[2], of_age=numbers.unit == "years") or parts[2].casefold()
    if (converted := Quantity(number, unit).converted(numbers.unit)) is None:
        own_unit = f"is in {numbers.unit}" if numbers.unit else "has no unit"
        raise InputError(f"{where}: '{numbers.name}' {own_unit}. Give a plain number.")
    return round(converted, _DECIMALS)
