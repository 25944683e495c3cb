"""Run the command, and lay small simulated studies out on disk."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np
import pandas as pd

from fbnapp.cli.main import main
from fbnapp.inputs.atlases import load_atlases

QUICK_VIEWS = ("--views", "pearson", "high-order")


class Result(NamedTuple):
    status: int
    text: str


def fbnapp(*arguments, expect=0, reports=False):
    """Run the command in this process, by default with one worker and no reports."""
    output, arguments = io.StringIO(), [str(argument) for argument in arguments]
    arguments += [] if "--nprocs" in arguments else ["--nprocs", "1"]
    with redirect_stdout(output), redirect_stderr(output):
        status = main(arguments if reports else [*arguments, "--no-reports"])
    assert expect is None or status == expect, output.getvalue()
    assert "Run with -v for the traceback" not in output.getvalue(), output.getvalue()
    return Result(status, output.getvalue())


def read_tsv(path, **options):
    return pd.read_csv(path, sep="\t", na_values="n/a", keep_default_na=False, **options)


def simulated_scan(rng, frames=100, regions=12, coupling=0.0, pair=(0, 5)):
    """Smooth signals in three modules, with extra coupling between one pair of regions."""
    noise = rng.normal(size=(frames + 1, regions + 4))
    smooth = noise[1:] + noise[:-1]
    series = smooth[:, :regions] + smooth[:, regions + np.arange(regions) * 3 // regions]
    series[:, list(pair)] += coupling * smooth[:, -1:]
    return series


def write_xcpd(root, people, scans, regions=None, entities="task-rest", atlas="Toy", tr=2.0):
    """Write a participants table and each person's series under XCP-D's names."""
    root.mkdir(parents=True, exist_ok=True)
    description = {"Name": "Simulated", "BIDSVersion": "1.11.0", "GeneratedBy": [{"Name": "XCP-D"}]}
    (root / "dataset_description.json").write_text(json.dumps(description))
    people.to_csv(root / "participants.tsv", sep="\t", index=False, na_rep="n/a")
    for participant, scan in zip(people["participant_id"], scans, strict=True):
        session = entities.split("_")[0] if entities.startswith("ses-") else ""
        folder = root / participant / session / "func"
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{participant}_{entities}_atlas-{atlas}_stat-mean_timeseries.tsv"
        names = regions or [f"R{index + 1}" for index in range(scan.shape[1])]
        pd.DataFrame(scan, columns=names).to_csv(path, sep="\t", index=False, na_rep="n/a", float_format="%.7g")
        path.with_suffix(".json").write_text(json.dumps({"RepetitionTime": tr} if tr else {}))
    return root


def simulated_study(root, count=24, classes=("control", "patient"), effect=1.5, seed=0, regions=None, **columns):
    """Write a study in which each class but the first couples one pair of regions, and return its table."""
    rng = np.random.default_rng(seed)
    codes = np.arange(count) % len(classes)
    identifiers = [f"sub-{number + 1:03d}" for number in range(count)]
    people = pd.DataFrame({"participant_id": identifiers, "diagnosis": np.array(classes)[codes], **columns})
    scans = [simulated_scan(rng, coupling=effect * (code > 0), pair=(0, 4 + code)) for code in codes]
    write_xcpd(root, people, scans, regions)
    return people


def names_of(spec):
    (atlas,) = load_atlases(str(spec))
    return [region.name for region in atlas.regions]
