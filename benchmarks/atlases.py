"""One simulated person from XCP-D with its ten 4S atlases, and no option.

python -m benchmarks.atlases [ANOTHER_FBNAPP]

Given the command of another version, it times that too, and checks that both write the same numbers.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import print_table, process_cost
from fbnapp.derivatives.tables import read_numbers
from tests.support import simulated_scan, write_xcpd

SIZES = range(156, 1057, 100)
FRAMES = 300
LEAD, MATRICES_OF_A_SCAN = "4S156Parcels", 9


def simulate(folder):
    rng, person = np.random.default_rng(0), pd.DataFrame({"participant_id": ["sub-01"]})
    for size in SIZES:
        write_xcpd(folder, person, [simulated_scan(rng, FRAMES, size)], atlas=f"4S{size}Parcels")


def measure(command, data, out):
    """Return the seconds that the participant level takes, and the megabytes that it writes."""
    cost = process_cost(command, data, out, "participant")
    return cost.seconds, sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 1e6


def largest_difference(ours, theirs):
    """Compare every time series, and the lead atlas's networks."""
    series = list(ours.glob("sub-01/func/*_timeseries.tsv"))
    networks = list(ours.glob(f"sub-01/func/*_atlas-{LEAD}_*_relmat.tsv"))
    assert (len(series), len(networks)) == (len(SIZES), MATRICES_OF_A_SCAN)
    differences = []
    for path in series + networks:
        values, names = read_numbers(path, labelled_rows=path in networks)
        other_values, other_names = read_numbers(theirs / path.relative_to(ours), labelled_rows=path in networks)
        assert names == other_names, path.name
        np.testing.assert_allclose(values, other_values, atol=1e-5, err_msg=path.name)
        differences.append(np.abs(values - other_values).max())
    return max(differences)


def main(other=None):
    with tempfile.TemporaryDirectory() as name:
        data, ours, theirs = (Path(name, part) for part in ("data", "ours", "theirs"))
        simulate(data)
        costs = {"This fbnapp": measure(Path(sys.executable).with_name("fbnapp"), data, ours)}
        if other:
            costs[other] = measure(other, data, theirs)
        print_table(["Command", "Seconds", "MB written"], [(command, *cost) for command, cost in costs.items()])
        if other:
            ratio = costs[other][0] / costs["This fbnapp"][0]
            print(f"\n{ratio:.1f} times as fast. The largest difference is {largest_difference(ours, theirs):g}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
