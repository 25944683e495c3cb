"""Decide from all of a column's cells whether it holds numbers or categories, and read it."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from fbnapp.analysis.table import spelling
from fbnapp.analysis.table.columns import Categories, Numbers
from fbnapp.analysis.table.quantities import Quantity, known_unit, read_quantity
from fbnapp.analysis.table.spelling import SEXES, means_missing, simplified, value_key
from fbnapp.cells import as_number
from fbnapp.errors import listing

_FEW_VALUES = 5
"""With more different numbers than this, a column is one of measurements even if some cells are odd."""
_MISSING_CODES = (99, 999, 9999, 99999, -9, -99)
_CODE_DISTANCE = 5
"""Such a code means "missing" where it is this many times as large as any other value."""
_CODES_BESIDE_A_SCALE = (*_MISSING_CODES, 777, 888, 998, 7777, 8888, -1, -2, -7, -8, -77, -88)
_VALUES_OF_A_SCALE = 10
_MISSING_AGES = (777, 888, 999, 9999)
_AGE_CODE_DISTANCE = 1.5
_BELOW = re.compile(r"(?i)[<≤]|under|below")
_ABOVE = re.compile(r"(?i)[>≥+]|over|above|older|more")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_THOUSANDS_GAP = 10
"""``1.250`` may mean 1250 where the whole numbers beside it are this many times as large as 1.25."""


@dataclass(frozen=True)
class Cells:
    """One column as it was written."""

    table: str
    name: str
    by_person: Mapping[str, list[str]]
    """Someone who has several rows has several cells."""
    levels: Mapping[str, str]
    """The sidecar's meaning of each code, by the code's key."""
    unit: str | None
    several_sessions: Collection[str]
    """The people whose cells are those of different sessions."""

    def read(self) -> Numbers | Categories:
        """Read the column as what it holds."""
        return self.as_numbers() if self._holds_numbers() else self.as_categories()

    def as_categories(self) -> Categories:
        """Read the column as categories, each in its commonest spelling."""
        keys = {text: self._sexes.get(value_key(text), value_key(text)) for text in self._counts}
        usual = {keys[text]: text for text, _ in reversed(self._counts.most_common())}
        if len(usual) < len({value_key(text) for text in keys}):  # M beside male
            usual |= {sex: sex for sex in self._sexes.values()}

        values, faults = {}, {}
        for subject, cells in self.by_person.items():
            own = list(dict.fromkeys(usual[keys[cell]] for cell in cells if cell in keys))
            if len(own) > 1:
                faults[subject] = self._disagreement(subject, own)
            elif own:
                values[subject] = own[0]
        return Categories(self.name, values, faults, self._marks(keys), self.levels, self._sexes)

    def as_numbers(self) -> Numbers:
        """Read the column as numbers in one unit, which for an age is years."""
        numbers = {text: self._number(text) for text in self._quantities}
        values, faults = {}, {}
        for subject, cells in self.by_person.items():
            cells = [cell for cell in cells if cell in numbers]
            own = [number for cell in cells if (number := numbers[cell]) is not None]
            if unreadable := [cell for cell in cells if numbers[cell] is None]:
                faults[subject] = (
                    f"{self.table}: column '{self.name}' holds numbers, but sub-{subject} has '{unreadable[0]}'. "
                    "Write a plain number there, such as 1250 or 12.5, or n/a."
                )
            elif len(set(own)) > 1 and not (self._is_measure and subject in self.several_sessions):
                faults[subject] = self._disagreement(subject, cells)
            elif own:
                values[subject] = fmean(own)
        changed = (f"'{text}' as {n:.4g}" for text, n in numbers.items() if n is not None and n != as_number(text))
        marks = self._marks(numbers)
        return Numbers(self.name, values, faults, marks, self._unit_read, next(changed, None), self._unit_written)

    def _holds_numbers(self) -> bool:
        texts = self._quantities
        described = [text for text in texts if value_key(text) in self.levels]
        if self._sexes or len(described) > len(texts) / 2:  # Levels for a few special values leave it a measurement
            return False
        if self._splits_at_a_bound():
            return False
        numeric = [text for text, quantity in texts.items() if quantity and self._has_usable_unit(quantity)]
        if len(numeric) == len(texts):
            return bool(numeric) or self._is_measure
        mostly = sum(self._counts[text] for text in numeric) >= sum(self._counts[text] for text in texts) / 2
        return mostly and (self._is_measure or len(numeric) > _FEW_VALUES)

    def _splits_at_a_bound(self) -> bool:
        """Whether the column is a few groups such as ``<18`` and ``18+``, which as numbers would be one."""
        quantities = {text: quantity for text, quantity in self._quantities.items() if quantity}
        below = {quantity.number for text, quantity in quantities.items() if _BELOW.match(text)}
        above = {quantity.number for text, quantity in quantities.items() if _ABOVE.search(text)}
        return len(quantities) <= _FEW_VALUES and bool(below & above)

    def _has_usable_unit(self, quantity: Quantity) -> bool:
        """Tell ``104 points`` among many scores from ``32ch`` among a few coils."""
        if quantity.unit is None or known_unit(quantity.unit):
            return True
        return quantity.unit == self._unit_written and len(self._quantities) > _FEW_VALUES

    def _number(self, text: str) -> float | None:
        quantity = self._quantities[text]
        if quantity is None or text in self._ambiguous:
            return None
        return Quantity(quantity.number, quantity.unit or self._unit_written).converted(self._unit_read)

    def _disagreement(self, subject: str, cells: list[str]) -> str:
        return (
            f"{self.table}: sub-{subject} is listed with {listing(map(repr, cells))} in column '{self.name}'. "
            "Keep only the row that belongs to the scan or, if scans have sessions, pick one with --session-label."
        )

    def _marks(self, kept: Collection[str]) -> tuple[str, ...]:
        return tuple(sorted({cell for cells in self.by_person.values() for cell in cells if cell not in kept}))

    @cached_property
    def _is_age(self) -> bool:
        return simplified(self.name) in spelling.AGE_COLUMNS

    @cached_property
    def _is_measure(self) -> bool:
        return simplified(self.name) in spelling.MEASURES

    @cached_property
    def _counts(self) -> Counter[str]:
        """How often each text occurs that is a value, and no mark for a missing one."""
        written = Counter(cell for cells in self.by_person.values() for cell in cells)
        missing = {text for text in written if means_missing(self.levels.get(value_key(text)) or text)}
        if "+" in written:
            missing.discard("-")  # a test's result
        if simplified(self.name) in spelling.SEX_COLUMNS:
            missing |= {text for text in written if value_key(text) == "none"}
        missing |= self._missing_codes(written.keys() - missing)
        return Counter({text: count for text, count in written.items() if text not in missing})

    def _missing_codes(self, texts: Collection[str]) -> set[str]:
        """Return the numbers that stand for no value: a negative age or motion, or a 999 far from all the rest."""
        numbers = {text: quantity.number for text in texts if (quantity := read_quantity(text))}
        distances: dict[float, float] = dict.fromkeys(_MISSING_CODES, _CODE_DISTANCE)
        if self._is_age:
            distances |= dict.fromkeys(_MISSING_AGES, _AGE_CODE_DISTANCE)
        largest = max((abs(number) for number in numbers.values() if number not in distances), default=0)
        suspects = {text: number for text, number in numbers.items() if value_key(text) not in self.levels}
        far = {text for text, n in suspects.items() if n in distances and abs(n) > distances[n] * largest}
        if self._is_measure:
            return far | {text for text, number in numbers.items() if number < 0}
        return far | (_outside_the_scale(numbers) & suspects.keys())

    @cached_property
    def _sexes(self) -> dict[str, str]:
        """The sex that each key stands for, or nothing if this is no column of sexes."""
        coded = {code: SEXES[value_key(name)] for code, name in self.levels.items() if value_key(name) in SEXES}
        sexes = SEXES | coded
        found = {sexes.get(value_key(text)) for text in self._counts}
        by_values = {"male", "female"} <= found and None not in found
        return sexes if by_values or simplified(self.name) in spelling.SEX_COLUMNS else {}

    @cached_property
    def _quantities(self) -> dict[str, Quantity | None]:
        """Among numbers, ``None`` is Python's mark for a missing one."""
        of_age = self._is_age or simplified(self.name).startswith("age")
        return {text: read_quantity(text, of_age=of_age) for text in self._counts if text != "None"}

    @cached_property
    def _ambiguous(self) -> set[str]:
        """The numbers whose comma or point may mark thousands, as with ``1,250`` beside ``980``."""
        numbers = {text: abs(quantity.number) for text, quantity in self._quantities.items() if quantity}
        marked = {text for text in numbers if "," in text or "." in text}
        if self._is_measure or not marked or not all(_THOUSANDS.fullmatch(text) for text in marked):
            return set()
        largest_whole = max((number for text, number in numbers.items() if text not in marked), default=0)
        return marked if largest_whole > _THOUSANDS_GAP * min(numbers[text] for text in marked) else set()

    @cached_property
    def _unit_written(self) -> str | None:
        """The unit of the cells that name none."""
        if stated := known_unit(self.unit, of_age=self._is_age):
            return stated
        if self._is_age:
            return "months" if simplified(self.name) in spelling.AGE_IN_MONTHS_COLUMNS else "years"
        if self._is_measure:
            return "mm"
        units = Counter(quantity.unit for quantity in self._quantities.values() if quantity and quantity.unit)
        if not units:
            return None
        commonest, count = units.most_common(1)[0]
        return commonest if known_unit(commonest) or count > len(self._quantities) / 2 else None  # 1O5 is a slip

    @cached_property
    def _unit_read(self) -> str | None:
        """The unit that the numbers are given in. A TR is in seconds."""
        if self._is_measure:
            return "years" if self._is_age else "mm"
        return "s" if self._unit_written == "ms" else self._unit_written


def _outside_the_scale(numbers: Mapping[str, float]) -> set[str]:
    """Return the codes that lie two whole ranges above a scale's values, or one below, as -9 does among IQs."""
    scale = {number for number in numbers.values() if number not in _CODES_BESIDE_A_SCALE}
    if len(scale) < _VALUES_OF_A_SCALE:
        return set()
    low, high = min(scale), max(scale)
    return {text for text, n in numbers.items() if n > high + 2 * (high - low) or n < min(low - (high - low), 0)}
