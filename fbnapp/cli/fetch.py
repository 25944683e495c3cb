"""``fbnapp-fetch``: download atlases ahead, for a cluster with no network."""

from collections.abc import Sequence

from fbnapp.cli.console import run_command
from fbnapp.cli.parser import Parser
from fbnapp.errors import UsageError, listing
from fbnapp.inputs import templateflow


def build_parser() -> Parser:
    """Return the parser."""
    parser = Parser(prog="fbnapp-fetch", description="Download Schaefer and DiFuMo atlases into TEMPLATEFLOW_HOME.")
    parser.add_argument(
        "atlases", nargs="+", metavar="ATLAS", help="such as DiFuMo256, Schaefer200, or Schaefer200x17 for 17 networks"
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Fetch the atlases that are not there yet."""
    return run_command(_fetch, arguments)


def _fetch(arguments: list[str]) -> int:
    for spec in build_parser().parse_args(arguments).atlases:
        if not (name := templateflow.atlas_name(spec)):
            raise UsageError(f"'{spec}' is not one of {listing(templateflow.NAMES, 25)}.")
        templateflow.images_of(name, fetch=True)
        print(f"{name} is in {templateflow.home()}")
    return 0
