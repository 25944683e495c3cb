"""What each option of the group level costs, through the command and through ``analyse``, on simulated people.

python -m benchmarks.options [PEOPLExREGIONS ...]
"""

import logging
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fbnapp
from benchmarks.measuring import fbnapp_cost, print_table, timed
from tests.support import QUICK_VIEWS, simulated_scan, write_xcpd

FRAMES = 180
DEFAULT = ["90x100", "900x200"]
PRIMARY = {"models": ["multiview"], "atlases": ["Fine"]}
OPTIONS = {
    "None": {},
    "Covariates": {"covariates": ["age", "sex", "mean_fd"]},
    "Families": {"family_column": "household"},
    "Leaving sites out": {"cv": "leave-site-out"},
    "Rules and a held-out site": {"include": ["age>=25"], "test_on": ["site=C"]},
    "Correlates": {"correlates": ["score"]},
    "Three classes": {"label_column": "subtype"},
    "A number": {"label_column": "score"},
    "A second atlas, half the size": {"atlases": ["Fine", "Coarse"]},
}


def simulate(folder, count, regions):
    rng, numbers = np.random.default_rng(0), np.arange(count)
    people = pd.DataFrame(
        {
            "participant_id": [f"sub-{number}" for number in numbers],
            "group": rng.choice(["control", "patient"], count),
            "subtype": rng.choice(["mild", "moderate", "severe"], count),
            "site": np.array(["A", "B", "C"])[numbers * 3 // count],
            "household": [f"home-{number // 2}" for number in numbers],
            "age": rng.integers(20, 60, count),
            "sex": rng.choice(["F", "M"], count),
            "mean_fd": rng.uniform(0.05, 0.3, count),
            "score": rng.normal(50, 10, count),
        }
    )
    for atlas, size in ("Fine", regions), ("Coarse", regions // 2):
        scans = [simulated_scan(rng, FRAMES, size, coupling=float(group == "patient")) for group in people["group"]]
        write_xcpd(folder / "data", people, scans, atlas=atlas)
    fbnapp_cost(folder / "data", folder / "out", "participant", "--no-reports", *QUICK_VIEWS)


def as_arguments(options):
    for name, value in options.items():
        yield f"--{name.replace('_', '-')}"
        yield from value if isinstance(value, list) else [value]


def command(folder, name, options):
    arguments = as_arguments(options | {"analysis_name": name})
    return fbnapp_cost(folder / "data", folder / "out", "group", *arguments)


def in_python(folder, atlases, **options):
    return fbnapp.analyse(fbnapp.load(folder / "out", atlases=atlases), **options)


def rows(folder):
    command(folder, "trained", PRIMARY | {"exclude": ["site=C"]})
    saved = {"atlases": ["Fine"], "include": ["site=C"], "apply_model": folder / "out/group/trained/models/multiview"}
    every = {work: PRIMARY | options for work, options in OPTIONS.items()} | {"A saved model, on a third": saved}
    for number, (work, options) in enumerate(every.items()):
        cost = command(folder, f"option{number}", options)
        seconds, _ = timed(partial(in_python, folder, **options))
        yield work, f"{cost.seconds:.1f} s", f"{cost.total_mb:.0f} MB", f"{seconds:.1f} s"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for size in sys.argv[1:] or DEFAULT:
        with tempfile.TemporaryDirectory() as scratch:
            simulate(Path(scratch), *map(int, size.split("x")))
            print_table([size, "The command, with its report", "Peak memory", "`analyse`"], rows(Path(scratch)))
