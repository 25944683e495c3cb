"""Decide from the participants table who is in the analysis. No scan is read, so this can be checked ahead."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from fbnapp.analysis.options import Options
from fbnapp.analysis.table.classes import find_class
from fbnapp.analysis.table.columns import Categories, Numbers
from fbnapp.analysis.table.people import People
from fbnapp.analysis.table.roles import Roles, find_roles
from fbnapp.analysis.table.spelling import value_key
from fbnapp.cells import MISSING
from fbnapp.errors import InputError, UsageError, did_you_mean, listing
from fbnapp.identifiers import label_from

NO_RESULTS = "no participant-level results"
UNKNOWN_SITE = "unknown"
_NO_GROUP = ("none", "-1")
"""These can be classes, but are no site and no family."""
_FEW_CATEGORIES = 4


@dataclass(frozen=True)
class Members:
    """The people in the analysis. Every list has one entry for each."""

    subjects: list[str]
    left_out: dict[str, str]
    table: People
    roles: Roles
    other_columns: list[str]
    """Those in use as covariates or in the baseline."""

    @cached_property
    def labels(self) -> list[str | None]:
        """Each person's class."""
        return self.values(self.roles.label)

    @cached_property
    def sites(self) -> list[str]:
        """Each person's site."""
        return [site or UNKNOWN_SITE for site in self.groups(self.roles.site)]

    @cached_property
    def families(self) -> list[str]:
        """Each person's family, which is their own where none is given."""
        return [family or f"sub-{s}" for s, family in zip(self.subjects, self.groups(self.roles.family), strict=True)]

    @cached_property
    def columns(self) -> dict[str, Numbers | Categories]:
        """Each column in use, as it was read."""
        coded = (self.roles.label, self.roles.site, self.roles.family)
        names = filter(None, (*vars(self.roles).values(), *self.other_columns))
        return {name: self.table.categories(name) if name in coded else self.table.read(name) for name in names}

    def values(self, column: str | None) -> list[str | None]:
        """Return a column's categories, or no values if there is none."""
        return self.table.categories(column).of(self.subjects) if column else [None] * len(self.subjects)

    def numbers(self, column: str | None) -> list[float | None]:
        """Return the numbers of a column in use, or no values if it holds none."""
        read = self.columns.get(column or "")
        return read.of(self.subjects) if isinstance(read, Numbers) else [None] * len(self.subjects)

    def groups(self, column: str | None) -> list[str | None]:
        """Return a column of sites or families."""
        return [None if value and value_key(value) in _NO_GROUP else value for value in self.values(column)]

    def readings(self) -> dict[str, str]:
        """Say for each column in use how it was read, as in ``numbers from 18 to 89 years, with '89+' as 89``."""
        return {name: column.describe(self.subjects) for name, column in self.columns.items()}

    def values_in_use(self) -> list[object]:
        """Return all that the analysis takes from the table. An edit elsewhere in the table leaves it as it is."""
        included = [(name, column.of(self.subjects)) for name, column in self.columns.items()]
        others = [(subject, reason, self.listed_label(subject)) for subject, reason in sorted(self.left_out.items())]
        return [self.roles, self.subjects, included, self.readings(), others]

    def listed_label(self, subject: str) -> str | None:
        """Return the class of anyone in the table, whether or not they are included."""
        return self.table.categories(self.roles.label).by_person.get(subject) if self.roles.label else None


def choose_members(
    table: People,
    sessions: Mapping[str, Sequence[str]],
    without_scans: Mapping[str, str],
    options: Options,
    covariates: Sequence[str],
    need_labels: bool,
) -> Members:
    """Include everyone who has a scan, a label if one is needed, and the covariates. Note why the others are out.

    ``sessions`` has the labels of the sessions, if any, of everyone with a scan.
    """
    labels = options.labels
    roles = find_roles(table, labels, need_labels)
    if roles.label:
        table = table.keeping(roles.label, filter(None, (*labels.classes, labels.positive_class)))
    everyone = {*sessions, *without_scans, *table.rows}
    wanted = {label if label in everyone else label_from(label) for label in options.participant_label}
    if unknown := sorted(wanted - everyone):
        raise UsageError(f"The study has no participant {listing(unknown)}.{did_you_mean(unknown[0], everyone)}")

    left_out = dict.fromkeys(everyone - (wanted or everyone), "not selected by --participant-label")
    for subject in everyone - left_out.keys():
        if subject not in sessions:
            left_out[subject] = without_scans.get(subject, NO_RESULTS)
        elif subject not in table.rows and need_labels:
            left_out[subject] = "not in the participants table" + (" for this session" if sessions[subject] else "")
    for rule in labels.exclude:
        left_out = dict.fromkeys(_excluded_by(rule, table, everyone), f"left out by --exclude {rule}") | left_out

    def remaining() -> list[str]:
        return [subject for subject in sessions if subject not in left_out]

    if roles.label:
        kept = [find_class(table, roles.label, name, "--classes") for name in labels.classes]
        for subject, label in zip(remaining(), table.values(roles.label, remaining()), strict=True):
            if label is None and need_labels:
                left_out[subject] = f"no value in column '{roles.label}'"
            elif kept and label not in kept:
                left_out[subject] = f"class {label} is not among --classes"
    covariate_columns = [table.column(name, "--covariates") for name in covariates]
    for name, column in zip(covariates, map(table.read, covariate_columns), strict=True):
        column.check(remaining())
        without = [subject for subject in remaining() if subject not in column.by_person]
        left_out |= dict.fromkeys(without, f"no value for the covariate '{name}'")
    if not remaining():
        raise InputError(f"{table.name}: nobody is left to analyse: {listing(sorted(set(left_out.values())), 3)}.")

    baseline = [table.column(name, "--baseline-columns") for name in labels.baseline_columns]
    members = Members(remaining(), left_out, table, roles, [*covariate_columns, *baseline])
    predictors = list(members.other_columns)
    if need_labels and not all(model.uses_brain for model in options.models):
        predictors += filter(None, (roles.age, roles.sex))
    for needed in filter(None, (roles.site, roles.family, *predictors)):
        members.columns[needed].check(members.subjects)
    if need_labels:  # a saved model has its categories already
        _refuse_a_category_each(members, set(predictors) - {roles.label, roles.site})
    return members


def _excluded_by(rule: str, table: People, everyone: Collection[str]) -> list[str]:
    """Return who has the value. One that nobody has is refused, since a slip would silently keep people in."""
    name, _, value = (part.strip() for part in rule.partition("="))
    if name == "participant_id" and label_from(value) in everyone:
        return [label_from(value)]
    column = table.column(name, "--exclude")
    categories = table.categories(column)
    if value.casefold() in MISSING:
        return [s for s in table.rows if s not in categories.by_person and s not in categories.faults]
    if value_key(value) not in map(value_key, categories.missing_marks):  # qc=unknown spares the empty cells
        value = find_class(table, column, value, "--exclude")
    return [s for s in table.rows if categories.key(value) in map(categories.key, table.written(column, s))]


def _refuse_a_category_each(members: Members, columns: Collection[str]) -> None:
    """Regressing such a column out would remove all that tells people apart."""
    for name in sorted(columns):
        values = [value for value in members.values(name) if value]
        count = len(set(values))
        if isinstance(members.columns[name], Categories) and count > max(_FEW_CATEGORIES, len(values) / 2):
            raise InputError(
                f"{members.table.name}: column '{name}' has {count} categories for {len(values)} people "
                f"({listing(sorted(set(values)), 3)}), too many to adjust for. "
                "Write it as numbers or as a few groups, or do without the column."
            )
