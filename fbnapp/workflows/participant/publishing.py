"""The node that writes a scan's derivatives."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from nipype.interfaces.base import (
    BaseInterfaceInputSpec,
    File,
    SimpleInterface,
    TraitedSpec,
    traits,
)

from fbnapp.derivatives.description import describe_atlas
from fbnapp.derivatives.records import ScanRecord
from fbnapp.derivatives.scans import RunSignals, remove_scan, write_scan
from fbnapp.derivatives.stamps import Origin
from fbnapp.derivatives.storage import locked
from fbnapp.errors import InputError
from fbnapp.inputs.atlases import aal
from fbnapp.inputs.postprocessed import listed_networks
from fbnapp.interfaces.files import load_run, stat_of
from fbnapp.regions import Region, named_region
from fbnapp.workflows.participant import currency
from fbnapp.workflows.participant.jobs import ScanJob

_AAL_REGIONS = 116


class _PublishingInputs(BaseInterfaceInputSpec):
    quality = traits.List(File(exists=True), mandatory=True, desc="each run's quality file, with its signals beside it")
    networks = traits.List(File(exists=True), desc="the views")
    fused = File(exists=True, desc="the fused network")
    note = traits.Str(desc="why there is no fused network")
    coactivity = traits.List(File(exists=True), desc="co-activity for each interval of lags")


class Publishing(SimpleInterface):
    """Store what the nodes before it made of a scan in the output folder."""

    input_spec = _PublishingInputs
    output_spec = TraitedSpec

    def __init__(self, job: ScanJob) -> None:
        super().__init__()
        self._job = job

    def _run_interface(self, runtime: Any) -> Any:
        runs = []
        for planned, quality in zip(self._job.runs, self.inputs.quality, strict=True):
            run = load_run(Path(quality))
            # A run's folders may give entities that its name lacks.
            runs.append(replace(run, record=replace(run.record, entities=planned.entities)))
        given = [*(self.inputs.networks or []), self.inputs.fused, *(self.inputs.coactivity or [])]
        paths = [Path(path) for path in given if path]
        networks = {stat_of(path): path.read_bytes() for path in paths}
        _publish(self._job, runs, networks, self.inputs.note or None)
        return runtime


def _publish(job: ScanJob, runs: list[RunSignals], networks: dict[str, bytes], note: str | None) -> None:
    """Write the scan's derivatives, unless that would lose results."""
    record = ScanRecord(
        job.entities,
        job.provenance,
        job.inputs_with_checksums(),
        [run.record for run in runs],
        note=note,
        given_tr=job.runs[0].tr,
        origin=Origin.of(job.root),
    )
    with locked(job.output_dir, f"sub-{job.entities['subject']}"):
        old = currency.stored_record(job)
        currency.refuse_silent_replacement(job, old)
        if not job.with_networks and job.has_stored_networks() and currency.is_current(job, old):
            return  # another job has stored the scan meanwhile, with its networks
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
        write_scan(job.output_dir, record, runs, networks)


def _describe(job: ScanJob, names: list[str]) -> list[Region]:
    """Add what the atlas knows to a table's regions."""
    atlas = job.atlas
    if atlas is None and len(names) == _AAL_REGIONS:
        atlas = aal()  # under whatever label, the names will show if it is
    if atlas and {region.name for region in atlas.regions} == set(names):
        return list(atlas.regions)
    networks = listed_networks(job.root, job.provenance.atlas)
    return [named_region(index, name, networks.get(name)) for index, name in enumerate(names, 1)]
