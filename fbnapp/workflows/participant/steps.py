"""What each node of the participant workflow does."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from fbnapp.analysis.provenance import RunRecord
from fbnapp.arrays import Network
from fbnapp.derivatives.description import describe_atlas
from fbnapp.derivatives.layout import FUSED, coactivity_stat
from fbnapp.derivatives.records import ScanRecord
from fbnapp.derivatives.scans import RunSignals, remove_scan, write_scan
from fbnapp.derivatives.stamps import Origin
from fbnapp.derivatives.storage import locked
from fbnapp.errors import InputError
from fbnapp.inputs.atlases import aal
from fbnapp.inputs.runs import Run
from fbnapp.networks import VIEWS
from fbnapp.networks.fusion import NoComponentError
from fbnapp.networks.scans import ScanNetworks, common_tr
from fbnapp.regions import Region, all_region_numbers, named_region
from fbnapp.workflows.participant import currency
from fbnapp.workflows.participant.failures import unusable_run
from fbnapp.workflows.participant.from_images import signals_from_image
from fbnapp.workflows.participant.from_tables import signals_from_table
from fbnapp.workflows.participant.jobs import ScanJob

ByAtlas = dict[str, RunSignals]


@dataclass(frozen=True)
class Estimates:
    """Networks by their ``stat`` entity."""

    networks: dict[str, Network] = field(default_factory=dict)
    note: str | None = None


def extract(run: Run, jobs: list[ScanJob]) -> ByAtlas:
    """Return a run's signals for each scan that it is part of. A bad run gives a record that says why."""
    record = RunRecord(jobs[0].relative(run.source), run.entities, "done")
    try:
        if run.problem:
            raise InputError(f"{run.source}: {run.problem}")
        if jobs[0].provenance.from_images:
            results = signals_from_image(run, record, [j.atlas for j in jobs if j.atlas], jobs[0].provenance.signals)
        else:
            results = [signals_from_table(run, record, jobs[0])]
    except Exception as error:  # whatever is wrong with this run, the scan's others still count
        results = [unusable_run(run, record, error)] * len(jobs)
    return {job.provenance.atlas: result for job, result in zip(jobs, results, strict=True)}


def estimate_views(job: ScanJob, *extracted: ByAtlas) -> Estimates:
    """Estimate each view from the scan's usable runs."""
    scan, settings = _scan(job, extracted), job.provenance.networks
    return Estimates({VIEWS[name].stat: scan.view(name, settings) for name in settings.views} if scan.runs else {})


def fuse_views(job: ScanJob, views: Estimates) -> Estimates:
    """Fuse the views. If nothing survives, say so and give no network."""
    scan = ScanNetworks([], None, lambda name, _: views.networks[VIEWS[name].stat] if name in VIEWS else None)
    try:
        return Estimates({FUSED: scan.fused(job.provenance.networks)} if views.networks else {})
    except NoComponentError as error:
        return Estimates(note=f"There is no fused network. {error} A lower --fusion-alpha would keep some.")


def estimate_coactivity(job: ScanJob, *extracted: ByAtlas) -> Estimates:
    """Estimate co-activity for each interval."""
    scan, settings = _scan(job, extracted), job.provenance.networks
    stats = map(coactivity_stat, settings.coactivity_intervals)
    return Estimates(dict(zip(stats, scan.coactivity(settings), strict=True)) if scan.runs else {})


def publish(job: ScanJob, views: Estimates, fused: Estimates, coactivity: Estimates, *extracted: ByAtlas) -> None:
    """Write the scan's derivatives, unless that would lose results."""
    runs = _aligned_runs(job, extracted)
    record = ScanRecord(
        job.entities,
        job.provenance,
        job.inputs_with_checksums(),
        [run.record for run in runs],
        note=fused.note,
        given_tr=job.runs[0].tr,
        origin=Origin.of(job.root),
    )
    with locked(job.output_dir, f"sub-{job.entities['subject']}"):
        old = currency.stored_record(job)
        currency.refuse_silent_replacement(job, old)
        if regions := next((run.regions for run in runs if run.regions), None):
            update = bool(job.atlas or old)  # a newcomer's odd table must not rename everyone's regions
            described = _describe(job, regions)
            describe_atlas(job.output_dir, job.provenance.atlas, described, update=update, overwrite=job.overwrite)
        if not job.overwrite and old:
            if currency.is_finished(job, old):
                return  # another job got there first
            were_usable = [run.source for run in old.usable_runs]
            for run in record.runs:
                if run.status == "failed" and run.source in were_usable:
                    raise InputError(f"{run.reason} Its earlier results were kept; --overwrite discards them.")
        if old:
            remove_scan(job.output_dir, old, keep_edited=not job.overwrite)
        write_scan(job.output_dir, record, runs, views.networks | fused.networks | coactivity.networks)


def _scan(job: ScanJob, extracted: tuple[ByAtlas, ...]) -> ScanNetworks:
    usable = [run for run in _aligned_runs(job, extracted) if run.record.status == "done"]
    return ScanNetworks([run.series for run in usable], common_tr([run.record.tr for run in usable] or [None]))


def _aligned_runs(job: ScanJob, extracted: tuple[ByAtlas, ...]) -> list[RunSignals]:
    """Put every run's regions in the order of the first usable run's."""
    runs = [by_atlas[job.provenance.atlas] for by_atlas in extracted]
    if any(run.record.numbered_regions for run in runs):
        numbers = all_region_numbers([run.regions for run in runs if run.regions])
        runs = [_with_empty_regions(run, numbers) for run in runs]
    regions = next((run.regions for run in runs if run.regions), [])

    def aligned(run: RunSignals) -> RunSignals:
        if run.regions in ([], regions):
            return run
        if set(run.regions) != set(regions):
            reason = f"{run.record.source}: its regions are not those of the scan's first run."
            return RunSignals(replace(run.record, status="failed", reason=reason))
        order = [run.regions.index(name) for name in regions]
        return replace(run, series=run.series[:, order], regions=regions, coverage=run.coverage[order])

    return [aligned(run) for run in runs]


def _with_empty_regions(run: RunSignals, regions: list[str]) -> RunSignals:
    """Add as missing those of the regions for which a usable run has no column."""
    added = [name for name in regions if name not in run.regions]
    if not (run.regions and added):
        return run
    order = [[*run.regions, *added].index(name) for name in regions]
    return replace(
        run,
        record=replace(run.record, missing_regions=[*run.record.missing_regions, *added]),
        series=np.pad(run.series, ((0, 0), (0, len(added))), constant_values=np.nan)[:, order],
        regions=regions,
        coverage=np.pad(run.coverage, (0, len(added)))[order],
    )


def _describe(job: ScanJob, names: list[str]) -> list[Region]:
    """Add what the atlas knows to a table's regions: by name, or by place if they are merely numbered in order."""
    known = job.atlas.regions if job.atlas else aal().regions if len(names) == 116 else ()
    if {region.name for region in known} == set(names):
        return list(known)
    numbered = [re.sub(r"^\D*0*", "", name) for name in names] == [str(n + 1) for n in range(len(known))]
    if job.atlas and numbered:
        return [replace(region, name=name) for region, name in zip(known, names, strict=True)]
    return [named_region(index, name) for index, name in enumerate(names, 1)]
