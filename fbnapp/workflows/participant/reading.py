"""The node for the runs that ROI extraction cannot take: tables, and images that lack a file or fit no atlas."""

from pathlib import Path
from typing import Any

from nipype.interfaces.base import BaseInterfaceInputSpec, SimpleInterface

from fbnapp.analysis.provenance import RunRecord
from fbnapp.derivatives.scans import RunSignals
from fbnapp.errors import InputError
from fbnapp.inputs.runs import Run
from fbnapp.interfaces.failures import unusable_run
from fbnapp.interfaces.files import RunOutputs, save_runs
from fbnapp.interfaces.from_images import signals_from_image
from fbnapp.workflows.participant.from_tables import signals_from_table
from fbnapp.workflows.participant.jobs import ScanJob


class RunReading(SimpleInterface):
    """Give a run's signals for each scan that it is part of. A bad run gives a record that says why."""

    input_spec = BaseInterfaceInputSpec
    output_spec = RunOutputs

    def __init__(self, run: Run, jobs: list[ScanJob]) -> None:
        super().__init__()
        self._given_run, self._jobs = run, jobs

    def _run_interface(self, runtime: Any) -> Any:
        self._results = save_runs(Path(runtime.cwd), _read(self._given_run, self._jobs))
        return runtime


def _read(run: Run, jobs: list[ScanJob]) -> dict[str, RunSignals]:
    record = RunRecord(jobs[0].relative(run.source), run.entities, "done")
    try:
        if run.problem:
            raise InputError(f"{run.source}: {run.problem}")
        if jobs[0].provenance.from_images:
            atlases = [job.atlas for job in jobs if job.atlas]
            results = signals_from_image(run, record, atlases, jobs[0].provenance.signals)
        else:
            results = [signals_from_table(run, record, jobs[0])]
    except Exception as error:  # whatever is wrong with this run, the scan's others still count
        results = [unusable_run(run, record, error)] * len(jobs)
    return {f"atlas-{job.provenance.atlas}": result for job, result in zip(jobs, results, strict=True)}
