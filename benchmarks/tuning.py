"""The longest analyses on NYU: tuning the fusion, and permuting every model.

python -m benchmarks.tuning [once[=OTHER]] [no-drafts] [default] [permute-all]

OTHER is another fbnapp command, such as an earlier release, to time beside this one.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.cohorts import DATA, load_cohort, write_as_xcpd
from benchmarks.measuring import print_table, process_cost

TUNED = "--models", "fusion", "--tune"
ONCE = *TUNED, "--cv-repeats", 1, "--n-permutations", 0
OPTIONS = {
    "once": ONCE,
    "no-drafts": (*ONCE, "--no-drafts"),
    "default": TUNED,
    "permute-all": ("--permute-all",),
}


def measured(command, data, options):
    with tempfile.TemporaryDirectory() as output:
        process_cost(command, data, output, "participant", "--no-reports")
        cost = process_cost(command, data, output, "group", *options)
        metrics = pd.read_csv(Path(output, "group/main/metrics.tsv"), sep="\t").set_index(["model", "metric"])
    fusion = metrics.loc["fusion", "auc"]
    work = " ".join(map(str, options))
    return work, command, f"{cost.seconds:.0f} s", f"{cost.total_mb:.0f} MB", fusion["value"], fusion["p_value"]


def rows(data):
    for part in sys.argv[1:] or OPTIONS:
        name, _, other = part.partition("=")
        for command in filter(None, (Path(sys.executable).with_name("fbnapp"), other)):
            yield measured(command, data, OPTIONS[name])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        nyu = write_as_xcpd(load_cohort(DATA, "NYU"), Path(folder, "nyu"))
        print_table(["Options", "Command", "Time", "Peak memory", "Fusion's AUC", "p"], rows(nyu))
