"""Turn a dataset and the settings into the scans to process."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from fbnapp.analysis.lead_atlas import lead_among
from fbnapp.analysis.provenance import Provenance
from fbnapp.config import Settings, Signals
from fbnapp.errors import InputError, UsageError, did_you_mean, listing
from fbnapp.identifiers import label_from
from fbnapp.inputs import fmriprep, plain_tables, postprocessed
from fbnapp.inputs.atlas_labels import same_atlas
from fbnapp.inputs.atlases import AAL, Atlas, aal, atlas_names, load_atlases
from fbnapp.inputs.dataset import FORMATS, TABLES, Dataset, open_dataset
from fbnapp.inputs.entities import OUTPUT, RUN_WITHIN_SCAN, Entities, only, without
from fbnapp.inputs.participants import find_table, read_table
from fbnapp.inputs.runs import Run, by_acquisition, grouped
from fbnapp.inputs.selection import Filter, label_of
from fbnapp.inputs.series_tables import FRAMES_BY_REGIONS, shared_layout
from fbnapp.options import flag
from fbnapp.workflows.participant.jobs import ScanJob

logger = logging.getLogger(__name__)
_TABLES_TO_COMPARE = 60


class Planner:
    """Finds each participant's scans."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        others = (settings.output_dir, settings.execution.work_dir, settings.labels.participants_file)
        self.dataset: Dataset = open_dataset(settings.bids_dir, tuple(path.absolute() for path in others if path))
        self.filter = Filter.of(settings.selection)
        self.signals = settings.signals if self.dataset.has_images else _signals_for_tables(settings)
        self.seen: list[Run] = []
        self._layouts: dict[str, str | None] = {}
        self._sizes: dict[str, int] = {}
        logger.info("Reading %s from %s", self.dataset.kind, self.dataset.root)

    def subjects(self) -> list[str]:
        """Return the participants asked for."""
        labels = self.settings.selection.participant_label
        wanted = [label if self.dataset.has(label) else label_from(label) for label in labels]
        if unknown := [label for label in wanted if not self.dataset.has(label)]:
            hint = did_you_mean(unknown[0], self.dataset.subjects())
            raise UsageError(f"{self.dataset.root}: it has no participant {listing(unknown)}.{hint}")
        return list(dict.fromkeys(wanted)) or self.dataset.subjects()

    def jobs(self, subject: str) -> list[ScanJob]:
        """Return a participant's scans."""
        found = self.dataset.runs(subject)
        self.seen += found
        runs = [replace(run, tr=self._tr_of(subject)) for run in found if self.filter.accepts(run.entities)]
        jobs = []
        for name, atlas, chosen in self._from_images(runs) if self.dataset.has_images else self._from_tables(runs):
            fingerprint = atlas.fingerprint if atlas else None
            provenance = Provenance(
                name,
                fingerprint,
                self.dataset.has_images,
                self.signals,
                self.settings.networks,
                pipeline=self.dataset.pipeline,
                atlas_form=atlas.form if atlas and self.dataset.has_images else None,
            )
            for scan in grouped(chosen, lambda run: tuple(_scan_entities(run).items())):
                job = ScanJob(
                    _scan_entities(scan[0]),
                    tuple(scan),
                    provenance,
                    atlas,
                    root=self.dataset.root,
                    output_dir=self.settings.output_dir,
                    overwrite=self.settings.execution.overwrite,
                    usual_layout=None if self.dataset.has_images else self._usual_layout(name, atlas),
                )
                jobs.append(job)
        return jobs if self.settings.selection.atlases else self._with_networks_for_leads(jobs)

    def count_regions(self, job: ScanJob) -> int:
        """Return the size of a scan's atlas. The first table that can be read speaks for the others."""
        name = job.provenance.atlas
        if not self._sizes.get(name):
            self._sizes[name] = job.count_regions()
        return self._sizes[name]

    def nothing_found(self) -> InputError:
        """Explain why no participant has a scan."""
        if not self.seen:
            return InputError(f"{self.dataset.root}: {FORMATS[self.dataset.kind].if_empty}")
        available = {
            name: {label_of(name, run.entities) or "none" for run in self.seen} for name in self.filter.allowed
        }
        if not self.dataset.has_images and self.settings.selection.atlases:
            available["atlas"] = {str(run.atlas) for run in self.seen}
        there = "; ".join(f"{name} {listing(sorted(values))}" for name, values in available.items())
        return InputError(f"{self.dataset.root}: no run matches the selection. The runs have {there}.")

    def check_selection(self) -> None:
        """Once all are planned, speak of the selected values that matched nothing."""
        selection, runs = self.settings.selection, [run.entities for run in self.seen]
        # A few participants may merely lack a session, and a filter file may be meant for several datasets.
        if selection.session_label and not selection.participant_label:
            sessions = Filter({"session": self.filter.allowed["session"]})
            if mistyped := sessions.unmatched(runs):
                raise UsageError(f"--session-label: {' '.join(mistyped)}")
        messages = self.filter.unmatched(runs)
        atlases = {str(run.atlas) for run in self.seen}
        if not self.dataset.has_images and plain_tables.UNNAMED_ATLAS not in atlases:
            for spec in selection.atlases:
                if not any(same_atlas(name, atlases) for name in (spec, *atlas_names(spec))):
                    messages.append(f"No run has atlas '{spec}'.{did_you_mean(spec, atlases)}")
        for message in messages:
            logger.warning("Of the selected participants: %s", message)

    def _with_networks_for_leads(self, jobs: list[ScanJob]) -> list[ScanJob]:
        """Leave out the networks of all atlases but the lead, except where they are stored already.

        The lead is chosen among one person's atlases, so that it is the same whoever else is in the job.
        """
        planned = []
        for same_sitting in grouped(jobs, lambda job: (job.entities.get("session"), job.entities.get("task"))):
            lead = self._lead_of(same_sitting)
            for job in same_sitting:
                needs_networks = job.provenance.atlas == lead or job.has_stored_networks()
                planned.append(job if needs_networks else replace(job, with_networks=False))
        return planned

    def _lead_of(self, jobs: list[ScanJob]) -> str:
        first = jobs[0].provenance.atlas
        if all(job.provenance.atlas == first for job in jobs):
            return first
        sizes = {job.provenance.atlas: self.count_regions(job) for job in jobs}
        readable = {name: size for name, size in sizes.items() if size}
        return lead_among(readable or sizes)

    def _from_images(self, runs: list[Run]) -> Iterator[tuple[str, Atlas | None, list[Run]]]:
        for atlas in self._atlases.values():
            named = "space" in self.filter.allowed
            chosen = [fmriprep.pick_image(versions, atlas, named) for versions in grouped(runs, by_acquisition)]
            yield atlas.name, atlas, fmriprep.drop_copies(chosen)

    def _from_tables(self, runs: list[Run]) -> Iterator[tuple[str, Atlas | None, list[Run]]]:
        wanted = self._table_atlases
        if len(wanted) == 1:
            runs = [
                replace(run, atlas=next(iter(wanted))) if run.atlas == plain_tables.UNNAMED_ATLAS else run
                for run in runs
            ]
        by_label = {str(group[0].atlas): group for group in grouped(runs, lambda run: run.atlas)}
        selected = {label: atlas for name, atlas in wanted.items() for label in same_atlas(name, by_label)}
        for label, tables in by_label.items():
            if not wanted or label in selected:
                chosen = [postprocessed.pick_table(versions) for versions in grouped(tables, by_acquisition)]
                yield label, aal() if label == AAL else selected.get(label), chosen

    @cached_property
    def _atlases(self) -> dict[str, Atlas]:
        atlases: dict[str, Atlas] = {}
        specs, radius = self.settings.selection.atlases or (AAL,), self.settings.selection.sphere_radius
        for atlas in (atlas for spec in specs for atlas in load_atlases(spec, radius)):
            if atlases.setdefault(atlas.name, atlas).fingerprint != atlas.fingerprint:
                raise UsageError(f"--atlases: two different atlases are called {atlas.name}. Rename one of the files.")
            if None in atlas.images and atlas.name != AAL and not atlas.is_cifti:
                logger.info("Atlas %s names no space, so it is taken to be in adult MNI space", atlas.name)
            if atlas.form:
                logger.info("Atlas %s has %d %s", atlas.name, len(atlas.regions), atlas.form)
        if radius and not any(atlas.radii for atlas in atlases.values()):
            logger.warning("--sphere-radius has no effect, since no atlas is a table of coordinates")
        return atlases

    @cached_property
    def _table_atlases(self) -> dict[str, Atlas | None]:
        """For tables, a name selects, and a path also gives the regions' names."""
        atlases: dict[str, Atlas | None] = {}
        for spec in self.settings.selection.atlases:
            if Path(spec).exists():
                atlases |= {atlas.name: atlas for atlas in load_atlases(spec)}
            else:
                atlases |= dict.fromkeys(atlas_names(spec))
            if spec.isalnum() and self.dataset.kind != TABLES:
                atlases[spec] = None  # a pipeline's own label, as it was typed
        return atlases

    def _usual_layout(self, name: str, atlas: Atlas | None) -> str | None:
        if self.dataset.kind != TABLES:
            return FRAMES_BY_REGIONS
        if name not in self._layouts and not atlas and not self.signals.table_layout:
            tables = [(path, subject) for subject, paths in self.dataset.tables.items() for path in paths]
            step = len(tables) // _TABLES_TO_COMPARE + 1
            sample = (plain_tables.as_run(*table) for table in tables[::step])
            self._layouts[name] = shared_layout(
                r.source for r in sample if r.atlas in (name, plain_tables.UNNAMED_ATLAS)
            )
        return self._layouts.get(name)

    def _tr_of(self, subject: str) -> float | None:
        return self._trs.get(subject) if isinstance(self.signals.tr, str) else self.signals.tr

    @cached_property
    def _trs(self) -> dict[str, float | None]:
        labels, subjects = self.settings.labels, self.dataset.subjects()
        given, name = labels.participants_file, str(self.signals.tr)
        paths = [given] if given else find_table(self.settings.bids_dir, labels.id_column, name)
        if not paths:
            raise InputError(
                f"--tr {self.signals.tr} names a column, but there is no participants table. Give --participants-file."
            )
        table = read_table(paths, subjects, labels.id_column, name)
        column = table.column(name, "--tr")
        if (seconds := table.numbers(column, subjects)) is None:
            raise InputError(f"{table.name}: column '{column}' must hold seconds for --tr.")
        return dict(zip(subjects, seconds, strict=True))


def _scan_entities(run: Run) -> Entities:
    return without(only(run.entities, OUTPUT), RUN_WITHIN_SCAN)


def _signals_for_tables(settings: Settings) -> Signals:
    """Tables come denoised. What the user asks for besides is applied, or refused if it needs images or confounds."""
    signals, given = settings.signals, settings.given
    harmless = {"denoise_strategy": ("none",), "fd_thresh": (0,), "min_coverage": (), "motion_filter": ()}
    for name, values in harmless.items():
        if name in given and getattr(signals, name) not in values:
            raise UsageError(
                f"{flag(name)} needs fMRIPrep's images and confounds, but the input is time series. Leave it out."
            )
    filtered = bool(given & {"lower_bpf", "upper_bpf"}) and not signals.disable_bandpass_filter
    return replace(signals, denoise_strategy="none", fd_thresh=0.0, disable_bandpass_filter=not filtered)
