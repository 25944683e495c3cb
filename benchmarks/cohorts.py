"""The real cohorts: in the data folder, ``cohorts/NAME`` has ``participants.tsv`` and ``ATLAS.npz``."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fbnapp.learning.design import Design
from tests.support import write_xcpd

DATA = Path(os.environ.get("FBNAPP_DATA") or Path(__file__).parents[2] / "shared" / "data")
COHORTS = {"NYU": ("abide", "NYU"), "ABIDE": ("abide", None), "CNI": ("cni", None)}
ATLASES = {"NYU": ("AAL116", "CC200"), "ABIDE": ("AAL116",), "CNI": ("AAL116", "HO", "CC200")}


class Cohort(NamedTuple):
    people: pd.DataFrame
    scans: list
    atlas: str

    @property
    def design(self):
        return Design.of(self.people["diagnosis"] != "control", self.people.get("site"))


def load_cohort(data, name, atlas="AAL116"):
    folder, site = COHORTS[name]
    people = pd.read_csv(data / "cohorts" / folder / "participants.tsv", sep="\t")
    series = np.load(data / "cohorts" / folder / f"{atlas}.npz")
    people = people[people["participant_id"].isin(series.files) & (people["site"] == site if site else True)]
    return Cohort(
        people.reset_index(drop=True), [series[name].astype(float) for name in people["participant_id"]], atlas
    )


def write_as_xcpd(cohort, root):
    for tr, rows in cohort.people.groupby("tr"):
        write_xcpd(root, rows, [cohort.scans[row] for row in rows.index], atlas=cohort.atlas, tr=tr)
    cohort.people.to_csv(root / "participants.tsv", sep="\t", index=False, na_rep="n/a")
    return root
