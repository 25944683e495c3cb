"""How time and memory grow with the cohort and the atlas, on simulated data.

python -m benchmarks.scale [start] [atlas] [PEOPLExREGIONS ...]
"""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import fbnapp_cost, print_table
from fbnapp.derivatives.layout import FUSED, Names
from fbnapp.derivatives.records import read_records
from fbnapp.derivatives.storage import digest, write_json
from fbnapp.derivatives.tables import read_numbers, write_numbers
from tests.support import simulated_scan, write_xcpd

FRAMES = 180
DEFAULT = ["start", "atlas", "500x116", "1000x400", "60x1000"]


def row(work, cost):
    return work, f"{cost.seconds:.3g} s", f"{cost.total_mb:.0f} MB"


def table(count):
    ages = np.random.default_rng(0).integers(20, 60, count)
    groups = np.resize(["control", "patient"], count)
    return pd.DataFrame({"participant_id": [f"sub-{n}" for n in range(count)], "group": groups, "age": ages})


def processed(folder, count, regions):
    rng = np.random.default_rng(0)
    write_xcpd(folder / "data", table(count), [simulated_scan(rng, FRAMES, regions) for _ in range(count)])
    return fbnapp_cost(folder / "data", folder / "out", "participant", "--no-reports")


def start(folder):
    yield row("`--help`", fbnapp_cost("--help"))
    yield row("A usage error", fbnapp_cost("--nonsense", status=2))
    processed(folder, 10, 116)
    data, source = folder / "data", next(folder.glob("data/sub-0/func/*.tsv"))
    one = "participant", "--participant-label", 3, "--no-reports"
    yield row("One participant of 10", fbnapp_cost(data, folder / "of-10", *one))
    for number in range(10, 5000):
        (data / f"sub-{number}/func").mkdir(parents=True)
        os.link(source, data / f"sub-{number}/func" / source.name.replace("sub-0", f"sub-{number}"))
    yield row("One participant of 5,000", fbnapp_cost(data, folder / "of-5000", *one))
    some = data, folder / "some", "participant", "--no-reports", "--participant-label", *range(200)
    fbnapp_cost(*some)
    yield row("A rerun of 200 with nothing to do", fbnapp_cost(*some))


def atlas(folder):
    for regions in (116, 400, 1000):
        yield row(f"Participant level, 4 tables, {regions} regions", processed(folder / str(regions), 4, regions))


def write_derivatives(folder, count, regions):
    """To save an hour's set-up, the fused networks are noisy copies of one person's."""
    processed(folder, 1, regions)
    table(count).to_csv(folder / "data/participants.tsv", sep="\t", index=False)
    output, rng = folder / "out", np.random.default_rng(1)
    (record,) = read_records(output, "0")
    fused, names = read_numbers(Names.of(output, record.entities, "Toy").network(FUSED), labelled_rows=True)
    for number in range(1, count):
        subject = {"subject": str(number)}
        files = Names.of(output, record.entities | subject, "Toy")
        write_numbers(files.series, simulated_scan(rng, FRAMES, regions, coupling=0.3 * (number % 2)), names)
        write_numbers(
            files.network(FUSED), (fused + rng.normal(0, 0.05, fused.shape)).round(3), names, label_rows=names
        )
        runs = [replace(run, entities=run.entities | subject) for run in record.runs]
        outputs = {str(p.relative_to(output)): digest(p.read_bytes()) for p in (files.series, files.network(FUSED))}
        copy = replace(record, entities=record.entities | subject, runs=runs, outputs=outputs)
        write_json(files.record, copy.as_json())


def group(folder, count, regions):
    write_derivatives(folder, count, regions)
    cost = fbnapp_cost(folder / "data", folder / "out", "group")
    yield row(f"Group level, {count:,} people, {regions:,} regions", cost)


def rows():
    for part in sys.argv[1:] or DEFAULT:
        with tempfile.TemporaryDirectory() as folder:
            named = {"start": start, "atlas": atlas}.get(part)
            yield from named(Path(folder)) if named else group(Path(folder), *map(int, part.split("x")))


if __name__ == "__main__":
    print_table(["Work", "Time", "Peak memory, all processes"], rows())
