"""Run participants' workflows: each in a worker of its own, or all under a nipype plugin."""

import getpass
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from nipype.pipeline import plugins

from fbnapp.config import Execution
from fbnapp.derivatives.edits import note_as_written, set_aside_edits
from fbnapp.derivatives.folders import file_digest
from fbnapp.derivatives.storage import digest, locked, write, write_problem, writing
from fbnapp.errors import InputError
from fbnapp.inputs.files import read_text, reading
from fbnapp.progress import progress
from fbnapp.reports import citations
from fbnapp.workflows.interrupts import raise_if_interrupted
from fbnapp.workflows.participant.graph import init_participant_wf, init_study_wf
from fbnapp.workflows.participant.jobs import ScanJob
from fbnapp.workflows.participant.steps import count_steps, note_step

logger = logging.getLogger(__name__)
_NIPYPE_SETTINGS = {
    "remove_unnecessary_outputs": False,  # a run's signals are found beside its quality file
    "create_report": False,
    "poll_sleep_duration": 0.01,
    "crashfile_format": "txt",
    "check_version": False,
}
_LOCAL_PLUGINS = ("Linear", "MultiProc", "LegacyMultiProc")
_SECONDS_BETWEEN_POLLS_OF_A_CLUSTER = 2


@contextmanager
def private_work_dir(parent: Path | None) -> Iterator[Path]:
    """Yield a work folder that no other job knows of. Jobs that overlap would crash on a shared nipype cache."""
    with writing(parent or Path(tempfile.gettempdir()), "--work-dir"):
        if parent:
            parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="fbnapp-", dir=parent)).absolute()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def run_participant(jobs: list[ScanJob], work_dir: Path) -> str | None:
    """Run one participant's workflow in this process. Return the reason if a node crashed."""
    with private_work_dir(work_dir) as folder:
        return _run(init_participant_wf(jobs, work_dir), folder, "Linear", {}, partial(note_step, work_dir))


def run_with_plugin(
    participants: list[list[ScanJob]], work_dir: Path, execution: Execution, workers: int
) -> str | None:
    """Hand all participants to the plugin that ``--use-plugin`` describes."""
    assert execution.use_plugin
    with reading(execution.use_plugin):
        chosen = yaml.safe_load(read_text(execution.use_plugin))
    if not isinstance(chosen, dict) or not hasattr(plugins, f"{chosen.get('plugin')}Plugin"):
        raise InputError(f"{execution.use_plugin}: it must name a nipype plugin, as in 'plugin: MultiProc'.")
    arguments = {"n_procs": workers} | (chosen.get("plugin_args") or {})
    with suppress(KeyError, OSError):  # a container's user may have no name
        os.environ.setdefault("LOGNAME", getpass.getuser())  # nipype's cluster plugins list the queue by it
    workflow = init_study_wf(participants, work_dir)
    workflow.config["execution"]["stop_on_first_crash"] = execution.stop_on_first_crash
    with progress("Steps", sum(map(count_steps, participants))) as tick:
        return _run(workflow, work_dir, chosen["plugin"], arguments, tick)


def write_citations(jobs: list[ScanJob], work_dir: Path) -> None:
    """Save the workflow's account of its methods."""
    text, output_dir = init_participant_wf(jobs, work_dir).visit_desc(), jobs[0].output_dir
    logs = output_dir / "logs"
    contents = {logs / "CITATION.md": citations.as_markdown(text), logs / "CITATION.bib": citations.as_bibtex(text)}
    if all(file_digest(path) == digest(content.encode()) for path, content in contents.items()):
        return  # so the many jobs of a cluster need not queue for the lock
    with locked(output_dir, "citations"):
        set_aside_edits(output_dir, logs, contents)
        for path, content in contents.items():
            write(path, content)
        note_as_written(logs, contents)


def _on_node(after_step: Callable[[], None], node: Any, status: str) -> None:
    """Nipype calls this as a node starts and as it ends."""
    raise_if_interrupted()  # nipype takes an interrupt for the crash of one node, and would go on to the next
    if status != "start" and not node.name.startswith("alignment"):  # only some scans have that node
        after_step()


def _run(
    workflow: Any, work_dir: Path, plugin: str, arguments: dict[str, Any], after_step: Callable[[], None]
) -> str | None:
    logging.getLogger("nipype").handlers.clear()
    logging.getLogger("nipype").addHandler(logging.NullHandler())
    logging.getLogger("nipype").propagate = False
    workflow.base_dir = str(work_dir)
    workflow.config["execution"] |= _NIPYPE_SETTINGS | {"crashdump_dir": str(work_dir)}
    if plugin not in _LOCAL_PLUGINS:
        workflow.config["execution"]["poll_sleep_duration"] = _SECONDS_BETWEEN_POLLS_OF_A_CLUSTER
    try:
        workflow.run(plugin, arguments | {"status_callback": partial(_on_node, after_step)})
    except Exception as error:
        raise_if_interrupted()
        logger.debug("%s crashed", workflow.name, exc_info=True)
        if isinstance(error, OSError):  # raised by nipype itself, which writes only to the work folder
            return write_problem(work_dir, error, "--work-dir")
        last_line = str(error.__cause__ or error).strip().splitlines()[-1].strip()  # nipype quotes the traceback
        if last_line == "KeyboardInterrupt":
            raise KeyboardInterrupt from error
        return re.sub(r"^(fbnapp\.errors\.InputError|ValueError): ", "", last_line)
    return None
