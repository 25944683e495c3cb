"""Cross-validate every model on the same folds, and save each as fitted on everyone."""

import gc
from collections import defaultdict
from pathlib import Path

import numpy as np

from fbnapp.arrays import Array
from fbnapp.config import Settings
from fbnapp.derivatives.analysis import Facts, write_table
from fbnapp.derivatives.saved_models import Description, SavedModel, save_model
from fbnapp.derivatives.tables import Rows
from fbnapp.errors import InputError
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Fit
from fbnapp.learning.evaluation import Evaluation, draw_folds, evaluate
from fbnapp.learning.shift import Spread
from fbnapp.progress import progress
from fbnapp.workflows.group import covariates, results
from fbnapp.workflows.group.ablations import ablation_rows
from fbnapp.workflows.group.edges import edge_rows
from fbnapp.workflows.group.features import FeatureStore
from fbnapp.workflows.group.models import CohortModel, chosen_covariates


class Validation:
    """Fills an analysis's folder, and adds to its facts."""

    def __init__(
        self, folder: Path, facts: Facts, design: Design, store: FeatureStore, settings: Settings, signatures: Array
    ) -> None:
        self.signatures = signatures
        self.folder, self.facts, self.store, self.settings, self.cohort = folder, facts, store, settings, store.cohort
        chosen = settings.evaluation
        self.scheme = Scheme(chosen.cv, chosen.cv_folds, chosen.cv_repeats)
        folds = draw_folds(design, self.scheme, settings.execution.random_seed)
        self.scoring = results.Scoring(design, folds, facts.classes, self.cohort.sites, self.scheme.pooled)
        self.tables: dict[str, Rows] = defaultdict(list, edges=[])
        self.evaluations: dict[str, Evaluation] = {}

    def run(self) -> None:
        """Evaluate the models, then write the tables."""
        models = [self._model(name) for name in dict.fromkeys(self.settings.evaluation.models)]
        for model, workers in [(model, model.workers()) for model in models]:  # all must fit before any starts
            self._validate(model, workers)
            gc.collect()  # a learner's caches refer back to it, and would keep its features in memory
        p_values = results.corrected_p_values(self.evaluations)
        for row in self.tables["metrics"]:
            row["p_value"] = p_values.get((row["model"], row["metric"]))
        self.tables["comparisons"] = results.comparison_rows(self.evaluations)
        if self.settings.evaluation.ablations:
            self.tables["ablations"] = ablation_rows(self._model("fusion"), self.scoring, self.scheme)
        for name, rows in self.tables.items():
            if rows or name == "edges":
                write_table(self.folder, name, rows)

    def _model(self, name: str) -> CohortModel:
        return CohortModel(name, self.cohort, self.store, self.settings)

    def _validate(self, model: CohortModel, workers: int) -> None:
        chosen, design, name = self.settings.evaluation, self.scoring.design, model.name
        features = model.features({})
        learner = model.tuned() if model.is_tuned else model.learner(features)
        self._remark(model, features, ran=learner is not None)
        if learner is None:
            return
        tested = (chosen.permute_all or name == self.facts.primary) and design.can_be_shuffled()
        permutations = chosen.n_permutations * tested
        with progress(f"Model {name}", int((self.scoring.folds.max(axis=1) + 1).sum()) + permutations) as tick:
            seed = self.settings.execution.random_seed
            evaluation = evaluate(
                learner,
                design,
                self.scheme,
                permutations=permutations,
                seed=seed,
                workers=workers,
                explain=True,
                tick=tick,
            )
            fit = learner.fit(design, np.arange(len(design)))
        self.evaluations[name] = evaluation
        self._tabulate(model, evaluation, fit)
        self._save(model, fit, model.features(fit.choices) if fit.choices else features)

    def _tabulate(self, model: CohortModel, evaluation: Evaluation, fit: Fit) -> None:
        name, cohort, classes, validation = model.name, self.cohort, self.facts.classes, evaluation.validation
        tables = self.scoring.tables(name, validation.scores)
        tables["predictions"] = results.prediction_rows(
            name, cohort.subjects, cohort.labels, classes, validation.scores, evaluation.folds
        )
        tables["permutations"] = results.permutation_rows(name, evaluation)
        tables["tuning"] = results.tuning_rows(name, evaluation)
        if fit.evidence:
            regions = model.region_names(~model.dropped)
            tables["edges"] = edge_rows(name, model.recipe, fit.evidence(), validation.selected, regions, classes)
        for table, rows in tables.items():
            self.tables[table] += rows

    def _save(self, model: CohortModel, fit: Fit, features: Array) -> None:
        cohort, extra = self.cohort, list(self.settings.labels.baseline_columns)
        description = Description(
            name=model.name,
            classes=self.facts.classes,
            participants=len(features),
            provenance=cohort.provenance,
            regions=[region.name for region in cohort.regions],
            dropped_regions=model.region_names(model.dropped),
            choices=fit.choices,
            covariates=extra if model.baseline else chosen_covariates(self.settings) if model.nuisance else [],
            nuisance=list(model.nuisance),
            baseline=list(model.baseline),
            numbers_as_written=False,
            sites=sorted(set(cohort.sites)),
            trs=sorted(set(cohort.quality["tr"]), key=str),
            denoising=sorted({run.denoising for runs in cohort.runs for run in runs}, key=str),
        )
        save_model(
            self.folder / "models" / model.name,
            SavedModel(description, fit.model, Spread.of(features), self.signatures),
        )

    def _remark(self, model: CohortModel, features: Array, ran: bool) -> None:
        """Note what a reader must know about how the model was set up."""
        facts, name = self.facts, model.name
        if name == facts.primary:
            facts.adjusted_for = covariates.sources(model.nuisance)
            facts.dropped_regions = model.region_names(model.dropped)
        if ran and model.harmonisation != "none":
            facts.harmonised = (facts.harmonised or {}) | {name: model.harmonisation}
        facts.baseline = facts.baseline or covariates.sources(model.baseline)
        if not ran:
            why = "fusion kept no component for anyone" if model.spec.features else "no covariate is known and varies"
            if name == facts.primary:
                raise InputError(f"The model {name} cannot be run: {why}.")
            facts.notes.append(f"The model {name} was not run: {why}.")
        elif model.spec.features and (blank := sum(bool(np.isnan(row).all()) for row in features)):
            facts.notes.append(f"{blank} people have no fused network; the model {name} gives them the training mean.")
        if self.settings.evaluation.harmonize == "combat" and model.harmonisation == "center":
            facts.notes.append(
                f"For {name}, whose features are already scaled for each person, sites were centred but not rescaled."
            )
