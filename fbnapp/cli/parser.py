"""The parser of ``fbnapp``, generated from the settings classes."""

import argparse
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, NoReturn

from fbnapp import __version__
from fbnapp.config import OPTIONS, STAGES, Settings
from fbnapp.errors import UsageError, did_you_mean, listing
from fbnapp.inputs.files import read_text
from fbnapp.options import as_typed, default_remark, flag

LEVELS = ("participant", "group")


class Parser(argparse.ArgumentParser):
    """Reports wrong usage in one line."""

    def error(self, message: str) -> NoReturn:
        """Raise, where argparse would print every option and exit."""
        raise UsageError(f"{message.rstrip('.')}{'' if message.endswith('?') else '.'} See {self.prog} --help.")


def build_parser() -> Parser:
    """Return the parser. Options that the user does not give are absent from its result."""
    parser = Parser(
        prog="fbnapp",
        usage="fbnapp BIDS_DIR OUTPUT_DIR {participant,group} [options]",
        description=(
            "Classify patients and controls from resting-state fMRI. Run the participant level, then the group level."
        ),
        allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument(
        "bids_dir",
        type=Path,
        metavar="BIDS_DIR",
        help="outputs of fMRIPrep, NiBabies, XCP-D, giga_connectome, C-PAC or HALFpipe, or time-series tables",
    )
    parser.add_argument("output_dir", type=Path, metavar="OUTPUT_DIR", help="where the derivatives go")
    parser.add_argument("level", choices=LEVELS, help="participant makes networks; group classifies")
    parser.add_argument("--version", action="version", version=f"fbnapp {__version__}")
    common = parser.add_argument_group("most used")
    for name, stage in STAGES.items():
        group = parser.add_argument_group(name, stage.__doc__)
        for field in fields(stage):
            (common if field.metadata["common"] else group).add_argument(
                flag(field.name), *field.metadata["aliases"], **_details(field)
            )
    return parser


def parse_settings(arguments: Sequence[str]) -> Settings:
    """Parse a command line, over the config file that it may name."""
    given = _parse(arguments)
    if path := given.get("config_file"):
        try:
            given = _parse([".", ".", LEVELS[0], *_config_arguments(path)]) | given
        except (UsageError, tomllib.TOMLDecodeError) as error:
            raise UsageError(f"{path}: {error}") from error
    settings = Settings.of(**given)
    _check_together(settings)
    return settings


def with_hyphens(arguments: Sequence[str]) -> list[str]:
    """Spell ``--participant_label`` as ``--participant-label``."""
    spelled = list(arguments)
    for place, argument in enumerate(arguments):
        if argument.startswith("--"):
            name, sign, value = argument.partition("=")
            spelled[place] = name.replace("_", "-") + sign + value
    return spelled


def _parse(arguments: Sequence[str]) -> dict[str, Any]:
    parser = build_parser()
    given, unknown = parser.parse_known_args(with_hyphens(arguments))
    if unknown:
        parser.error(f"'{unknown[0]}' is not an option.{did_you_mean(unknown[0], map(flag, OPTIONS))}")
    return vars(given)


def _details(field: Field[Any]) -> dict[str, Any]:
    about, default = field.metadata, field.default
    if default is False:
        return {"action": "store_true", "help": about["help"]}
    text, metavar = about["help"], about["metavar"]
    if about["choices"]:
        text += f": {', '.join(about['choices'])}"
        metavar = metavar or "NAME"
    elif about["parse"] is Path:
        metavar = metavar or "PATH"
    text += default_remark(default)
    several = {"nargs": "+", "action": "extend"} if isinstance(default, tuple) else {}
    return {"type": about["parse"], "choices": about["choices"], "metavar": metavar, "help": text} | several


def _config_arguments(path: Path) -> Iterator[str]:
    """Turn a TOML file into arguments, so that its values are checked like any others. Sections are optional."""
    for key, content in tomllib.loads(read_text(path)).items():
        section = content if isinstance(content, dict) else {key: content}
        for name, value in section.items():
            if value is True:
                yield flag(name)
            elif value is not False or not _is_switch(name):
                for item in value if isinstance(value, list) else [value]:
                    yield f"{flag(name)}={as_typed([item])}"


def _is_switch(name: str) -> bool:
    field = OPTIONS.get(name.replace("-", "_"))
    return field is not None and field.default is False


def _check_together(settings: Settings) -> None:
    signals, networks, execution = settings.signals, settings.networks, settings.execution
    if contradiction := signals.contradiction():
        raise UsageError(contradiction)
    if len(networks.views) < 2 or len(set(networks.views)) < len(networks.views):
        raise UsageError("--views needs two or more different views to fuse.")
    if len(set(networks.coactivity_intervals)) < len(networks.coactivity_intervals):
        raise UsageError("--coactivity-intervals names an interval twice.")
    if execution.no_reports and execution.reports_only:
        raise UsageError("--no-reports and --reports-only exclude each other.")
    if settings.evaluation.apply_model and (idle := settings.given & {"tune", "ablations", "permute_all"}):
        raise UsageError(f"--apply-model trains nothing, so {listing(map(flag, sorted(idle)))} cannot apply.")
