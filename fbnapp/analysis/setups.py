"""Set a model up for a cohort: its features, what is regressed out of them, and what is tuned."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fbnapp.analysis import terms
from fbnapp.analysis.cohort import Cohort
from fbnapp.analysis.features import FeatureStore
from fbnapp.analysis.options import Options
from fbnapp.arrays import Array
from fbnapp.errors import listing
from fbnapp.learning import coverage
from fbnapp.learning.catalog import Model
from fbnapp.learning.design import codes
from fbnapp.learning.engine import Choices, Data, Fitter
from fbnapp.learning.learners import Context, Learner
from fbnapp.learning.targets import Target
from fbnapp.learning.tuning import Builder, Stage, TunedFitter
from fbnapp.networks.features import TuningGrid
from fbnapp.networks.recipes import Recipe
from fbnapp.progress import Tick, no_tick
from fbnapp.resources import count_workers
from fbnapp.signals.gaps import COMMON, regions_to_drop

_PROGRAM_MB, _FOLD_MB = 400, 50
"""What the program, and the work on one fold, need whatever the study's size."""
_KERNELS_PER_FOLD = 2
_COMBAT_COPIES = 8
_LARGEST_GRID = 11
"""Tuning holds the features of every value of one setting at once."""


class OtherKernels(NamedTuple):
    """What the other atlases bring to a model that combines them."""

    total: Array
    """(people, people): the sum of their kernels."""
    atlases: int
    gaps: Array
    """(people, covariates) of their missing regions."""


