"""Write the text of the sbatch scripts. Whatever comes from the user or the data stays text in them."""

import os
import shlex
from collections.abc import Iterable
from math import ceil

from fbnapp import __version__
from fbnapp.config import Settings
from fbnapp.options import flag
from fbnapp.workflows.cluster.invocation import launcher, option_arguments
from fbnapp.workflows.cluster.request import Request
from fbnapp.workflows.cluster.scheduler import LOG_NAMES

_LABELS_PER_LINE = 10
_PREAMBLE = """\
set -u
cd /  # every path is absolute, and nipype cannot load in a folder with some names

"""
_GRANTED_MEMORY = """\
# SLURM grants memory by node or by core. Zero is no limit.
cores=${SLURM_CPUS_ON_NODE:-$SLURM_CPUS_PER_TASK}
memory=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * cores))}
((memory)) || memory=

"""
_ARRAY_BODY = """\
participants=(
{participants}
)
per_task={per_task}

# One call for each, so that a participant who fails or is killed does not take the task's others along.
status=0
for participant in "${{participants[@]:SLURM_ARRAY_TASK_ID * per_task:per_task}}"; do
    {command} || status=1
done
exit $status
"""


def participant_script(settings: Settings, request: Request, subjects: list[str], per_task: int) -> str:
    """Return the job array."""
    array = f"--array=0-{ceil(len(subjects) / per_task) - 1}" + (f"%{request.throttle}" if request.throttle else "")
    lines = (subjects[start : start + _LABELS_PER_LINE] for start in range(0, len(subjects), _LABELS_PER_LINE))
    command = [*_command("participant", settings, request), '--participant-label="sub-$participant"']
    return _header("participant", request, array) + _ARRAY_BODY.format(
        participants="\n".join(f"    {_words(line)}" for line in lines),
        per_task=per_task,
        command=" \\\n        ".join(command),
    )


def group_script(settings: Settings, request: Request) -> str:
    """Return the group job. Its dependency is given as it is submitted, so the script can be submitted again."""
    return _header("group", request) + " \\\n    ".join(_command("group", settings, request)) + "\n"


def _header(level: str, request: Request, *own: str) -> str:
    """Keep paths out of the directives, where sbatch expands ``%`` and has no way to quote a line break."""
    resources = [f"{flag(name)}={value}" for name, value in vars(getattr(request, level)).items() if value]
    options = [
        f"--job-name=fbnapp-{level}",
        "--nodes=1",
        "--ntasks=1",
        *resources,
        *own,
        f"--output={LOG_NAMES[level]}",
    ]
    directives = [f"#SBATCH {option}" for option in (*options, *map(_directive, request.sbatch_options))]
    about = f"# The {level} level, written by fbnapp-slurm {__version__}. Logs go to the folder it is submitted from."
    return "\n".join(["#!/bin/bash", about, *directives, _PREAMBLE + (_GRANTED_MEMORY if request.image else "")])


def _command(level: str, settings: Settings, request: Request) -> list[str]:
    options = option_arguments(settings, without="participant_label" if level == "participant" else "")
    places = [str(settings.bids_dir), str(settings.output_dir), level]
    lines = [_words(line) for line in (*launcher(settings, request), places, *([option] for option in options))]
    # --cleanenv drops the variables from which fbnapp learns what the job was granted.
    if request.image and not settings.execution.nprocs:
        lines.append('--nprocs="$SLURM_CPUS_PER_TASK"')
    if request.image and not settings.execution.mem_mb:
        lines.append('${memory:+--mem-mb="$memory"}')
    return lines


def _words(words: Iterable[str]) -> str:
    return " ".join(shlex.quote(word) if word.isprintable() else _escaped(word) for word in words)


def _escaped(word: str) -> str:
    """Quote as ``$'...'``, which keeps line breaks and bytes of other encodings out of the script."""
    plain = set(range(ord(" "), ord("~") + 1)) - set(b"'\\")
    return "$'" + "".join(chr(byte) if byte in plain else f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def _directive(option: str) -> str:
    name, _, value = option.partition("=")
    if shlex.quote(option) == option:
        return option
    return name + '="' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
