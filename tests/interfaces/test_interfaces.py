"""The four interfaces, as a nipype user meets them."""

from pathlib import Path

import numpy as np
import pytest
from nipype import MapNode
from traits.api import TraitError

from fbnapp.errors import InputError
from fbnapp.interfaces import CoactivityEstimation, Fusion, NetworkEstimation, ROIExtraction
from fbnapp.networks import coactivity, fused_network, pearson
from tests.fmriprep import TR, Study, detrended, simulated_signals, write_atlas
from tests.support import read_tsv
from tests.test_docs import examples


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Study.at(tmp_path)
    bold = study.add()
    mask, confounds = next(bold.parent.glob("*mask.nii.gz")), next(bold.parent.glob("*confounds*.tsv"))
    return {"bold": bold, "mask": mask, "confounds": confounds, "atlases": study.atlas}


def matrix(path):
    return read_tsv(path, index_col=0).to_numpy()


def test_the_manual_s_workflow_gives_what_the_array_functions_do_under_multiproc(run, tmp_path):
    names = {}
    exec(examples("nipype.md", "python"), names)
    workflow = names["init_networks_wf"](run["bold"], run["mask"], run["confounds"], run["atlases"])
    workflow.base_dir = str(tmp_path)
    workflow.config["execution"]["poll_sleep_duration"] = 0.01
    workflow.inputs.extraction.denoise_strategy = "none"
    workflow.inputs.extraction.disable_bandpass_filter = True
    outputs = {node.name: node.result.outputs for node in workflow.run("MultiProc", {"n_procs": 2})}

    series = read_tsv(outputs["extraction"].timeseries[0]).to_numpy()
    assert np.allclose(series, detrended(simulated_signals()), atol=1e-4)
    assert np.allclose(matrix(outputs["views"].networks[0]), pearson(series), atol=1e-5)
    assert np.allclose(matrix(outputs["fusion"].fused), fused_network(series), atol=1e-4)
    assert np.allclose([matrix(path) for path in outputs["coactivity"].coactivity], coactivity(series, TR), atol=1e-6)


def test_each_atlas_gets_its_networks_from_a_map_node(run, tmp_path):
    other = write_atlas(tmp_path / "other", "atlas-Other", names=list("UVWXYZ"))
    series = ROIExtraction(**run | {"atlases": [run["atlases"], other]}).run().outputs.timeseries
    views = MapNode(NetworkEstimation(views="pearson"), iterfield="timeseries", name="views", base_dir=str(tmp_path))
    views.inputs.timeseries = series
    assert [read_tsv(paths[0]).columns[1] for paths in views.run().outputs.networks] == ["A", "U"]
    with pytest.raises(InputError, match="its regions are not those of"):
        NetworkEstimation(timeseries=series).run()


def test_an_excluded_run_is_no_crash(run):
    outputs = ROIExtraction(**run, min_time=1000).run().outputs
    assert (outputs.status, outputs.timeseries) == (["excluded"], [])
    assert "min-time 1000" in outputs.reason[0]
    networks = NetworkEstimation(timeseries=outputs.timeseries).run().outputs.networks
    assert not Fusion(networks=networks).run().outputs.fused
    assert CoactivityEstimation(timeseries=outputs.timeseries, tr=outputs.tr).run().outputs.coactivity == []


def test_a_broken_image_raises_unless_failures_are_recorded(run):
    Path(run["bold"]).write_bytes(b"no image")
    with pytest.raises(InputError, match=run["bold"].name):
        ROIExtraction(**run).run()
    assert ROIExtraction(**run, record_failures=True).run().outputs.status == ["failed"]


@pytest.mark.parametrize("wrong", [{"fd_thresh": -1}, {"denoise_strategy": "best"}, {"bold": "absent.nii"}])
def test_a_wrong_input_is_refused_by_name(wrong):
    with pytest.raises(TraitError, match=next(iter(wrong))):
        ROIExtraction(**wrong)
