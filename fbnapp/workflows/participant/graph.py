"""Build a participant's nipype workflow."""

import os
import re
from pathlib import Path
from typing import Any

from nipype.pipeline.engine import Node
from niworkflows.engine.workflows import LiterateWorkflow

from fbnapp.inputs.runs import Run, grouped
from fbnapp.interfaces import CoactivityEstimation, Fusion, NetworkEstimation, ROIExtraction
from fbnapp.interfaces.files import save_atlas
from fbnapp.interfaces.specs import with_settings
from fbnapp.reports import methods
from fbnapp.workflows.participant.alignment import RunAlignment
from fbnapp.workflows.participant.jobs import ScanJob
from fbnapp.workflows.participant.publishing import Publishing
from fbnapp.workflows.participant.reading import RunReading

_GB_FOR_A_NODE = 0.4


def init_participant_wf(jobs: list[ScanJob], work_dir: Path) -> LiterateWorkflow:
    """Extract each run once for all its atlases, then estimate, fuse and publish each scan's networks."""
    workflow = LiterateWorkflow(name="sub_" + re.sub(r"\W", "_", jobs[0].entities["subject"]))
    workflow.__desc__ = ""
    forms = {job.provenance.atlas: job.provenance.atlas_form for job in jobs}
    unsaid = methods.by_step(jobs[0].provenance, forms, {job.provenance.atlas for job in jobs if job.with_networks})

    def add(step: str, number: int, interface: Any) -> Node:
        """Add a node. The first of each step brings that step's part of the methods text."""
        node = Node(interface, name=f"{step}_{number}", mem_gb=_GB_FOR_A_NODE)
        workflow.add_nodes([node])
        workflow.__desc__ += unsaid.pop(step, "")
        return node

    readers, atlases = {}, {}
    uses = grouped([(run, job) for job in jobs for run in job.runs], lambda use: _key(use[0]))
    for number, same_run in enumerate(uses, 1):
        run, users = same_run[0][0], [job for _, job in same_run]
        readers[_key(run)] = add("signals", number, _reader(run, users, work_dir))
        atlases[_key(run)] = [job.provenance.atlas for job in users]

    for number, job in enumerate(jobs, 1):
        keys, settings = [_key(run) for run in job.runs], job.provenance.networks
        if len(keys) == 1 and len(atlases[keys[0]]) == 1:  # nothing to choose or to align
            runs = readers[keys[0]]
        else:
            runs = add("alignment", number, RunAlignment([atlases[key].index(job.provenance.atlas) for key in keys]))
            workflow.connect([(readers[key], runs, [("quality", f"run_{n}")]) for n, key in enumerate(keys, 1)])
        publishing = add("derivatives", number, Publishing(job))
        workflow.connect(runs, "quality", publishing, "quality")
        if not job.with_networks:
            continue
        views = add("network_estimation", number, with_settings(NetworkEstimation(), settings))
        fusion = add("fusion", number, with_settings(Fusion(), settings))
        coactivity = add("coactivity", number, with_settings(CoactivityEstimation(), settings))
        workflow.connect(
            [
                (runs, views, [("timeseries", "timeseries")]),
                (views, fusion, [("networks", "networks")]),
                (runs, coactivity, [("timeseries", "timeseries"), ("tr", "tr")]),
                (views, publishing, [("networks", "networks")]),
                (fusion, publishing, [("fused", "fused"), ("note", "note")]),
                (coactivity, publishing, [("coactivity", "coactivity")]),
            ]
        )
    return workflow


def init_study_wf(participants: list[list[ScanJob]], work_dir: Path) -> LiterateWorkflow:
    """Join all participants' workflows, for a plugin to run."""
    workflow = LiterateWorkflow(name="fbnapp")
    workflow.add_nodes([init_participant_wf(jobs, work_dir) for jobs in participants])
    return workflow


def _reader(run: Run, jobs: list[ScanJob], work_dir: Path) -> ROIExtraction | RunReading:
    is_complete = "confounds" in run.companions and all(map(os.path.isfile, run.files()))
    if not jobs[0].provenance.from_images or run.problem or not is_complete:
        return RunReading(run, jobs)
    extraction = ROIExtraction(
        bold=run.source,
        **run.companions,
        sidecars=run.sidecars,
        atlases=[save_atlas(work_dir, job.atlas) for job in jobs if job.atlas],
        check_space=False,  # the planner has, and it knows of --space
        record_failures=True,
        dataset=jobs[0].root,
    )
    if run.tr is not None:
        extraction.inputs.tr = run.tr
    with_settings(extraction, jobs[0].provenance.signals)
    return extraction


def _key(run: Run) -> tuple[Path, str | None]:
    return run.source, run.problem
