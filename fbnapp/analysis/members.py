"""Decide from the participants table who is in the analysis. No scan is read, so this can be checked ahead."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

from fbnapp.analysis.criteria import Criteria
from fbnapp.analysis.options import Options
from fbnapp.analysis.table.classes import find_class, name_classes, values_and_names
from fbnapp.analysis.table.columns import Categories, Numbers
from fbnapp.analysis.table.people import People
from fbnapp.analysis.table.roles import LABEL_COLUMNS, Roles, find_roles
from fbnapp.analysis.table.spelling import simplified, value_key
from fbnapp.config import Labels
from fbnapp.errors import InputError, UsageError, did_you_mean, listing
from fbnapp.identifiers import label_from
from fbnapp.options import flag

NO_RESULTS = "no participant-level results"
UNKNOWN_SITE = "unknown"
_NO_GROUP = ("none", "-1")
"""These can be classes, but are no site and no family."""
_FEW_CATEGORIES = 4
_VALUES_OF_A_NUMBER = 10
Figures = Mapping[str, Callable[[], Numbers]]


@dataclass(frozen=True)
class Members:
    """The people in the analysis. Every list has one entry for each."""

    subjects: list[str]
    left_out: dict[str, str]
    """Why, in the order in which people were left out."""
    table: People
    roles: Roles
    other_columns: list[str]
    """Those in use as covariates, in the baseline, as correlates or in rules."""
    class_names: dict[str, str]
    """By their values in the table, for the classes that have a name."""
    criteria: Criteria
    number: Numbers | None
    """The label's column, if it holds a number and not classes."""

    @cached_property
    def tested(self) -> list[bool]:
        """Whether each person is in the test set of ``--test-on``."""
        return [self.criteria.is_tested(subject) for subject in self.subjects]

    @cached_property
    def labels(self) -> list[str | float | None]:
        """Each person's class by its name, or their number."""
        return [self.listed_label(subject) for subject in self.subjects]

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
        columns = {name: self.table.categories(name) if name in coded else self.table.read(name) for name in names}
        return columns | ({self.number.name: self.number} if self.number else {})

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
        readings = {name: column.describe(self.subjects) for name, column in self.columns.items()}
        if self.roles.label and self.class_names:
            readings[self.roles.label] += f", with {listing(f'{v} as {name}' for v, name in self.class_names.items())}"
        return readings

    def values_in_use(self) -> list[object]:
        """Return all that the analysis takes from the table. An edit elsewhere in the table leaves it as it is."""
        included = [(name, column.of(self.subjects)) for name, column in self.columns.items()]
        others = [(subject, reason, self.listed_label(subject)) for subject, reason in sorted(self.left_out.items())]
        return [self.roles, self.subjects, included, self.readings(), others, self.tested]

    def listed_label(self, subject: str) -> str | float | None:
        """Return the label of anyone in the table, whether or not they are included."""
        if self.number:
            return self.number.by_person.get(subject)
        value = self.table.categories(self.roles.label).by_person.get(subject) if self.roles.label else None
        return value and self.name_of(value)

    def name_of(self, value: str) -> str:
        """Return what the results call one of the label's values."""
        return self.class_names.get(value, value)


