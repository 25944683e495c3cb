"""Refuse a design that cannot be validated, before any work is done."""

import numpy as np

from fbnapp.analysis.classes import order_classes
from fbnapp.config import Settings
from fbnapp.errors import InputError, UsageError, listing
from fbnapp.learning.design import Design
from fbnapp.workflows.group.cohort import Cohort
from fbnapp.workflows.group.copies import copies_text, joined
from fbnapp.workflows.group.members import Members
from fbnapp.workflows.group.models import chosen_covariates

SMALLEST_CLASS = 4


def checked_design(cohort: Members, settings: Settings) -> tuple[Design, list[str]]:
    """Return the cohort's design, and the classes in the order of their codes."""
    table, column, chosen = cohort.table, str(cohort.roles.label), settings.evaluation
    classes = order_classes(table, column, map(str, cohort.labels), settings.labels.positive_class)
    if len(classes) < 2:
        raise InputError(
            f"{table.name}: everyone with results has '{classes[0]}' in column '{column}'. Two classes are needed."
        )
    design = Design.of([classes.index(str(label)) for label in cohort.labels], cohort.sites, cohort.families)

    counts = design.families_per_class()
    if small := [f"'{name}' ({count})" for name, count in zip(classes, counts, strict=True) if count < SMALLEST_CLASS]:
        raise InputError(
            f"{table.name}: in column '{column}', each class needs at least {SMALLEST_CLASS} "
            f"{'families' if cohort.roles.family else 'people'} with results, which {listing(small)} lack. "
            "Choose the others with --classes."
        )
    for option, names in (
        ("--covariates", chosen_covariates(settings)),
        ("--baseline-columns", settings.labels.baseline_columns),
    ):
        if column in [table.column(name, option) for name in names]:
            raise UsageError(f"{option} names '{column}', which is the label.")
    if chosen.harmonize != "none" and not design.sites.any():
        raise InputError(f"{table.name}: --harmonize needs two or more sites. Name their column with --site-column.")
    if chosen.cv == "leave-site-out":
        _check_sites(cohort, design, classes)
    return design, classes


def completed_design(design: Design, cohort: Cohort, classes: list[str], copies: list[list[int]]) -> Design:
    """Add what only the scans can tell: who was denoised alike, and who shares a scan and so counts as one family."""
    design = Design.of(design.labels, design.sites, joined(design.families, copies), cohort.strata)
    if small := [name for name, n in zip(classes, design.families_per_class(), strict=True) if n < SMALLEST_CLASS]:
        raise InputError(
            f"{copies_text(cohort.subjects, copies)} That leaves {listing(small)} with under {SMALLEST_CLASS} "
            "independent people. Give each participant their own data."
        )
    return design


def _check_sites(cohort: Members, design: Design, classes: list[str]) -> None:
    where = f"{cohort.table.name}: --cv leave-site-out"
    if not design.sites.any():
        raise InputError(f"{where} needs two or more sites. Name their column with --site-column.")
    if confined := [name for code, name in enumerate(classes) if len(set(design.sites[design.labels == code])) < 2]:
        raise InputError(f"{where} cannot learn {listing(confined)}, found at one site only. Use --cv kfold.")
    first_site = design.sites[np.unique(design.families, return_index=True)[1]]
    if spanning := sorted({cohort.families[i] for i in np.flatnonzero(design.sites != first_site[design.families])}):
        raise InputError(f"{where} would split the families {listing(spanning)}, which span sites. Use --cv kfold.")
