"""The node that gathers the runs of one scan, and gives them the same regions."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import DynamicTraitedSpec, SimpleInterface
from nipype.interfaces.io import add_traits

from fbnapp.derivatives.scans import RunSignals
from fbnapp.interfaces.files import RunOutputs, load_run, save_runs
from fbnapp.regions import all_region_numbers


class RunAlignment(SimpleInterface):
    """Take one atlas's result from each run's node. Input ``run_<n>`` is the ``quality`` output of that node."""

    input_spec = DynamicTraitedSpec
    output_spec = RunOutputs

    def __init__(self, places: list[int]) -> None:
        """``places`` says, for each run, which of its atlases is this scan's."""
        super().__init__()
        self._places = {f"run_{number}": place for number, place in enumerate(places, 1)}
        add_traits(self.inputs, list(self._places))

    def _run_interface(self, runtime: Any) -> Any:
        runs = [load_run(Path(getattr(self.inputs, name)[place])) for name, place in self._places.items()]
        self._results = save_runs(Path(runtime.cwd), dict(zip(self._places, _aligned(runs), strict=True)))
        return runtime


def _aligned(runs: list[RunSignals]) -> list[RunSignals]:
    """Put every run's regions in the order of the first usable run's."""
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
