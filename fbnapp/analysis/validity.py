"""Refuse a design that cannot be validated, before any work is done."""

import numpy as np

from fbnapp.analysis.cohort import Cohort
from fbnapp.analysis.copies import copies_text, joined
from fbnapp.analysis.members import Members
from fbnapp.analysis.options import Options
from fbnapp.analysis.table.classes import order_classes
from fbnapp.arrays import Mask
from fbnapp.cells import as_number
from fbnapp.errors import InputError, UsageError, listing
from fbnapp.learning.design import Design
from fbnapp.learning.targets import Classes, Number

SMALLEST_CLASS = 4
FEWEST_FOR_A_NUMBER = 10


def checked_design(members: Members, options: Options) -> Design:
    """Return the cohort's design."""
    table, column, chosen = members.table, str(members.roles.label), options.evaluation
    if len(set(members.labels)) < 2:
        raise InputError(
            f"{table.name}: everyone with results has '{members.labels[0]}' in column '{column}'. "
            f"Two {'values' if members.number else 'classes'} are needed."
        )
    target = Number(column) if members.number else _classes(members, options.labels.positive_class)
    design = Design.of(target.coded(members.labels), members.sites, members.families, target=target)

    units = "families" if members.roles.family else "people"
    small = _too_small(design, np.ones(len(design), bool))
    if small and members.number:
        raise InputError(f"{table.name}: a number needs at least {FEWEST_FOR_A_NUMBER} {units}, which {small} lacks.")
    if small:
        is_numeric = all(as_number(str(value)) is not None for value in members.values(column))
        otherwise = " or, if it is a measurement, give --outcome number" if is_numeric else ""
        raise InputError(
            f"{table.name}: in column '{column}', each class needs at least {SMALLEST_CLASS} {units} with results, "
            f"which {small} lack. Choose the others with --classes{otherwise}."
        )
    for option, names in (
        ("--covariates", options.covariates),
        ("--baseline-columns", options.labels.baseline_columns),
    ):
        if column in [table.column(name, option) for name in names]:
            raise UsageError(f"{option} names '{column}', which is the label.")
    if chosen.harmonize not in (None, "none") and not design.sites.any():
        raise InputError(f"{table.name}: --harmonize needs two or more sites. Name their column with --site-column.")
    if chosen.test_on:
        _check_split(members, design)
    elif chosen.cv == "leave-site-out":
        _check_sites(members, design)
    return design


def completed_design(design: Design, cohort: Cohort, copies: list[list[int]]) -> Design:
    """Add what only the scans can tell: who was denoised alike, and who shares a scan and so counts as one family."""
    design = Design.of(design.labels, design.sites, joined(design.families, copies), cohort.strata, design.target)
    if small := _too_small(design, np.ones(len(design), bool)):
        raise InputError(
            f"{copies_text(cohort.subjects, copies)} That leaves {small} with too few "
            "independent people. Give each participant their own data."
        )
    return design


def _classes(members: Members, positive: str | None) -> Classes:
    column = str(members.roles.label)
    values = order_classes(members.table, column, map(str, members.values(column)), positive)
    return Classes(tuple(map(members.name_of, values)))


def _too_small(design: Design, among: Mask) -> str:
    """Name the classes, or the number, for which these people hold too few families to train on."""
    if isinstance(design.target, Number):
        count = len(set(design.families[among]))
        return f"'{design.target.name}' ({count})" if count < FEWEST_FOR_A_NUMBER else ""
    names = design.target.names
    counts = [len(set(design.families[among & (design.labels == code)])) for code in range(len(names))]
    return listing(f"'{name}' ({count})" for name, count in zip(names, counts, strict=True) if count < SMALLEST_CLASS)


def _check_split(members: Members, design: Design) -> None:
    tested = np.array(members.tested)
    where = f"{members.table.name}: {members.criteria.describe_test_set()}"
    if not tested.any():
        ruled_on = dict.fromkeys(rule.column for rule in members.criteria.test_on if rule.column)
        there = "".join(f" '{name}' has {members.readings()[name]}." for name in ruled_on)
        raise InputError(f"{where} matches none of the {len(design)} people who are analysed.{there}")
    if small := _too_small(design, ~tested):
        raise InputError(f"{where} leaves too few unrelated people of {small} to train on.")
    if len(np.unique(design.labels[tested])) < 2:
        raise InputError(
            f"{where} matches only people who have '{members.labels[tested.argmax()]}', so there is nothing to test. "
            "To score them, train with --exclude, and then use --apply-model with --include."
        )


def _check_sites(members: Members, design: Design) -> None:
    where = f"{members.table.name}: --cv leave-site-out"
    if not design.sites.any():
        raise InputError(f"{where} needs two or more sites. Name their column with --site-column.")
    classes = design.target.names
    training_sets = [np.flatnonzero(design.sites != site) for site in set(design.sites)]
    if not classes and not all(map(design.can_train_on, training_sets)):
        raise InputError(f"{where} would leave too few people to train on. Use --cv kfold.")
    if confined := [name for code, name in enumerate(classes) if len(set(design.sites[design.labels == code])) < 2]:
        raise InputError(f"{where} cannot learn {listing(confined)}, found at one site only. Use --cv kfold.")
    if spanning := sorted({members.families[i] for i in np.flatnonzero(design.sites != design.family_sites)}):
        raise InputError(f"{where} would split the families {listing(spanning)}, which span sites. Use --cv kfold.")
