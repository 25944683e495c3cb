"""The primary model's headline AUC with random labels on real data, under each way to be fooled."""

import numpy as np
from joblib import Parallel, delayed

from benchmarks.analyses import primary_data, without_and_with_guard
from benchmarks.cohorts import DATA, load_cohort
from benchmarks.measuring import print_table
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.evaluation import evaluate
from fbnapp.learning.ridge import RidgeFitter

DRAWS = 20
KFOLD = Scheme("kfold", 10, 2)


def score(data, design, scheme=KFOLD, metric="auc_within_site"):
    return evaluate(RidgeFitter(data), design, scheme).metrics[metric].value


def with_and_without_adjustment(scans, labels):
    unguarded, guarded = without_and_with_guard("multiview", scans, 2, labels)
    return guarded["auc_within_site"], unguarded["auc_within_site"]


def blanked(scan, frames=(), regions=()):
    scan = scan.copy()
    scan[list(frames)] = scan[:, list(regions)] = np.nan
    return scan


def rows():
    nyu, abide = load_cohort(DATA, "NYU"), load_cohort(DATA, "ABIDE")
    nyu_data, abide_data = (primary_data(c.scans, c.people["tr"]) for c in (nyu, abide))
    halves = primary_data([half for scan in nyu.scans[:90] for half in np.array_split(scan, 2)], 2)

    def leave_one_out(rng, labels):
        return score(nyu_data, Design.of(labels), Scheme("loo")), np.nan

    def relatives(rng, labels):
        families = np.arange(180) // 2
        return score(halves, Design.of(labels[families], families=families)), score(halves, Design.of(labels[families]))

    def sites(rng, _):
        codes = abide.design.sites
        design = Design.of(rng.random(len(codes)) < rng.permutation([0.2, 0.8] * 4)[codes], codes)
        return score(abide_data, design), score(abide_data, design, metric="auc")

    def censoring(rng, labels):
        shares = np.where(labels, rng.uniform(0.1, 0.2, 175), rng.uniform(0, 0.05, 175))
        frames = [
            rng.permutation(len(scan))[: round(share * len(scan))]
            for scan, share in zip(nyu.scans, shares, strict=True)
        ]
        return with_and_without_adjustment(list(map(blanked, nyu.scans, frames)), labels)

    def missing(choose):
        def trial(rng, labels):
            lost = rng.choice(116, (2, 8), replace=False)
            scans = [blanked(s, regions=choose(rng, lost, label)) for s, label in zip(nyu.scans, labels, strict=True)]
            return with_and_without_adjustment(scans, labels)

        return trial

    trials = {
        "Leave-one-out": leave_one_out,
        "Relatives (two halves of one scan)": relatives,
        "Labels follow site": sites,
        "One class censored 10 to 20%, the other 0 to 5%": censoring,
        "One class lacks 8 regions": missing(lambda rng, lost, label: lost[0] if label else ()),
        "Half of one class lacks 8 regions": missing(
            lambda rng, lost, label: lost[0] if label and rng.random() < 0.5 else ()
        ),
        "One class lacks up to 8 regions at random": missing(
            lambda rng, _, label: rng.choice(116, label * rng.integers(9))
        ),
        "A third of one class lacks one region at random": missing(
            lambda rng, _, label: rng.choice(116, label * (rng.random() < 1 / 3))
        ),
        "Each class lacks some of its own 8 regions": missing(
            lambda rng, lost, label: lost[label, rng.random(8) < 0.4]
        ),
        "Each class lacks its own 8 regions": missing(lambda rng, lost, label: lost[label]),
    }
    for title, trial in trials.items():
        draws = (delayed(trial)(rng, rng.permutation(175) % 2) for rng in map(np.random.default_rng, range(DRAWS)))
        guarded, unguarded = np.array(Parallel(-1, "threading")(draws)).T
        yield title, f"{guarded.mean():.2f} ± {guarded.std():.2f}", f"{unguarded.mean():.2f}".replace("nan", "")


def unequal_classes():
    nyu = load_cohort(DATA, "NYU")
    data, labels = primary_data(nyu.scans, 2), nyu.design.labels
    for title, sizes in (("51 patients, 21 controls", (21, 51)), ("21 patients, 51 controls", (51, 21))):
        found = []
        for rng in map(np.random.default_rng, range(DRAWS)):
            rows = np.concatenate([rng.permutation(np.flatnonzero(labels == c))[:size] for c, size in enumerate(sizes)])
            metrics = evaluate(RidgeFitter(data.take(rows)), Design.of(labels[rows])).metrics
            found.append([metrics["sensitivity"].value, metrics["specificity"].value])
        yield title, *(f"{value:.2f}" for value in np.mean(found, axis=0))


if __name__ == "__main__":
    print_table(["Random labels, and", "Headline AUC (mean ± SD)", "Without the guard"], rows())
    print_table(["NYU cut to", "Sensitivity", "Specificity"], unequal_classes())
