"""The interfaces that take time series to networks.

An excluded run has no time series. Each interface then gives no file, so that the rest of a workflow goes on.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from nipype.interfaces.base import BaseInterfaceInputSpec, File, SimpleInterface, TraitedSpec, traits

from fbnapp.arrays import Array
from fbnapp.derivatives.layout import FUSED, coactivity_stat
from fbnapp.derivatives.tables import read_numbers
from fbnapp.errors import InputError, listing
from fbnapp.interfaces.files import save_network, stat_of
from fbnapp.interfaces.specs import OneOrMore, Setting, settings_of
from fbnapp.networks import VIEWS
from fbnapp.networks.fusion import NoComponentError
from fbnapp.networks.scans import ScanNetworks
from fbnapp.networks.settings import Networks


class _SeriesInputs(BaseInterfaceInputSpec):
    timeseries = OneOrMore(
        File(exists=True), mandatory=True, desc="the runs of one scan in one atlas, as ROIExtraction writes them"
    )


class _EstimationInputs(_SeriesInputs):
    views = Setting(Networks, "views")
    sparse_lambda = Setting(Networks, "sparse_lambda")


class _EstimationOutputs(TraitedSpec):
    networks = traits.List(File(exists=True), desc="regions by regions (TSV) for each view, before thresholding")


class NetworkEstimation(SimpleInterface):
    """Pool the runs of a scan, and estimate its network in each view."""

    input_spec = _EstimationInputs
    output_spec = _EstimationOutputs

    def _run_interface(self, runtime: Any) -> Any:
        runs, regions = _read_tables(self.inputs.timeseries)
        scan, settings = ScanNetworks(runs, None), settings_of(Networks, self.inputs)
        networks = {VIEWS[name].stat: scan.view(name, settings) for name in settings.views} if runs else {}
        self._results["networks"] = _save(runtime, networks, regions)
        return runtime


class _FusionInputs(BaseInterfaceInputSpec):
    networks = OneOrMore(
        File(exists=True), mandatory=True, desc="two or more views of a scan, named as NetworkEstimation names them"
    )
    pearson_threshold = Setting(Networks, "pearson_threshold")
    mutual_information_threshold = Setting(Networks, "mutual_information_threshold")
    high_order_threshold = Setting(Networks, "high_order_threshold")
    fusion_alpha = Setting(Networks, "fusion_alpha")
    fusion_rank = Setting(Networks, "fusion_rank")
    fusion_output = Setting(Networks, "fusion_output")


class _FusionOutputs(TraitedSpec):
    fused = File(exists=True, desc="regions by regions (TSV); undefined if there was no view or no component was kept")
    note = traits.Str(desc="why the views gave no fused network; otherwise undefined")


class Fusion(SimpleInterface):
    """Threshold the views of a scan, and fuse them by joint embedding (Wang et al., 2023)."""

    input_spec = _FusionInputs
    output_spec = _FusionOutputs

    def _run_interface(self, runtime: Any) -> Any:
        self._results = {}
        if not self.inputs.networks:
            return runtime
        names = tuple(_view_of(Path(path)) for path in self.inputs.networks)
        if len(names) < 2 or len(set(names)) < len(names):
            raise InputError(f"Fusion needs two or more different views of one scan, but was given {listing(names)}.")
        matrices, regions = _read_tables(self.inputs.networks, labelled_rows=True)
        views = dict(zip(names, matrices, strict=True))
        scan = ScanNetworks([], None, lambda name, _: views.get(name))
        try:
            fused = scan.fused(replace(settings_of(Networks, self.inputs), views=names))
        except NoComponentError as error:
            self._results["note"] = f"There is no fused network. {error} A lower --fusion-alpha would keep some."
        else:
            self._results["fused"] = save_network(Path(runtime.cwd), FUSED, fused, regions)
        return runtime


class _CoactivityInputs(_SeriesInputs):
    tr = traits.Union(
        None, traits.Float, mandatory=True, desc="the repetition time in seconds; with None, a step of lag is one frame"
    )
    coactivity_eta = Setting(Networks, "coactivity_eta")
    coactivity_intervals = Setting(Networks, "coactivity_intervals")


class _CoactivityOutputs(TraitedSpec):
    coactivity = traits.List(
        File(exists=True), desc="regions by regions (TSV) for each interval of lags; the row's region is the earlier"
    )


class CoactivityEstimation(SimpleInterface):
    """Measure how often two regions are active together, at each interval of lags (Zhang et al., 2019)."""

    input_spec = _CoactivityInputs
    output_spec = _CoactivityOutputs

    def _run_interface(self, runtime: Any) -> Any:
        if self.inputs.tr is not None and not self.inputs.tr > 0:
            raise InputError(f"tr: {self.inputs.tr} is not a time in seconds.")
        runs, regions = _read_tables(self.inputs.timeseries)
        scan, settings = ScanNetworks(runs, self.inputs.tr), settings_of(Networks, self.inputs)
        stats = map(coactivity_stat, settings.coactivity_intervals)
        networks = dict(zip(stats, scan.coactivity(settings), strict=True)) if runs else {}
        self._results["coactivity"] = _save(runtime, networks, regions)
        return runtime


def _read_tables(paths: list[str], *, labelled_rows: bool = False) -> tuple[list[Array], list[str]]:
    """Return each file's values, and the regions that they share."""
    tables = [read_numbers(Path(path), labelled_rows=labelled_rows) for path in paths]
    regions = tables[0][1] if tables else []
    for path, (values, names) in zip(paths, tables, strict=True):
        if values.shape[1] != len(names):
            raise InputError(f"{path}: its first line must name each column, with tabs between the names.")
        if names != regions:
            raise InputError(f"{path}: its regions are not those of {paths[0]}. Give each atlas a node of its own.")
    return [values for values, _ in tables], regions


def _save(runtime: Any, networks: dict[str, Array], regions: list[str]) -> list[str]:
    return [save_network(Path(runtime.cwd), stat, network, regions) for stat, network in networks.items()]


def _view_of(path: Path) -> str:
    for name, view in VIEWS.items():
        if view.stat == stat_of(path):
            return name
    endings = ", ".join(f"stat-{view.stat}_relmat.tsv" for view in VIEWS.values())
    raise InputError(f"{path}: its name does not say which view it is. Let it end in one of {endings}.")
