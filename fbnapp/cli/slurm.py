"""``fbnapp-slurm``: submit a job array over participants, and a group job that waits for it."""

import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from fbnapp.cli.console import run_command
from fbnapp.cli.parser import LEVELS, Parser, parse_settings, with_hyphens
from fbnapp.options import COUNT
from fbnapp.workflows.cluster.request import Request, Resources


def build_parser() -> Parser:
    """Return the parser of what comes before ``--``."""
    parser = Parser(
        prog="fbnapp-slurm",
        usage="fbnapp-slurm BIDS_DIR OUTPUT_DIR [options] -- [fbnapp options]",
        description="Submit a SLURM job array for the participants who are not finished, and a group job after it.",
        epilog="What is not given is left to the cluster's defaults.",
        allow_abbrev=False,
    )
    parser.add_argument("bids_dir", type=Path, metavar="BIDS_DIR", help="as for fbnapp")
    parser.add_argument("output_dir", type=Path, metavar="OUTPUT_DIR", help="gets the scripts and logs in logs/slurm")
    parser.add_argument("--dry-run", action="store_true", help="write the scripts, and submit nothing")
    parser.add_argument("--only", choices=LEVELS, help="submit one level alone")
    parser.add_argument("--image", type=Path, metavar="PATH", help="run this Apptainer image, not the installed fbnapp")
    parser.add_argument(
        "--bind",
        type=Path,
        action="append",
        metavar="PATH",
        help="let the image read this too, such as a link's target",
    )

    name = _matching(r"[\w.,@+-]+", "a SLURM name")
    time = _matching(r"(\d+-)?\d+(:\d+){0,2}", "a time such as 30 (minutes), 2:00:00 or 1-12")
    memory = _matching(r"(?i)\d+[KMGT]?B?", "an amount of memory such as 4G")
    both = parser.add_argument_group("both jobs")
    both.add_argument("--account", type=name, metavar="NAME", help="account to charge")
    both.add_argument("--partition", type=name, metavar="NAME", help="partition to run in")
    both.add_argument(
        "--sbatch",
        type=_matching(r"--[a-z][a-z-]*(=.+)?", "an option of sbatch such as --qos=long"),
        action="append",
        metavar="OPTION",
        help="any other option of sbatch, as in --sbatch=--qos=long",
    )

    array = parser.add_argument_group("each task of the array")
    group = parser.add_argument_group("the group job")
    for section, prefix in ((array, "--"), (group, "--group-")):
        section.add_argument(f"{prefix}time", type=time, metavar="TIME", help="time limit, as for sbatch")
        section.add_argument(f"{prefix}mem", type=memory, metavar="SIZE", help="memory, such as 4G")
        section.add_argument(f"{prefix}cpus", type=COUNT, default=1, metavar="N", help="cores (default: 1)")
    group.add_argument("--group-partition", type=name, metavar="NAME", help="if it is not --partition")
    array.add_argument(
        "--per-task", type=COUNT, default=1, metavar="N", help="participants in turn; more if the array is too large"
    )
    array.add_argument("--max-array-size", type=COUNT, metavar="N", help="most tasks; by default the cluster's limit")
    array.add_argument("--throttle", type=COUNT, metavar="N", help="most tasks that run at once")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Write the scripts and submit them."""
    return run_command(_submit, arguments)


def _submit(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    parser = build_parser()
    given, unknown = parser.parse_known_args(with_hyphens(arguments[:split]))
    if unknown:
        parser.error(f"'{unknown[0]}' is not an option. Those of fbnapp go after --.")
    places = [str(path.absolute()) for path in (given.bids_dir, given.output_dir)]
    settings = parse_settings([*places, LEVELS[0], *arguments[split + 1 :]])

    from fbnapp.workflows.cluster.mounts import full_path
    from fbnapp.workflows.cluster.submission import submit_study

    settings = replace(settings, bids_dir=full_path(settings.bids_dir), output_dir=full_path(settings.output_dir))
    for line in submit_study(settings, _request(given)):
        print(line, flush=True)
    return 0


def _request(given: Namespace) -> Request:
    group_partition = given.group_partition or given.partition
    return Request(
        levels=(given.only,) if given.only else LEVELS,
        participant=Resources(given.cpus, given.account, given.partition, given.time, given.mem),
        group=Resources(given.group_cpus, given.account, group_partition, given.group_time, given.group_mem),
        sbatch_options=given.sbatch or [],
        per_task=given.per_task,
        max_array_size=given.max_array_size,
        throttle=given.throttle,
        image=given.image and given.image.absolute(),
        binds=given.bind or [],
        dry_run=given.dry_run,
    )


def _matching(pattern: str, wanted: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not (re.fullmatch(pattern, text) and text.isprintable()):
            raise ArgumentTypeError(f"{text!r} is not {wanted}")
        return text

    return parse
