"""Run participants' workflows: each in a worker of its own, or all under a nipype plugin."""

import getpass
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
from fbnapp.reports import citations
from fbnapp.workflows.interrupts import raise_if_interrupted
from fbnapp.workflows.participant.graph import init_participant_wf, init_study_wf
from fbnapp.workflows.participant.jobs import ScanJob

logger = logging.getLogger(__name__)
_NIPYPE_SETTINGS = {
    "remove_unnecessary_outputs": False,  # a run's signals are found beside its quality file
    "create_report": False,
    "poll_sleep_duration": 0.01,
    "crashfile_format": "txt",
    "check_version": False,
}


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
        return _run(init_participant_wf(jobs, work_dir), folder, "Linear", {})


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
    return _run(workflow, work_dir, chosen["plugin"], arguments)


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


def _after_node(_node: Any, _status: str) -> None:
    """Stop here, since nipype takes an interrupt for the crash of one node and would go on to the next."""
    raise_if_interrupted()


def _run(workflow: Any, work_dir: Path, plugin: str, arguments: dict[str, Any]) -> str | None:
    logging.getLogger("nipype").handlers.clear()
    logging.getLogger("nipype").addHandler(logging.NullHandler())
    logging.getLogger("nipype").propagate = False
    workflow.base_dir = str(work_dir)
    local = plugin in ("Linear", "MultiProc", "LegacyMultiProc")  # a cluster's scheduler must not be polled so often
    workflow.config["execution"] |= (
        _NIPYPE_SETTINGS | {"crashdump_dir": str(work_dir)} | ({} if local else {"poll_sleep_duration": 2})
    )
    try:
        workflow.run(plugin, arguments | {"status_callback": _after_node})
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
