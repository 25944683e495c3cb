"""Tell which column of the table plays which part. Where there are two readings, stop."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from fbnapp.analysis.table.people import People
from fbnapp.analysis.table.spelling import AGE_COLUMNS, MOTION_COLUMNS, SEX_COLUMNS, simplified
from fbnapp.config import Labels
from fbnapp.errors import InputError, listing

LABEL_COLUMNS = ("diagnosis", "group", "dx", "dxgroup")
_SITES = ("site", "siteid", "sitename", "center", "centre", "scanner", "scannerid", "scannerserialnumber")
_FAMILIES = ("familyid", "famid", "relfamilyid")
_MEASURED = {"age": AGE_COLUMNS, "sex": SEX_COLUMNS, "motion": MOTION_COLUMNS}
_GROUPING = re.compile(
    r"(?<!compo)site|scanner|serial|manufacturer|centre|center"
    r"|fam(?!ous|ilyincome|ilyhistory)|twin|sibling|pedigree|household(?!income)"
)


@dataclass(frozen=True)
class Roles:
    """The column that plays each part, if any does."""

    label: str | None
    site: str | None
    family: str | None
    age: str | None
    sex: str | None
    motion: str | None

    def aliases(self) -> dict[str, str]:
        """Return the column that each role's name stands for."""
        of_label = {role: self.label for role, names in _MEASURED.items() if simplified(self.label or "") in names}
        return {role: column for role, column in (vars(self) | {"diagnosis": self.label} | of_label).items() if column}

    def unused_groupings(self, table: People) -> list[str]:
        """Return the other columns that look like a scanner or a family."""
        return [c for c in table.columns if _GROUPING.search(simplified(c)) and c not in vars(self).values()]


def same_measure(table: People, name: str) -> str | None:
    """Return the column that holds what another table had under a name, as ``AGE_AT_SCAN`` for ``age``."""
    synonyms = next((names for names in _MEASURED.values() if simplified(name) in names), ())
    return next(iter(table.recognise([simplified(name), *synonyms])), None)


def find_roles(table: People, settings: Labels, label_needed: bool = True) -> Roles:
    """Take the columns that the user named, and recognise the others."""

    def column(given: str | None, option: str, names: Iterable[str]) -> str | None:
        if given:
            return None if given == "none" else table.column(given, option)
        return next(iter(table.recognise(names)), None)

    if not settings.label_column:
        labels = table.recognise(LABEL_COLUMNS)
    elif settings.label_column == "none" and not label_needed:
        labels = []
    else:
        by_role = {role: found[0] for role, names in _MEASURED.items() if (found := table.recognise(names))}
        labels = [replace(table, aliases=by_role).column(settings.label_column, "--label-column")]
    if len(labels) > 1:
        raise InputError(
            f"{table.name}: columns {listing(labels)} could each be the label. Choose with --label-column."
        )
    if not labels and label_needed:
        raise InputError(
            f"{table.name}: no column is called diagnosis, group or dx. "
            f"Name the label's column with --label-column; there are {listing(table.columns, 20) or 'none'}."
        )
    label = labels[0] if labels else None
    others = [
        column(settings.site_column, "--site-column", _SITES),
        column(settings.family_column, "--family-column", _FAMILIES),
        *(column(None, "", names) for names in _MEASURED.values()),
    ]
    return Roles(label, *(None if other == label else other for other in others))
