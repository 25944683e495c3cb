"""``fbnapp-demo``: simulate a small study, and run both levels on it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from fbnapp.cli.console import run_command
from fbnapp.cli.main import run_level
from fbnapp.cli.parser import LEVELS, Parser, parse_settings
from fbnapp.errors import UsageError

logger = logging.getLogger(__name__)


def build_parser() -> Parser:
    """Return the parser."""
    description = "Simulate a small fMRIPrep study with a known group difference, and run both levels on it."
    parser = Parser(prog="fbnapp-demo", description=description, epilog="Other options are passed on to fbnapp.")
    parser.add_argument("folder", type=Path, metavar="DIR", help="gets the study in data/ and the results in out/")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the demo."""
    return run_command(_demo, arguments)


def _demo(arguments: list[str]) -> int:
    given, options = build_parser().parse_known_args(arguments)
    data, output = given.folder / "data", given.folder / "out"
    levels = [parse_settings([str(data), str(output), level, *options]) for level in LEVELS]

    from fbnapp.derivatives.analysis import read_analysis
    from fbnapp.derivatives.layout import analysis_dir
    from fbnapp.workflows import simulation

    if not simulation.is_simulated(data):
        if data.exists():
            raise UsageError(f"{data}: this folder exists and is not the demo's. Choose another DIR.")
        logger.info("Simulating a study in %s", data)
        simulation.simulate_study(data)
    if any(run_level(settings) for settings in levels):
        return 1
    analysis = read_analysis(analysis_dir(output, levels[1].evaluation.analysis_name))
    edges = analysis.table("edges")
    strongest = edges[edges["model"] == analysis.facts.primary].head(len(simulation.PLANTED))
    found = sum((a, b) in simulation.PLANTED for a, b in zip(strongest["region_a"], strongest["region_b"], strict=True))
    print(
        f"\nThese data are simulated. {found} of the {len(strongest)} strongest connections are among the planted ones."
    )
    return 0
