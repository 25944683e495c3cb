"""A column of the table of people, once it is read: numbers or categories."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from fbnapp.analysis.table.spelling import value_key
from fbnapp.errors import InputError, listing

Value = TypeVar("Value")


@dataclass(frozen=True)
class Column(Generic[Value]):
    """Everyone's value. Someone whose value is missing or faulty has none."""

    name: str
    by_person: Mapping[str, Value]
    faults: Mapping[str, str]
    """For each person whose value cannot be read, the message that says why."""
    missing_marks: tuple[str, ...]
    """What stood in the cells that were taken as missing."""

    def of(self, subjects: Iterable[str]) -> list[Value | None]:
        """Return people's values."""
        return [self.by_person.get(subject) for subject in subjects]

    def check(self, subjects: Iterable[str]) -> None:
        """Stop if any of these people's values cannot be read."""
        for subject in subjects:
            if subject in self.faults:
                raise InputError(self.faults[subject])

    def describe(self, subjects: Iterable[str]) -> str:
        """Say in a few words how the column was read for these people."""
        values = self.of(subjects)
        known = [value for value in values if value is not None]
        text = self._summary(known) if known else "no values"
        if len(known) < len(values):
            text += f"; {len(values) - len(known)} missing"
            text += f" ({listing(map(repr, self.missing_marks), 4)})" if self.missing_marks else ""
        return text

    def _summary(self, values: list[Value]) -> str:
        raise NotImplementedError


@dataclass(frozen=True)
class Numbers(Column[float]):
    """Measurements, all in one unit."""

    unit: str | None
    example: str | None = None
    """How one cell that was more than a plain number was read."""
    unit_written: str | None = None
    """The unit of the table's plain numbers, which were converted from it."""

    def _summary(self, values: list[float]) -> str:
        text = f"numbers from {min(values):.4g} to {max(values):.4g}"
        text += f" {self.unit}" if self.unit else ""
        return f"{text}, with {self.example}" if self.example else text


@dataclass(frozen=True)
class Categories(Column[str]):
    """Names or codes, each in one spelling."""

    meanings: Mapping[str, str]
    """What the sidecar says that the codes mean, by their keys."""
    synonyms: Mapping[str, str]
    """The keys of values that have several names, as the sexes do, with the name that they share."""

    @property
    def levels(self) -> list[str]:
        """The categories that anyone has."""
        return sorted(set(self.by_person.values()))

    def key(self, text: str) -> str:
        """Return what all ways to write one category have in common."""
        return self.synonyms.get(value_key(text), value_key(text))

    def meaning(self, level: str) -> str:
        """Return what the sidecar says of a category, or nothing."""
        return self.meanings.get(value_key(level), "")

    def _summary(self, values: list[str]) -> str:
        levels = sorted(set(values))
        return f"{len(levels)} {'category' if len(levels) == 1 else 'categories'} ({listing(levels, 4)})"
