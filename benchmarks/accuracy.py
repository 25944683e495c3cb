"""The primary model beside nilearn's tangent pipeline, for diagnosis, sex, age and IQ in every cohort and atlas."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

import fbnapp
from benchmarks.analyses import prepared
from benchmarks.cohorts import ATLASES
from benchmarks.measuring import print_table
from benchmarks.tasks import OUTCOMES, cohort_and_folds, concordance, labels_of, nilearn_scores
from fbnapp.learning.adjusted_test import comparison_of
from fbnapp.learning.engine import cross_validate
from fbnapp.learning.targets import Number


def tasks_of(name, atlases):
    """Yield each outcome's figures for one cohort, in one atlas or several. nilearn gets the first."""
    cohort, folds = cohort_and_folds(name, atlases[0])
    study = fbnapp.Study(cohort.scans, cohort.people, "tr")
    for atlas in atlases[1:]:
        study = study.with_atlas(atlas, cohort_and_folds(name, atlas)[0].scans)
    of_nilearn = [nilearn_scores(name, atlases[0], repeat) for repeat in range(len(folds))]
    ready = prepared(study, models=["multiview", "cpm"])
    for outcome, labels in labels_of(cohort.people).items():
        is_number = labels.dtype == float
        design = replace(ready.design, labels=labels, target=Number(outcome) if is_number else ready.design.target)
        comparison = comparison_of(design, [own for own in ready.confounds if own.name != outcome])
        scores = {"nilearn": np.array([own[outcome] for own in of_nilearn])[..., None]}
        for model in ["multiview", "cpm"][: 1 + is_number]:
            scores[model] = cross_validate(ready.fitters[model], design, folds).scores
        row = {"cohort": name, "atlas": "all" if len(atlases) > 1 else atlases[0], "outcome": outcome}
        for model, own in scores.items():
            row[model] = np.mean(
                [concordance(s[:, 0], labels, f, design.sites) for s, f in zip(own, folds, strict=True)]
            )
            row[f"{model} adjusted"] = comparison.estimate(own).value
            row[f"{model} r"] = design.target.statistic(own, design, folds, False, True) if is_number else np.nan
        yield row


def main():
    alone = [row for name, atlases in ATLASES.items() for atlas in atlases for row in tasks_of(name, [atlas])]
    together = [row for name, atlases in ATLASES.items() for row in tasks_of(name, atlases)]
    alone, together = pd.DataFrame(alone), pd.DataFrame(together)
    columns = ["nilearn", "multiview", "nilearn adjusted", "multiview adjusted"]
    every = pd.concat([alone, together[together["atlas"] == "all"]])
    print_table(["Cohort", "Atlas", "Outcome", *columns], every[["cohort", "atlas", "outcome", *columns]].to_numpy())

    for title, table in (("On the same atlas", alone), ("All atlases, against nilearn on AAL", together)):
        gains = table.assign(
            gain=table["multiview"] - table["nilearn"],
            adjusted=table["multiview adjusted"] - table["nilearn adjusted"],
        )
        parts = {outcome: gains[gains["outcome"] == outcome] for outcome in OUTCOMES} | {"all": gains}
        print_table(
            [title, "Tasks", "Won", "nilearn", "`multiview`", "Gain", "Adjusted gain"],
            (
                (name, len(own), (own["gain"] > 0).sum(), *own[["nilearn", "multiview", "gain", "adjusted"]].mean())
                for name, own in parts.items()
            ),
        )
    numbers = alone.dropna(subset="cpm").groupby("outcome")[["cpm r", "nilearn r", "multiview r"]].mean()
    print_table(["Mean r", *numbers.columns], [*numbers.itertuples(), ("both", *numbers.mean())])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main()
