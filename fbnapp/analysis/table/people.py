"""The table of people: what is known of each, besides their scans."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from fbnapp.analysis.table.columns import Categories, Numbers
from fbnapp.analysis.table.reading import Cells
from fbnapp.analysis.table.spelling import ID_COLUMNS, means_missing, one_line, simplified, value_key
from fbnapp.errors import InputError, did_you_mean, listing

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, list[str]]
"""One person's cells by column, as written. Someone who is listed twice has two in each."""


@dataclass(frozen=True)
class People:
    """Rows by participant label. A column is read when it is first asked for, from everyone's cells."""

    name: str
    """What messages call the table."""
    columns: list[str]
    rows: dict[str, Row]
    levels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By column, what each code means: a BIDS sidecar's ``Levels``."""
    units: Mapping[str, str] = field(default_factory=dict)
    several_sessions: Collection[str] = ()
    """The people whose cells are those of different sessions. Their age and motion are averaged."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The column that a role's name stands for, as ``age`` for ``AGE_AT_SCAN``."""
    figures: Mapping[str, Callable[[], Numbers]] = field(default_factory=dict)
    """What fbnapp measured of people's scans. Each can be named like a column, if no column has its name."""
    _read: dict[str, Numbers | Categories] = field(default_factory=dict, init=False, repr=False, compare=False)
    _categories: dict[str, Categories] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def from_frame(cls, frame: "pd.DataFrame", subjects: Sequence[str] | None = None) -> Self:
        """Take a data frame as if it had been read from a file. A categorical column holds categories.

        ``subjects`` labels the rows. By default an ID column does, without ``sub-``, or else the index.
        """
        columns = [one_line(str(name)) for name in frame.columns]
        if len(set(columns)) < len(columns):
            raise InputError(f"participants: two columns have the same name, among {listing(columns, 20)}.")
        cells, levels = {}, {}
        for name, (_, series) in zip(columns, frame.items(), strict=True):
            pairs = zip(series.array, series.isna(), strict=True)
            cells[name] = ["" if absent else cell_text(value) for value, absent in pairs]
            if series.dtype == "category":
                levels[name] = {text: text for text in cells[name] if text}
        if subjects is None:
            named = (cells[column] for name in ID_COLUMNS for column in columns if simplified(column) == name)
            subjects = [text.removeprefix("sub-") for text in next(named, map(cell_text, frame.index))]
        if len(subjects) != len(frame) or not all(subjects):
            raise InputError(f"participants: each of its {len(frame)} rows needs one ID.")
        rows: dict[str, Row] = {}
        for index, subject in enumerate(subjects):
            add_cells(rows.setdefault(subject, {}), {name: cells[name][index] for name in columns})
        return cls("participants", columns, rows, levels)

    def to_frame(self) -> "pd.DataFrame":
        """Return the table as it was read, indexed by label. A column with a faulty value stays as written."""
        import pandas as pd  # slow to import

        frame = {}
        for name in self.columns:
            column = self.categories(name) if simplified(name) in ID_COLUMNS else self.read(name)
            if column.faults:
                frame[name] = pd.Series(["; ".join(row.get(name, [])) or None for row in self.rows.values()])
            else:
                dtype: Any = float if isinstance(column, Numbers) else "category"
                frame[name] = pd.Series(column.of(self.rows), dtype=dtype)
        return pd.DataFrame(frame, index=range(len(self.rows))).set_axis(list(self.rows))

    def column(self, name: str, option: str) -> str:
        """Return the column that the user means by a name."""
        found = [name] if name in self.columns else [c for c in self.columns if simplified(c) == simplified(name)]
        others = {**self.aliases, **{figure: figure for figure in self.figures}}
        found = found or [column for other, column in others.items() if simplified(other) == simplified(name)]
        if len(found) != 1:
            also = [other for other in others if other not in self.columns]
            further = f" You can also name {listing(also, 20)}." if also else ""
            raise InputError(
                f"{self.name}: it has no column '{name}' for {option}.{did_you_mean(name, [*self.columns, *also])} "
                f"Its columns are {listing(self.columns, 20)}.{further}"
            )
        return found[0]

    def recognise(self, names: Iterable[str]) -> list[str]:
        """Return the columns that have one of these simplified names and any value, in the order of the names."""
        named = [column for name in names for column in self.columns if simplified(column) == name]
        return [column for column in named if self._has_a_value(column)]

    def read(self, column: str) -> Numbers | Categories:
        """Return a column as what it holds."""
        if column not in self._read:
            self._read[column] = self._cells(column).read() if column in self.columns else self.figures[column]()
        return self._read[column]

    def categories(self, column: str) -> Categories:
        """Return a column as categories even if it holds numbers, as the codes of classes, sites or families do."""
        if column not in self._categories:
            self._categories[column] = self._cells(column).as_categories()
        return self._categories[column]

    def as_numbers(self, column: str) -> Numbers:
        """Return a column as numbers even if they are codes. Any other text is a fault."""
        read = self.read(column)
        return read if isinstance(read, Numbers) else self._cells(column).as_numbers()

    def numbers(self, column: str, subjects: Collection[str]) -> list[float | None] | None:
        """Return people's numbers, or stop if one of them is in doubt. A column of categories gives ``None``."""
        if not isinstance(read := self.read(column), Numbers):
            return None
        read.check(subjects)
        return read.of(subjects)

    def keeping(self, column: str, values: Iterable[str]) -> Self:
        """Return the table with these as real values of a column, even if they look missing, as ``99`` may."""
        marks = set(map(value_key, self.categories(column).missing_marks))
        kept = {value: "a value that the user named" for value in values if value_key(value) in marks}
        return self.with_levels(column, kept)

    def with_levels(self, column: str, meanings: Mapping[str, str]) -> Self:
        """Return the table as if its sidecar also gave these meanings to a column's codes."""
        levels = {**self.levels.get(column, {}), **meanings}
        return replace(self, levels={**self.levels, column: levels}) if meanings else self

    def written(self, column: str, subject: str) -> list[str]:
        """Return someone's cells as they stand in the table."""
        return self.rows.get(subject, {}).get(column, [])

    def _has_a_value(self, column: str) -> bool:
        return any(not means_missing(cell) for row in self.rows.values() for cell in row.get(column, []))

    def _cells(self, column: str) -> Cells:
        by_person = {subject: row.get(column, []) for subject, row in self.rows.items()}
        levels = {value_key(code): meaning for code, meaning in self.levels.get(column, {}).items()}
        return Cells(self.name, column, by_person, levels, self.units.get(column), self.several_sessions)


def add_cells(row: Row, cells: Mapping[str, str]) -> None:
    """Add one line of a table to a person's row."""
    for column, cell in cells.items():
        if cell:
            row.setdefault(column, []).append(cell)


def cell_text(value: object) -> str:
    """Write a value as a cell. Spreadsheets and data frames keep the code 1 as 1.0."""
    text = one_line(str(value))
    return text if isinstance(value, str) else text.removesuffix(".0").removesuffix(" 00:00:00")
