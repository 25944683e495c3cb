"""The corrected tests of connections and blocks: their false findings on real signals, their time and their memory.

python -m benchmarks.connections [nulls] [speed] [memory]
"""

import io
import logging
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit
from scipy.stats import t

from benchmarks import null_numbers
from benchmarks.adjusted import Trial, by_age_in_three, by_site, following, halves_as_relatives, nothing, study_of, two
from benchmarks.measuring import timed
from fbnapp.analysis.differences import difference_tables
from fbnapp.inputs.atlases import aal
from fbnapp.learning.adjusted_test import comparison_of
from fbnapp.learning.confounds import Confound
from fbnapp.learning.design import Design
from fbnapp.learning.targets import Classes, Number
from fbnapp.networks.matrices import edge_indices
from fbnapp.regions import Region
from fbnapp.resources import limited_threads

DRAWS, PERMUTATIONS = 1000, 99


def three_sites(people, scans):
    rows = np.flatnonzero(people["site"].isin(["PITT", "USM", "YALE"]))
    return people.iloc[rows], [scans[row] for row in rows]


def few(people, scans):
    return people.iloc[::5], scans[::5]


def unequal(people):
    return two(np.full(len(people), np.log(0.15 / 0.85)))


def few_who(column, sign):
    """A tenth of the people, most of them at one end of a confound that makes connections noisier."""

    def chances(people):
        rank = (sign * people[column].astype(float)).rank(pct=True).fillna(0.5)
        return two(logit(0.4 * rank**3))

    return chances


def with_lengths(people, scans):
    return people.assign(frames=list(map(len, scans))), scans


SCENARIOS = {
    "Nothing, 35 people (NYU)": ("NYU", few, nothing),
    "Unequal classes, 15% (NYU)": ("NYU", None, unequal),
    "Age (NYU)": ("NYU", None, following("age", 1.2)),
    "Age, three classes (NYU)": ("NYU", None, by_age_in_three),
    "Age, with families (NYU)": ("NYU", halves_as_relatives, following("age", 1.2)),
    "Motion (three sites)": ("ABIDE", three_sites, following("mean_fd", 1.25, np.log)),
    "Site (three sites)": ("ABIDE", three_sites, by_site),
    "Motion, 10% in one class (ABIDE)": ("ABIDE", None, few_who("mean_fd", 1)),
    "Short scans, 10% in one class (ABIDE)": ("ABIDE", with_lengths, few_who("frames", -1)),
    "A number that follows motion (three sites)": ("ABIDE", three_sites, None),
}


def pearson_of(study):
    return study.networks("pearson")[:, *edge_indices(len(study.regions))]


def scenario(name, draws=DRAWS):
    """Return the share of null studies in which each test finds anything. With 99 permutations, p ≤ 0.05 is exact."""
    cohort, change, chances_of = SCENARIOS[name]
    study = study_of(cohort, change) if change else study_of(cohort)
    trial, pearson, found = Trial(study), pearson_of(study), []
    with limited_threads(trial.options.execution):
        for seed in range(draws):
            if chances_of:
                chances = chances_of(trial.people)
                target = Classes(tuple("abc"[: chances.shape[1]]))
                design = replace(trial.design, labels=trial.drawn(chances, seed), target=target)
            else:
                noise = np.random.default_rng(seed).normal(size=len(pearson))
                values = null_numbers.standard(trial.people, "mean_fd") + noise
                design = replace(trial.design, labels=values, target=Number("y"))
            tables = difference_tables(
                pearson, aal().regions, comparison_of(design, trial.confounds), PERMUTATIONS, seed
            )
            least = tables["connections"][["q_fdr", "p_fwer", "p_component"]].min()
            found.append({**least, "blocks": tables["blocks"]["p_fwer"].min()})
    return (pd.DataFrame(found) <= 0.05).mean()


def nulls():
    with ProcessPoolExecutor(2) as pool:
        table = pd.DataFrame(pool.map(scenario, SCENARIOS), list(SCENARIOS))
    table.loc["All"] = table.mean()
    print(table.round(3).to_string())


def speed():
    """bctpy's time is linear in the permutations, so a fiftieth of them is timed."""
    from bct import nbs_bct

    study = study_of("ABIDE")
    trial, pearson = Trial(study), pearson_of(study)
    comparison = comparison_of(trial.design, trial.confounds)
    ours, _ = timed(lambda: difference_tables(pearson, aal().regions, comparison, 1000, 0), repeats=2)
    networks = np.arctanh(np.nan_to_num(study.networks("pearson")).clip(-0.999, 0.999)).T.astype(float)
    groups = [networks[..., trial.design.labels == code] for code in (0, 1)]
    with redirect_stdout(io.StringIO()):
        theirs, _ = timed(lambda: nbs_bct(*groups, t.isf(0.0005, len(pearson) - 2), k=20))
    print(f"fbnapp, all tests, 1,000 permutations: {ours:.2f} s. nbs_bct, 20 permutations: {theirs:.2f} s")


def memory():
    rng = np.random.default_rng(0)
    pearson = rng.random((1000, 400 * 399 // 2), np.float32)
    pearson -= 0.5
    pearson[:20, :399] = np.nan
    regions = [Region(index, str(index), f"network {index % 17}") for index in range(400)]
    design = Design.of(np.arange(1000) % 2, np.arange(1000) // 100)
    comparison = comparison_of(design, [Confound(name, rng.normal(size=(1000, 1))) for name in ("age", "mean_fd")])
    seconds, _ = timed(lambda: difference_tables(pearson, regions, comparison, 1000, 0))
    print(f"1,000 people, 400 regions: {seconds:.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for part in sys.argv[1:] or ("memory", "speed", "nulls"):
        {"nulls": nulls, "speed": speed, "memory": memory}[part]()
