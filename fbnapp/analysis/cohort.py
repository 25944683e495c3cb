"""The people in an analysis, with their scans."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, Self

import numpy as np

from fbnapp.analysis import quality
from fbnapp.analysis.atlases import Wanted
from fbnapp.analysis.frames import COLUMNS
from fbnapp.analysis.members import Members, choose_members
from fbnapp.analysis.options import Options
from fbnapp.analysis.provenance import Provenance, RunRecord
from fbnapp.analysis.scans import AtlasScans, Session, runs_of
from fbnapp.analysis.study import Study
from fbnapp.analysis.table.columns import Categories, Numbers
from fbnapp.arrays import Mask
from fbnapp.errors import listing
from fbnapp.regions import Region

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cohort(Members):
    """The people in the analysis, with their scans. Every list has one entry for each."""

    rows: list[int]
    """Each person's place in the study."""
    sessions: list[Sequence[Session]]
    regions: list[Region]
    absent: dict[str, set[str]]
    """By participant, the regions for which a table has no column."""
    provenance: Provenance
    other_atlases: dict[str, "Cohort"]
    """The same people in each further atlas that the primary model takes."""

    @property
    def atlas_names(self) -> list[str]:
        """The lead atlas, and then the others."""
        return [self.provenance.atlas, *self.other_atlases]

    @cached_property
    def region_names(self) -> list[str]:
        """The regions' names, in the order of the features."""
        return [region.name for region in self.regions]

    @cached_property
    def runs(self) -> list[list[RunRecord]]:
        """Each person's runs, from all their chosen sessions."""
        return [runs_of(own) for own in self.sessions]

    @cached_property
    def missing(self) -> Mask:
        """(people, regions), true where a region is missing in any run."""
        absent = [
            quality.missing_in(runs, self.absent.get(subject, ()))
            for subject, runs in zip(self.subjects, self.runs, strict=True)
        ]
        return np.array([[region.name in names for region in self.regions] for names in absent])

    @cached_property
    def denoising(self) -> list[str]:
        """How each person's runs were denoised, as terms between commas."""
        return [" and ".join(sorted({run.denoising or "unknown" for run in runs})) for runs in self.runs]

    @cached_property
    def strata(self) -> list[str]:
        """Each person's site and denoising. Either can pass for a difference between people."""
        return [f"{site}\n{denoising}" for site, denoising in zip(self.sites, self.denoising, strict=True)]

    @cached_property
    def quality(self) -> dict[str, list[float | None]]:
        """The figures that describe each person's data."""
        people = zip(self.runs, self.numbers(self.roles.motion), self.missing.sum(axis=1).tolist(), strict=True)
        figures = [quality.figures_of(*person) for person in people]
        return {name: [own[name] for own in figures] for name in quality.UNITS}

    @cached_property
    def further_columns(self) -> dict[str, Numbers | Categories]:
        """The table's columns in use that play no role, by their headings in ``participants.tsv``."""
        further = [
            name for name in self.columns if name in self.table.columns and name not in vars(self.roles).values()
        ]
        return {f"{name} (table)" if name in COLUMNS["participants"] else name: self.columns[name] for name in further}

    def without(self, reasons: dict[str, str]) -> Self:
        """Leave more people out."""
        kept = [subject not in reasons for subject in self.subjects]
        return replace(
            self,
            subjects=list(compress(self.subjects, kept)),
            rows=list(compress(self.rows, kept)),
            sessions=list(compress(self.sessions, kept)),
            left_out=self.left_out | reasons,
            other_atlases={name: own.without(reasons) for name, own in self.other_atlases.items()},
        )

    def describe_everyone(self) -> list[dict[str, Any]]:
        """Describe everyone in the table or the data: first those included, in order."""
        columns: dict[str, Sequence[object]] = {
            "label": self.labels,
            "site": self.sites if self.roles.site else self.values(None),
            "family": self.groups(self.roles.family),
            "age": self.numbers(self.roles.age),
            "sex": self.values(self.roles.sex),
            "denoising": [None if text == "unknown" else text for text in self.denoising],
            **self.quality,
            **{heading: column.of(self.subjects) for heading, column in self.further_columns.items()},
        }
        if any(self.tested):
            columns["split"] = ["test" if is_tested else "training" for is_tested in self.tested]
        included = [
            {"participant_id": f"sub-{subject}", "included": True}
            | {name: values[i] for name, values in columns.items()}
            for i, subject in enumerate(self.subjects)
        ]
        return included + [
            {"participant_id": f"sub-{s}", "included": False, "reason": reason, "label": self.listed_label(s)}
            for s, reason in sorted(self.left_out.items())
        ]


def assemble_cohort(
    study: Study, options: Options, covariates: Sequence[str], need_labels: bool, wanted: Wanted | None = None
) -> Cohort:
    """Include everyone who has a scan in the atlases that are needed, a label if one is needed, and the covariates."""
    wanted = wanted or Wanted.for_training(study, options)
    source = study.source
    atlas, *others = (study.atlases[name] for name in wanted.needed)
    without_scans = dict(source.without_scans)
    scanned = {*atlas.sessions, *study.subjects}
    for name in wanted.needed:
        without_scans |= dict.fromkeys(scanned - study.atlases[name].sessions.keys(), f"no results in atlas {name}")
    with_scans = [subject for subject in atlas.sessions if all(subject in other.sessions for other in others)]
    if chosen_on_loading := source.settings.get("participant_label"):
        options = replace(options, given={"participant_label": chosen_on_loading} | options.given)
    session_labels = {subject: source.sessions.get(subject, ()) for subject in with_scans}
    figures = partial(quality.as_columns, atlas)
    members = choose_members(study.table, session_labels, without_scans, options, covariates, need_labels, figures)

    def cohort_in(atlas: AtlasScans) -> Cohort:
        row_of = {subject: row for row, subject in enumerate(atlas.sessions)}
        provenance = atlas.provenance_under(options.of_participant_level)
        regions, absent = atlas.regions_of(members.subjects)
        return Cohort(
            **{field.name: getattr(members, field.name) for field in fields(Members)},
            rows=[row_of[subject] for subject in members.subjects],
            sessions=[atlas.sessions[subject] for subject in members.subjects],
            regions=regions,
            absent=absent,
            provenance=provenance,
            other_atlases={},
        )

    lead, *names = wanted.had_by(members.subjects, study)
    cohort = replace(cohort_in(atlas), other_atlases={name: cohort_in(study.atlases[name]) for name in names})
    included, left_out = len(members.subjects), len(members.left_out)
    logger.info("%d participants are included and %d left out; atlas %s", included, left_out, listing([lead, *names]))
    _check_columns(cohort, motion_needed=need_labels and not all(model.uses_brain for model in options.models))
    return cohort


def _check_columns(cohort: Cohort, motion_needed: bool) -> None:
    """Say how each column was read. The table's motion is needed only where none was measured."""
    if cohort.roles.motion and motion_needed:
        people = zip(cohort.subjects, cohort.runs, strict=True)
        cohort.columns[cohort.roles.motion].check(s for s, runs in people if all(run.mean_fd is None for run in runs))
    for name, reading in cohort.readings().items():
        logger.info("Column '%s': %s", name, reading)
        if faults := [fault for subject, fault in cohort.columns[name].faults.items() if subject in cohort.subjects]:
            logger.warning("%s No model needs this value, so it counts as missing.", faults[0])
