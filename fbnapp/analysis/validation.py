"""Put every model through the same trial, and fit each on everyone who may be trained on."""

import logging
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from fbnapp.analysis import tabulation, terms
from fbnapp.analysis.ablations import ablation_rows
from fbnapp.analysis.cohort import Cohort
from fbnapp.analysis.combination import Combination
from fbnapp.analysis.confounds import confounds_of, correlate_rows, correlates_of
from fbnapp.analysis.copies import Signatures
from fbnapp.analysis.duration import rough_seconds, rough_seconds_of_ablations
from fbnapp.analysis.edges import edge_rows
from fbnapp.analysis.features import FeatureStore
from fbnapp.analysis.fitted import FittedModel, Training
from fbnapp.analysis.frames import Rows
from fbnapp.analysis.options import Options
from fbnapp.analysis.outcome import Facts
from fbnapp.analysis.setups import Setup
from fbnapp.analysis.trials import CrossValidation, HeldOut
from fbnapp.analysis.verdict import SIGNIFICANCE, ConfoundCheck
from fbnapp.arrays import Array, Indices
from fbnapp.errors import InputError
from fbnapp.learning.adjusted_test import Comparison, comparison_of
from fbnapp.learning.catalog import MODELS, Model
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Fit, Fitter
from fbnapp.learning.evaluation import Validated
from fbnapp.learning.shift import Spread
from fbnapp.learning.targets import Calibrator
from fbnapp.networks.descriptions import DRAFTS
from fbnapp.progress import in_words, no_tick, progress

logger = logging.getLogger(__name__)
_LONG_SECONDS = 40  # the estimate is rough, and a minute should not come as a surprise


