"""Refuse a design that cannot be validated, before any work is done."""

import numpy as np

from fbnapp.analysis.cohort import Cohort
from fbnapp.analysis.copies import copies_text, joined
from fbnapp.analysis.members import Members
from fbnapp.analysis.options import Options
from fbnapp.analysis.table.classes import order_classes
from fbnapp.errors import InputError, UsageError, listing
from fbnapp.learning.design import Design
from fbnapp.learning.targets import Classes

SMALLEST_CLASS = 4


def checked_design(cohort: Members, options: Options) -> tuple[Design, Classes]:
    """Return the cohort's design, and its classes."""
    table, column, chosen = cohort.table, str(cohort.roles.label), options.evaluation
    classes = order_classes(table, column, map(str, cohort.values(column)), options.labels.positive_class)
    classes = [cohort.name_of(value) for value in classes]
    if len(classes) < 2:
        raise InputError(
            f"{table.name}: everyone with results has '{classes[0]}' in column '{column}'. Two classes are needed."
        )
    target = Classes(tuple(classes))
    design = Design.of(target.coded(cohort.labels), cohort.sites, cohort.families, target=target)

    counts = design.families_per_group()
    if small := [f"'{name}' ({count})" for name, count in zip(classes, counts, strict=True) if count < SMALLEST_CLASS]:
        raise InputError(
            f"{table.name}: in column '{column}', each class needs at least {SMALLEST_CLASS} "
            f"{'families' if cohort.roles.family else 'people'} with results, which {listing(small)} lack. "
            "Choose the others with --classes."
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
        _check_split(cohort, design, classes)
    elif chosen.cv == "leave-site-out":
        _check_sites(cohort, design, classes)
    return design, target


def completed_design(design: Design, cohort: Cohort, target: Classes, copies: list[list[int]]) -> Design:
    """Add what only the scans can tell: who was denoised alike, and who shares a scan and so counts as one family."""
    design = Design.of(design.labels, design.sites, joined(design.families, copies), cohort.strata, target)
    if small := [name for name, n in zip(target.names, design.families_per_group(), strict=True) if n < SMALLEST_CLASS]:
        raise InputError(
            f"{copies_text(cohort.subjects, copies)} That leaves {listing(small)} with under {SMALLEST_CLASS} "
            "independent people. Give each participant their own data."
        )
    return design


def _check_split(cohort: Members, design: Design, classes: list[str]) -> None:
    tested, where = np.array(cohort.tested), f"{cohort.table.name}: {cohort.criteria.describe_test_set()}"
    if not tested.any():
        ruled_on = dict.fromkeys(rule.column for rule in cohort.criteria.test_on if rule.column)
        there = "".join(f" '{name}' has {cohort.readings()[name]}." for name in ruled_on)
        raise InputError(f"{where} matches none of the {len(design)} people who are analysed.{there}")
    families = [len(set(design.families[~tested & (design.labels == code)])) for code in range(len(classes))]
    if small := [f"'{name}' ({n})" for name, n in zip(classes, families, strict=True) if n < SMALLEST_CLASS]:
        raise InputError(f"{where} leaves under {SMALLEST_CLASS} unrelated people of {listing(small)} to train on.")
    if len(present := np.unique(design.labels[tested])) < 2:
        raise InputError(
            f"{where} matches only people of the class '{classes[present[0]]}', so there is no AUC to test. "
            "To score them, train with --exclude, and then use --apply-model with --include."
        )


def _check_sites(cohort: Members, design: Design, classes: list[str]) -> None:
    where = f"{cohort.table.name}: --cv leave-site-out"
    if not design.sites.any():
        raise InputError(f"{where} needs two or more sites. Name their column with --site-column.")
    if confined := [name for code, name in enumerate(classes) if len(set(design.sites[design.labels == code])) < 2]:
        raise InputError(f"{where} cannot learn {listing(confined)}, found at one site only. Use --cv kfold.")
    first_site = design.sites[np.unique(design.families, return_index=True)[1]]
    if spanning := sorted({cohort.families[i] for i in np.flatnonzero(design.sites != first_site[design.families])}):
        raise InputError(f"{where} would split the families {listing(spanning)}, which span sites. Use --cv kfold.")
