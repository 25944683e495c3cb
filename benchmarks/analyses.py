"""The group level on time series in memory, with one worker."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import fbnapp
from fbnapp.analysis.cohort import assemble_cohort
from fbnapp.analysis.features import open_store
from fbnapp.analysis.options import Options
from fbnapp.analysis.plan import Plan
from fbnapp.analysis.setups import Setup
from fbnapp.analysis.validation import Validation
from fbnapp.analysis.validity import completed_design
from fbnapp.learning.design import Design


def without_and_with_guard(model, scans, tr, labels, sites=None, repeats=2):
    """Return a model's metrics by name, first with nothing done about censoring and missing regions, then as usual."""
    people = pd.DataFrame({"diagnosis": np.where(labels, "patient", "control")})
    study = fbnapp.Study(scans, people if sites is None else people.assign(site=list(sites)), tr)
    options = {"models": [model], "cv_repeats": repeats, "n_permutations": 0, "nprocs": 1}
    both = fbnapp.analyse(study, covariates=["none"], **options), fbnapp.analyse(study, **options)
    return [results.metrics.set_index("metric")["value"] for results in both]


def primary_data(scans, tr):
    """Return the primary model's features and covariates, for benchmarks that give the same scans many labels."""
    options = Options.of(nprocs=1)
    cohort = assemble_cohort(fbnapp.Study(scans, tr=tr), options, covariates=[], need_labels=False)
    with open_store(cohort.sessions, cohort.region_names, options.execution) as store:
        setup = Setup(options.primary, cohort, store, options)
        return setup.bound(setup.features({})).data


class Prepared(NamedTuple):
    design: Design
    confounds: list
    fitters: dict
    sites: list


def prepared(study, **options):
    """Set models up as an analysis does, for benchmarks that give the same features many labels."""
    plan = Plan(study, Options.of(nprocs=1, **options))
    cohort, fitters = plan.cohort, {}
    with open_store(cohort.sessions, cohort.region_names, plan.options.execution) as store:
        signatures = store.signatures()
        design = completed_design(plan.design, cohort, signatures.copies())
        validation = Validation(cohort, design, store, plan.options, plan.facts, signatures)
        for model in plan.options.models:
            setup = Setup(model, cohort, store, plan.options)
            if model is plan.options.primary and validation.combination.others:
                setup = validation.combination.setup(with_each=lambda *_: None)
            fitters[model.name] = setup.bound(setup.features({}))
    return Prepared(design, validation.check.confounds, fitters, cohort.sites)