class Validation:
    """Gathers the tables and the fitted models, and adds to the facts."""

    def __init__(
        self,
        cohort: Cohort,
        design: Design,
        store: FeatureStore,
        options: Options,
        facts: Facts,
        signatures: Signatures,
    ) -> None:
        self.cohort, self.design, self.store, self.options, self.facts = cohort, design, store, options, facts
        self.target = design.target
        self.trial = trial = (HeldOut if options.evaluation.test_on else CrossValidation)(cohort, design, options)
        self.scoring = trial.scoring
        self.training = _training(cohort, trial.trained, signatures)
        self.primary = self._setup(options.primary)
        self.combination = Combination(self.primary)
        columns = [*options.covariates, *options.labels.baseline_columns]
        self.confounds = confounds_of(cohort, columns, np.hstack(self.combination.gaps()))
        self.check = ConfoundCheck([own.among(trial.tested) for own in self.confounds], self.scoring, trial.seed)
        self.tables: dict[str, Rows] = defaultdict(list)
        self.validated: dict[str, Validated] = {}
        self.fitted: dict[str, FittedModel] = {}

    def run(self) -> tuple[dict[str, Rows], dict[str, FittedModel]]:
        """Return the tables that have rows, and the models that can score other people."""
        setups = [self._setup(model) for model in self.options.models]
        workers = [setup.workers() for setup in setups]  # all must fit in memory before any starts
        for other in self.combination.others.values():
            other.workers()
        self._announce(setups, workers)
        for setup, count in zip(setups, workers, strict=True):
            with self.store.remembering_views() if setup.is_tuned else nullcontext():
                self._validate(setup, count)
        p_values = tabulation.corrected_p_values(self.validated, self.design.target)
        for row in self.tables["metrics"]:
            row.setdefault("p_value", p_values.get((row["model"], row["metric"])))
        scores = self.validated[self.facts.primary].out_of_fold.scores
        self.check.conclude(scores, self.tables["metrics"], self.facts)
        asked_for = [own.among(self.trial.tested) for own in correlates_of(self.cohort, self.options.labels.correlates)]
        tested = self.scoring.design
        self.tables["correlates"] = correlate_rows(self.check.confounds, asked_for, tested, scores)
        self.tables["comparisons"] = tabulation.comparison_rows(self.validated, self.scoring)
        if self.options.evaluation.ablations:
            fusion = self._setup(MODELS["fusion"])
            self.tables["ablations"] = ablation_rows(fusion, self.scoring)
            self.facts.features += fusion.recipe.sentences()
        self.facts.features = list(dict.fromkeys(self.facts.features))
        return {name: rows for name, rows in self.tables.items() if rows} | {"edges": self.tables["edges"]}, self.fitted

    def comparison_of_everyone(self) -> Comparison:
        """Return the confounds' hold on the whole cohort, of which a held-out set is only a part."""
        return comparison_of(self.design, self.confounds) if self.options.evaluation.test_on else self.check.comparison

    def _setup(self, model: Model) -> Setup:
        return Setup(model, self.cohort, self.store, self.options, self.trial.compares_folds)

    def _validate(self, setup: Setup, workers: int) -> None:
        chosen, design, name = self.options.evaluation, self.design, setup.model.name
        is_primary, trial = name == self.facts.primary, self.trial
        if is_primary and self.combination.others:
            setup = self.combination.setup(with_each=self._try_alone)
        with progress(f"Features of {name}", len(design), only_if_slow=True) as tick:
            features = setup.features({}, tick)
        if setup.others:
            self._try_alone(self.cohort.provenance.atlas, self.primary, features)
        fitter = None if setup.is_tuned else setup.bound(features)
        if fitter is None and not setup.is_tuned:
            self._note_not_run(setup)
            return
        with progress(f"Model {name}", trial.fold_count + 1) as tick:
            fitter = fitter or setup.tuned(tick)
            each_fold = no_tick if setup.is_tuned else tick  # tuning reports its own, finer steps
            self.validated[name] = trial.evaluate(fitter, workers, bool(setup.model.kinds), is_primary, each_fold)
            fit = fitter.fit(design, trial.trained)
            if is_primary and not setup.is_tuned:
                self.tables["learning_curve"] = trial.learning_curve(name, fitter, self.validated[name], workers)
        if permutations := self._permutations_of(setup):
            self._test(setup, fitter, permutations, workers)
        self._tabulate(setup, self.validated[name], fit)
        if setup.model.uses_brain:
            self.tables["metrics"].append(self._adjusted_row(name, self.validated[name], fitter, chosen.n_permutations))
        if is_primary:
            self._look_behind_the_adjustment(setup, features)
        features = setup.features(fit.choices) if fit.choices else features
        self._describe(setup, features)
        if setup.model.given is None:  # nothing says how to make such features for other people
            self._keep(setup, fit, trial.calibration(fitter, fit, self.validated[name]), features)

    def _permutations_of(self, setup: Setup) -> int:
        chosen = self.options.evaluation
        is_tested = chosen.permute_all or setup.model.name == self.facts.primary
        return chosen.n_permutations if is_tested and self.scoring.design.can_be_shuffled() else 0

    def _test(self, setup: Setup, fitter: Fitter, permutations: int, workers: int) -> None:
        name = setup.model.name
        validated = self.validated[name]
        with progress(f"Permutations of {name}", permutations, only_if_slow=True) as tick:
            permuted = self.trial.permuted(fitter, validated.out_of_fold.scores, permutations, workers, tick)
        self.validated[name] = replace(validated, permuted=permuted)
        if permuted is None:
            self.facts.notes.append(
                f"The model {name} has no permutation test, which uses its settings before tuning: "
                "under those, nobody has any of its features."
            )
        elif permuted.observed is not None:
            values = zip(self.target.tested_metrics, permuted.observed.tolist(), strict=True)
            self.facts.tested_on_fixed_folds[name] = dict(values)

    def _announce(self, setups: list[Setup], workers: list[int]) -> None:
        """Say at the start if the work will be long."""
        further_atlases = [(other, 1) for other in self.combination.others.values()]
        seconds = sum(
            rough_seconds(setup, self.trial, self._permutations_of(setup), count)
            for setup, count in [*zip(setups, workers, strict=True), *further_atlases]
        )
        if self.options.evaluation.ablations:
            fusion = self._setup(MODELS["fusion"])
            seconds += rough_seconds_of_ablations(fusion, self.trial, fusion.workers())
        if seconds > _LONG_SECONDS:
            logger.info("This analysis will take roughly %s", in_words(seconds))

    def _try_alone(self, atlas: str, setup: Setup, features: Array) -> None:
        """Add what the primary model gets from one of several atlases. Nothing is chosen by it."""
        name, fitter = setup.model.name, setup.bound(features)
        assert fitter  # every scan has the primary model's features
        validated = self.trial.evaluate(fitter, workers=setup.workers())
        rows: Rows = [{"metric": m, **self.scoring.estimate(validated.metrics[m])} for m in self.target.tested_metrics]
        adjusted = self._adjusted_row(name, validated, fitter, permutations=0)
        rows.append({column: cell for column, cell in adjusted.items() if column != "p_value"})
        keys = {"model": name, "atlas": atlas, "regions": len(setup.cohort.regions)}
        self.tables["atlas_metrics"] += [keys | row for row in rows]

    def _adjusted_row(self, name: str, validated: Validated, fitter: Fitter, permutations: int) -> dict[str, object]:
        """Only the primary model is trained anew without the confounds, and never on a test set."""
        scores, chosen = validated.out_of_fold.scores, self.options.evaluation
        if name != self.facts.primary:
            return self.check.metric_row(name, scores)
        refitted = None if chosen.test_on else fitter
        return self.check.metric_row(name, scores, permutations, refitted, chosen.cv == "leave-site-out")

    def _look_behind_the_adjustment(self, setup: Setup, features: Array) -> None:
        """Where the classes differ much in a covariate, regressing it out can take a real effect with it."""
        target, own = self.target, self.validated[self.facts.primary]
        found = own.p_value(target.within_metric) < SIGNIFICANCE or self._beats_chance(own)
        if found or all(term.source == "stratum" for term in setup.nuisance):
            return
        if fitter := replace(setup, only_strata=True).bound(features):
            validated = self.trial.evaluate(fitter)
            if self._beats_chance(validated):
                self.facts.unadjusted = self.scoring.estimate(validated.metrics[target.within_metric])

    def _beats_chance(self, validated: Validated) -> bool:
        metric = self.design.target.within_metric
        return self.scoring.estimate(validated.metrics[metric])["ci_low"] > self.design.target.chance(metric)

    def _tabulate(self, setup: Setup, validated: Validated, fit: Fit) -> None:
        name, cohort, target, out_of_fold = setup.model.name, self.cohort, self.target, validated.out_of_fold
        tables = self.scoring.tables(name, out_of_fold)
        folds = None if self.options.evaluation.test_on else validated.folds
        tables["predictions"] = tabulation.prediction_rows(name, cohort, self.trial.tested, target, out_of_fold, folds)
        tables["permutations"] = tabulation.permutation_rows(name, validated)
        tables["tuning"] = tabulation.tuning_rows(name, validated)
        if fit.evidence and setup.model.kinds:
            columns, regions = setup.recipe.columns(), cohort.region_names
            tables["edges"] = edge_rows(name, columns, fit.evidence(), out_of_fold.selected, regions, target)
        for table, rows in tables.items():
            self.tables[table] += rows

    def _keep(self, setup: Setup, fit: Fit, calibration: Calibrator, features: Array) -> None:
        model = FittedModel(
            name=setup.model.name,
            sentence=self.facts.models[setup.model.name],
            target=self.target,
            training=self.training,
            recipe=setup.recipe.tuned(fit.choices),
            choices=fit.choices,
            baseline=setup.baseline,
            nuisance=setup.nuisance,
            predictor=fit.predictor,
            spread=Spread.of(features[self.trial.trained] if self.options.evaluation.test_on else features),
            calibration=calibration,
        )
        if setup.others and fit.dual is not None:
            model = self.combination.completed(model, fit.dual)
        self.fitted[setup.model.name] = model

    def _describe(self, setup: Setup, features: Array) -> None:
        """Note what a reader must know about how the model was set up."""
        facts, name = self.facts, setup.model.name
        facts.models[name] = setup.sentence(self.design.target)
        facts.features += setup.recipe.sentences() + ([DRAFTS] if setup.uses_drafts else [])
        facts.baseline = facts.baseline or terms.titles(setup.baseline)
        if name == facts.primary:
            facts.adjusted_for = terms.titles(setup.nuisance)
            facts.dropped_regions = [self.cohort.region_names[index] for index in setup.recipe.dropped]
            for atlas, other in self.combination.others.items():
                facts.adjusted_for = list(dict.fromkeys(facts.adjusted_for + terms.titles(other.nuisance)))
                facts.dropped_regions += [f"{other.cohort.region_names[i]} of {atlas}" for i in other.recipe.dropped]
        if setup.harmonisation != "none":
            facts.harmonised[name] = setup.harmonisation
        if setup.harmonisation == "center" and self.options.evaluation.harmonize == "combat":
            facts.notes.append(f"For {name}, whose features cannot be rescaled by site, sites were only centred.")
        if setup.model.uses_brain and (blank := sum(bool(np.isnan(row).all()) for row in features)):
            facts.notes.append(f"{blank} people have none of the features of {name}, so they get the training mean.")

    def _note_not_run(self, setup: Setup) -> None:
        name = setup.model.name
        why = "nobody has any of its features" if setup.model.uses_brain else "no covariate is known and varies"
        if name == self.facts.primary:
            raise InputError(f"The model {name} cannot be run: {why}.")
        self.facts.notes.append(f"The model {name} was not run: {why}.")


def _training(cohort: Cohort, rows: Indices, signatures: Signatures) -> Training:
    return Training(
        participants=len(rows),
        provenance=cohort.provenance,
        regions=cohort.region_names,
        sites=sorted(set(cohort.sites)),  # ComBat numbers a site by its place among all of them
        trs=sorted({cohort.quality["tr"][row] for row in rows}, key=str),
        denoising=sorted({run.denoising for row in rows for run in cohort.runs[row]}, key=str),
        signatures=signatures.among(rows).values,
    )
