"""Join the stored scans to the participants table, and decide who is in the analysis."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fbnapp.arrays import Mask
from fbnapp.cells import MISSING
from fbnapp.config import Settings
from fbnapp.derivatives.layout import subjects_in
from fbnapp.derivatives.records import Provenance, RunRecord
from fbnapp.derivatives.tables import Rows
from fbnapp.errors import InputError, UsageError, did_you_mean, listing
from fbnapp.inputs.participants import Table, add_sessions, find_table, read_table, value_key
from fbnapp.inputs.phenotypes import MEASURES, Roles, find_class, find_roles
from fbnapp.inputs.plain_tables import label_from
from fbnapp.regions import Region
from fbnapp.workflows.group.scans import StoredScan, StoredStudy, choose_scans, common_regions
from fbnapp.workflows.scan_networks import common_tr

logger = logging.getLogger(__name__)
UNKNOWN_SITE = "unknown"


@dataclass(frozen=True)
class Cohort:
    """The people in the analysis. Every list has one entry for each."""

    subjects: list[str]
    scans: list[list[StoredScan]]
    left_out: dict[str, str]
    table: Table
    roles: Roles
    regions: list[Region]
    provenance: Provenance
    task: str | None

    @cached_property
    def labels(self) -> list[str | None]:
        """Each person's class."""
        return self.values(self.roles.label)

    @cached_property
    def sites(self) -> list[str]:
        """Each person's site."""
        return [site or UNKNOWN_SITE for site in self.values(self.roles.site)]

    @cached_property
    def families(self) -> list[str]:
        """Each person's family, which is their own where none is given."""
        return [family or f"sub-{s}" for s, family in zip(self.subjects, self.values(self.roles.family), strict=True)]

    @cached_property
    def runs(self) -> list[list[RunRecord]]:
        """Each person's runs, from all their chosen sessions."""
        return [[run for scan in own for run in scan.runs] for own in self.scans]

    @cached_property
    def missing(self) -> Mask:
        """(people, regions), true where a region is missing in any run."""
        absent = [{name for run in runs for name in run.missing_regions} for runs in self.runs]
        return np.array([[region.name in names for region in self.regions] for names in absent])

    @cached_property
    def quality(self) -> dict[str, list[float | None]]:
        """The figures that describe each person's data."""
        motion = self.table.numbers(self.roles.motion, self.subjects) if self.roles.motion else None
        measured = [[run.mean_fd for run in runs if run.mean_fd is not None] for runs in self.runs]
        freedom = [[run.degrees_of_freedom for run in runs if run.degrees_of_freedom] for runs in self.runs]
        return {
            "mean_fd": [float(np.mean(fds)) if fds else motion and motion[i] for i, fds in enumerate(measured)],
            "tr": [common_tr([run.tr for run in runs]) for runs in self.runs],
            "kept_frames": [sum(run.frames - run.censored_frames for run in runs) for runs in self.runs],
            "censored_share": [
                sum(r.censored_frames for r in runs) / sum(r.frames for r in runs) for runs in self.runs
            ],
            "degrees_of_freedom": [sum(counts) if counts else None for counts in freedom],
            "missing_regions": self.missing.sum(axis=1).tolist(),
        }

    def values(self, column: str | None) -> list[str | None]:
        """Return a column of the table, or no values if there is none."""
        return self.table.values(column, self.subjects) if column else [None] * len(self.subjects)

    def rows(self) -> Rows:
        """Describe everyone in the table or the data: first those included, in order."""
        ages = self.table.numbers(self.roles.age, self.subjects) if self.roles.age else None
        columns: dict[str, Sequence[object]] = {
            "label": self.labels,
            "site": self.sites if self.roles.site else self.values(None),
            "family": self.values(self.roles.family),
            "age": ages or self.values(None),
            "sex": self.values(self.roles.sex),
            **self.quality,
        }
        included = [
            {"participant_id": f"sub-{subject}", "included": True}
            | {name: values[i] for name, values in columns.items()}
            for i, subject in enumerate(self.subjects)
        ]
        return included + [
            {"participant_id": f"sub-{s}", "included": False, "reason": reason, "label": self._listed_label(s)}
            for s, reason in sorted(self.left_out.items())
        ]

    def _listed_label(self, subject: str) -> str | None:
        return self.table.rows.get(subject, {}).get(self.roles.label or "")