def choose_members(
    table: People,
    sessions: Mapping[str, Sequence[str]],
    without_scans: Mapping[str, str],
    options: Options,
    covariates: Sequence[str],
    need_labels: bool,
    figures_of: Callable[[Numbers | None], Figures] = lambda motion: {},
) -> Members:
    """Include everyone who has a scan, meets the rules, and has the covariates and a label if one is needed.

    ``sessions`` has the labels of the sessions, if any, of everyone with a scan. ``figures_of`` gives the quality of
    their scans, from the table's head motion.
    """
    labels = options.labels
    roles = find_roles(table, labels, need_labels)
    number = _as_number(table, roles.label, labels)
    table, class_names = _with_classes(table, None if number else roles.label, labels)
    motion = table.read(roles.motion) if roles.motion else None
    table = replace(table, aliases=roles.aliases(), figures=figures_of(motion if isinstance(motion, Numbers) else None))
    everyone = {*sessions, *without_scans, *table.rows}
    wanted = {label if label in everyone else label_from(label) for label in options.participant_label}
    if unknown := sorted(wanted - everyone):
        raise UsageError(f"The study has no participant {listing(unknown)}.{did_you_mean(unknown[0], everyone)}")

    left_out = dict.fromkeys(everyone - (wanted or everyone), "not selected by --participant-label")
    left_out |= {s: without_scans.get(s, NO_RESULTS) for s in everyone - left_out.keys() - sessions.keys()}

    def remaining() -> list[str]:
        return [subject for subject in sessions if subject not in left_out]

    for subject in remaining():
        if need_labels and subject not in table.rows:
            left_out[subject] = "not in the participants table" + (" for this session" if sessions[subject] else "")
    criteria = Criteria.read(options, table, everyone)
    left_out |= criteria.leave_out(remaining())
    if roles.label:
        kept = [find_class(table, roles.label, name, "--classes") for name in labels.classes]
        read = number or table.categories(roles.label)
        read.check(remaining())
        for subject, label in zip(remaining(), read.of(remaining()), strict=True):
            if label is None and need_labels:
                left_out[subject] = f"no value in column '{roles.label}'"
            elif kept and label not in kept:
                left_out[subject] = f"class {class_names.get(str(label), label)} is not among --classes"
    covariate_columns = [table.column(name, "--covariates") for name in covariates]
    for name, column in zip(covariates, map(table.read, covariate_columns), strict=True):
        column.check(remaining())
        without = [subject for subject in remaining() if subject not in column.by_person]
        left_out |= dict.fromkeys(without, f"no value for the covariate '{name}'")
    if not remaining():
        reasons = dict.fromkeys(reversed(left_out.values()))  # the last are the ones to change
        raise InputError(f"{table.name}: nobody is left to analyse: {listing(reasons, 3)}.")
    criteria.check(remaining())

    predictors = covariate_columns + [table.column(name, "--baseline-columns") for name in labels.baseline_columns]
    correlates = [table.column(name, "--correlates") for name in labels.correlates]
    in_use = [*predictors, *correlates, *criteria.columns]
    members = Members(remaining(), left_out, table, roles, in_use, class_names, criteria, number)
    if need_labels and not all(model.uses_brain for model in options.models):
        predictors += filter(None, (roles.age, roles.sex))
    for needed in filter(None, (roles.site, roles.family, *predictors, *correlates)):
        members.columns[needed].check(members.subjects)
    if need_labels:  # a saved model has its categories already
        _refuse_a_category_each(members, set(predictors) - {roles.label, roles.site})
    _check_correlates(members, correlates)
    relatives = _relatives_of_the_tested(members)
    return replace(members, subjects=[s for s in members.subjects if s not in relatives], left_out=left_out | relatives)


def _as_number(table: People, column: str | None, labels: Labels) -> Numbers | None:
    """Return the label's column as numbers, if that is what it holds."""
    of_classes = [flag(name) for name in ("classes", "positive_class", "class_names") if getattr(labels, name)]
    if labels.outcome == "number" and of_classes:
        raise UsageError(f"{listing(of_classes)} cannot apply, since the outcome is a number.")
    if column is None or of_classes or labels.outcome == "classes":
        return None
    if labels.outcome == "number":
        return table.as_numbers(column)
    if simplified(column) in LABEL_COLUMNS:  # a diagnosis may have any number of codes
        return None
    read = table.read(column)
    return read if isinstance(read, Numbers) and len(set(read.by_person.values())) >= _VALUES_OF_A_NUMBER else None


def _with_classes(table: People, column: str | None, labels: Labels) -> tuple[People, dict[str, str]]:
    """Return the table with what the options say of its classes, and their names."""
    if column is None:
        return table, {}
    named = [value for value, _ in values_and_names(labels.class_names)]
    names = name_classes(table.keeping(column, named), column, labels.class_names)
    table = table.keeping(column, filter(None, (*labels.classes, labels.positive_class)))
    return table.with_levels(column, names), names


def _relatives_of_the_tested(members: Members) -> dict[str, str]:
    """Training on them would tell a model about the test set, and they do not meet its rules."""
    tested = set(compress(members.families, members.tested))
    people = zip(members.subjects, members.families, members.tested, strict=True)
    return {s: "a relative is in the test set" for s, family, is_tested in people if family in tested and not is_tested}


def _check_correlates(members: Members, columns: Sequence[str]) -> None:
    for name in columns:
        column = members.columns[name]
        values = {value for value in column.of(members.subjects) if value is not None}
        if name == members.roles.label:
            raise UsageError(f"--correlates names '{name}', which is the label.")
        if len(values) < 2 or (isinstance(column, Categories) and len(values) > 2):
            raise InputError(
                f"{members.table.name}: --correlates needs numbers that vary, or two categories. Among those who are "
                f"analysed, '{name}' has {column.describe(members.subjects)}."
            )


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
