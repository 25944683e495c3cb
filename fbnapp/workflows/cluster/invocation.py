"""The command that a job runs: its arguments, and the installed program or the container that takes them."""

import shutil
import sysconfig
from pathlib import Path

from fbnapp.config import Settings
from fbnapp.errors import InputError
from fbnapp.inputs import templateflow
from fbnapp.options import as_typed, flag
from fbnapp.workflows.cluster.mounts import atlas_path, full_path, mounts_for
from fbnapp.workflows.cluster.request import Request


def option_arguments(settings: Settings, without: str = "") -> list[str]:
    """Spell out the options that the user gave, with absolute paths.

    Those of a config file are among them, so that editing it does not change jobs that are still waiting.
    """
    chosen = settings.by_name()
    chosen["atlases"] = tuple(atlas_path(spec) or spec for spec in settings.selection.atlases)
    arguments = []
    for name, value in chosen.items():
        if name in settings.given and name not in ("config_file", without):
            items = value if isinstance(value, tuple) else [value]
            arguments += [flag(name) if item is True else f"{flag(name)}={_typed(item)}" for item in items]
    return arguments


def launcher(settings: Settings, request: Request) -> list[list[str]]:
    """Return the words that start fbnapp, line by line."""
    environment = ["/usr/bin/env", f"TEMPLATEFLOW_HOME={full_path(templateflow.home())}"]
    if not request.image:
        if not (program := shutil.which("fbnapp", path=sysconfig.get_path("scripts")) or shutil.which("fbnapp")):
            raise InputError("The fbnapp command is not installed. Install the package, or give --image.")
        return [[*environment, str(Path(program).absolute())]]
    mounts = [["--mount", str(mount)] for mount in mounts_for(settings, request.binds)]
    # Unlike `apptainer run` and --env, `exec` and `env` do not hand their arguments to a shell.
    inside = [*environment, "fbnapp"]
    return [["apptainer", "exec", "--cleanenv", "--no-home", "--pwd", "/"], *mounts, [str(request.image)], inside]


def _typed(item: object) -> str:
    return as_typed([full_path(item) if isinstance(item, Path) else item])