def assemble_cohort(settings: Settings, covariates: Sequence[str], need_labels: bool = True) -> Cohort:
    """Include everyone who has a scan, a label if one is needed, and the covariates. Note why the others are out."""
    study = choose_scans(settings)
    table = _read_table(settings, study, need_labels)
    roles = find_roles(table, settings.labels, need_labels)
    everyone = {*study.scans, *study.unusable, *table.rows, *subjects_in(settings.bids_dir)}
    wanted = {label if label in everyone else label_from(label) for label in settings.selection.participant_label}
    if unknown := sorted(wanted - everyone):
        raise UsageError(
            f"{settings.output_dir}: it has no participant {listing(unknown)}.{did_you_mean(unknown[0], everyone)}"
        )

    left_out = dict.fromkeys(everyone - (wanted or everyone), "not selected by --participant-label")

    def leave_out(column: str, unwanted: Callable[[str | None], bool], reason: str) -> None:
        remaining = [subject for subject in study.scans if subject not in left_out]
        for subject, value in zip(remaining, table.values(column, remaining), strict=True):
            if unwanted(value):
                left_out[subject] = reason.replace("VALUE", str(value))

    for subject in everyone - left_out.keys():
        if subject not in study.scans:
            left_out[subject] = study.unusable.get(subject, "no participant-level results")
        elif subject not in table.rows and need_labels:
            left_out[subject] = "not in the participants table"
    for rule in settings.labels.exclude:
        left_out = dict.fromkeys(_excluded_by(rule, table), f"left out by --exclude {rule}") | left_out
    if roles.label and need_labels:
        leave_out(roles.label, lambda value: value is None, f"no value in column '{roles.label}'")
    if roles.label and settings.labels.classes:
        kept = [find_class(table, roles.label, name, "--classes") for name in settings.labels.classes]
        leave_out(roles.label, lambda value: value not in kept, "class VALUE is not among --classes")
    for name in covariates:
        leave_out(
            table.column(name, "--covariates"), lambda value: value is None, f"no value for the covariate '{name}'"
        )

    scans = {subject: own for subject, own in study.scans.items() if subject not in left_out}
    if not scans:
        raise InputError(f"{table.path}: nobody is left to analyse: {listing(sorted(set(left_out.values())), 3)}.")
    regions = common_regions(settings.output_dir, scans, study.provenance.atlas)
    logger.info(
        "%d participants are included and %d left out; atlas %s", len(scans), len(left_out), study.provenance.atlas
    )
    _warn_of_mixed_denoising(scans)
    return Cohort(list(scans), list(scans.values()), left_out, table, roles, regions, study.provenance, study.task)


def _warn_of_mixed_denoising(scans: dict[str, list[StoredScan]]) -> None:
    """Not refused, since another pipeline's account of one strategy can vary with a run's length or TR."""
    example = {run.denoising: subject for subject, own in scans.items() for scan in own for run in scan.runs}
    if len(stated := [f"sub-{subject} has {how}" for how, subject in example.items() if how]) > 1:
        logger.warning("The input tables were not all denoised alike: %s", listing(stated, 3))


def _read_table(settings: Settings, study: StoredStudy, needed: bool) -> Table:
    given = settings.labels.participants_file
    if not given and not settings.bids_dir.is_dir():
        raise UsageError(f"{settings.bids_dir}: no such folder.")
    paths = [given] if given else find_table(settings.bids_dir)
    if not paths and needed:
        raise InputError(f"{settings.bids_dir}: it has no participants.tsv. Name the table with --participants-file.")
    subjects = [*study.scans, *study.unusable]
    table = read_table(paths, subjects, settings.labels.id_column) if paths else Table(settings.bids_dir, [], {})
    sessions = {s: [session for scan in own if (session := scan["session"])] for s, own in study.scans.items()}
    add_sessions(table, settings.bids_dir, sessions, MEASURES)
    return table


def _excluded_by(rule: str, table: Table) -> list[str]:
    """Return who has the value. One that nobody has is refused, since a slip would silently keep people in."""
    name, _, value = (part.strip() for part in rule.partition("="))
    if name == "participant_id" and label_from(value) in table.rows:
        return [label_from(value)]
    column = table.column(name, "--exclude")
    target = None if value.casefold() in MISSING else value_key(find_class(table, column, value, "--exclude"))
    return [s for s, row in table.rows.items() if (value_key(cell) if (cell := row.get(column)) else None) == target]