@dataclass(frozen=True)
class Setup:
    """One model on one cohort."""

    model: Model
    cohort: Cohort
    store: FeatureStore
    options: Options
    compares_folds: bool = False
    """Whether the AUC will set the scores of one fold against those of another."""
    only_strata: bool = False
    """Whether to regress out nothing but sites and ways of denoising."""
    others: OtherKernels | None = None

    @cached_property
    def learner(self) -> Learner:
        """The model's learner, under the user's options."""
        return self.options.learner_of(self.model)

    @cached_property
    def guards_gaps(self) -> bool:
        """Whether missing regions are dropped or regressed out, and not just imputed."""
        if not self.model.uses_brain or not self.options.guards_quality:
            return False
        # Imputation will do while too few people lack a region for that to carry the label.
        return (
            any(kind.gaps_count_as_zero for kind in self.model.kinds)
            or self.cohort.missing.any(axis=1).mean() >= COMMON
        )

    @cached_property
    def recipe(self) -> Recipe:
        """Its features, before any tuning."""
        drops = self.guards_gaps and self.model.kinds
        dropped = tuple(np.flatnonzero(regions_to_drop(self.cohort.missing)).tolist()) if drops else ()
        return Recipe(self.model.kinds, self.cohort.provenance.networks, len(self.cohort.regions), dropped)

    @property
    def harmonisation(self) -> str:
        """What is really done about sites: ``none``, ``center`` or ``combat``."""
        asked = self.options.evaluation.harmonize
        if asked is None:
            # Leaving a patient out makes their site look like one of controls, which lowers their score alone.
            # That biases an AUC that compares folds. The other models stay as published where it does not.
            needed = self.model is self.options.primary or self.compares_folds
            asked = "center" if needed and len(set(self.cohort.strata)) > 1 else "none"
        return harmonisation_of(self.model, self.learner, asked)

    @cached_property
    def nuisance(self) -> list[terms.Term]:
        """What is regressed out of its features."""
        if not self.model.uses_brain or not self.learner.adjustable:
            return []
        chosen = [terms.CENSORING] if self.options.guards_quality else []
        if self.guards_gaps:
            chosen += terms.gap_terms(coverage.gap_covariates_needed(self.cohort.missing[:, self.recipe.kept]))
        if self.harmonisation == "center":
            for own in (terms.stratum_terms(self.cohort, variable) for variable in ("site", "denoising")):
                chosen += own if len(own) > 1 else []
        for name in self.options.covariates:
            chosen += terms.column_terms(self.cohort, name, "--covariates")
        chosen = [term for term in dict.fromkeys(chosen) if term.source == "stratum" or not self.only_strata]
        in_use = terms.term_values(self.cohort, chosen, self.recipe.kept).any(axis=0)
        return [chosen[place] for place in np.flatnonzero(in_use)]

    @cached_property
    def baseline(self) -> list[terms.Term]:
        """The features of a model that does not use the brain."""
        return [] if self.model.uses_brain else terms.baseline_terms(self.cohort, self.options.labels.baseline_columns)

    @property
    def columns(self) -> int:
        """The number of its features of the brain."""
        return self.recipe.size if self.model.given is None else self.model.given.size

    @property
    def is_tuned(self) -> bool:
        """Whether its settings are chosen inside the folds."""
        return self.options.evaluation.tune and bool(self.learner.grids())

    @cached_property
    def grids(self) -> list[TuningGrid]:
        """What tuning chooses, in order: the settings of the leading kind of feature, and then the learner's."""
        chosen, recipe = self.options.evaluation, self.recipe
        grids = [grid for kind in recipe.kinds[:1] for grid in kind.grids(len(recipe.kept), recipe.settings)]
        if chosen.no_drafts:
            grids = [grid._replace(judged_by=None) if grid.uses_drafts else grid for grid in grids]
        return grids if chosen.p_threshold else grids + self.learner.grids()

    @property
    def uses_drafts(self) -> bool:
        """Whether tuning compares some settings on networks that were cut short."""
        return self.is_tuned and any(grid.uses_drafts for grid in self.grids)

    def sentence(self, target: Target) -> str:
        """Say what the model does, for the methods text."""
        tuned = self.is_tuned and not self.options.evaluation.p_threshold
        features = describe_features(self.model, terms.titles(self.baseline))
        if self.others:
            features += f" in each of {listing(self.cohort.atlas_names, 30)}, through the mean of their linear kernels"
        return self.learner.sentence(features, target, tuned)

    def features(self, choices: Choices, tick: Tick = no_tick) -> Array:
        """Return (people, features) under the settings that tuning chose."""
        return self._features([self.recipe.tuned(choices)], tick)[0]

    def bound(self, features: Array, recipe: Recipe | None = None) -> Fitter | None:
        """Return the learner bound to these features, or ``None`` if nobody has any."""
        if all(np.isnan(row).all() for row in features):
            return None
        context = Context(self.harmonisation == "combat", self.options.execution.random_seed)
        if self.model.kinds:
            recipe = recipe or self.recipe
            context = replace(context, pooled=recipe.pooled, gaps_count_as_zero=recipe.gaps_count_as_zero)
        nuisance = self._nuisance_values
        if self.others:
            context = replace(context, atlases=1 + self.others.atlases, other_kernels=self.others.total)
            nuisance = nuisance if self.only_strata else np.hstack([nuisance, self.others.gaps])
        return self.learner.bind(Data(features, nuisance, codes(self.cohort.sites)), context)

    def tuned(self, tick: Tick = no_tick) -> TunedFitter:
        """Return the fitter that chooses from each of the grids in turn."""
        recipe, whole = self.recipe, self._builder(self.recipe)
        stages = []
        for setting, values, judged_by in self.grids:
            build = whole
            if judged_by:  # folds that differ only in other choices then share these features
                build = self._builder(
                    replace(recipe, kinds=(judged_by,)), {setting, *judged_by.depends_on(recipe.settings)}
                )
            stages.append(Stage(setting, values, build))
        return TunedFitter(stages, whole, self.options.execution.random_seed, tick)

    def workers(self) -> int:
        """Return how many folds can run at once, or refuse if the model does not fit in memory."""
        people = len(self.cohort.subjects)
        features_mb = people * self.columns * np.float32().nbytes / 2**20
        kernel_mb = people**2 * np.float64().nbytes / 2**20

        shared_copies = self.learner.memory.shared + _LARGEST_GRID * self.is_tuned
        shared_mb = _PROGRAM_MB + self.store.keep_mb + shared_copies * features_mb
        shared_mb += self.learner.memory.kernels * kernel_mb
        fold_copies = self.learner.memory.per_fold + _COMBAT_COPIES * (self.harmonisation == "combat")
        fold_mb = _FOLD_MB + fold_copies * features_mb + _KERNELS_PER_FOLD * kernel_mb

        what = f"The model {self.model.name}, for {people:,} people and {self.recipe.regions:,} regions,"
        return count_workers(self.options.execution, what, fold_mb, shared_mb)

    @cached_property
    def _nuisance_values(self) -> Array:
        return terms.term_values(self.cohort, self.nuisance, self.recipe.kept)

    def _features(self, recipes: list[Recipe], tick: Tick = no_tick) -> list[Array]:
        if self.model.kinds:
            return self.store.get(recipes, tick)
        if self.model.given is not None:
            return [self.model.given.of(self.cohort.subjects, self.cohort.rows)] * len(recipes)
        return [terms.term_values(self.cohort, self.baseline)] * len(recipes)

    def _builder(self, recipe: Recipe, only: set[str] | None = None) -> Builder:
        def relevant(choices: Choices) -> Choices:
            return {name: value for name, value in choices.items() if only is None or name in only}

        def build(candidates: list[Choices]) -> list[Fitter | None]:
            recipes = [recipe.tuned(relevant(choices)) for choices in candidates]
            distinct = list(dict.fromkeys(recipes))
            bound = dict(zip(distinct, map(self.bound, self._features(distinct), distinct), strict=True))
            return [bound[own] for own in recipes]

        return build


def harmonisation_of(model: Model, learner: Learner, asked: str) -> str:
    """Return as much of the harmonisation that was asked for as the learner allows."""
    if not model.uses_brain or not learner.adjustable:
        return "none"
    return "center" if asked == "combat" and not learner.rescalable else asked


def describe_features(model: Model, baseline: list[str]) -> str:
    """Put a model's features into words."""
    if model.given is not None:
        return f"{model.given.size} features that were computed beforehand"
    return listing([kind.description for kind in model.kinds] or baseline, 30)
