"""Set each model up for a cohort: its features, what is regressed out of them, and what is tuned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from fbnapp.arrays import Array, Mask
from fbnapp.config import Settings
from fbnapp.learning import coverage
from fbnapp.learning.catalog import ALPHA_GRID, MODELS, P_GRID, PRIMARY_MODEL, RANK_GRID, ModelSpec
from fbnapp.learning.engine import Data, Learner
from fbnapp.learning.learners import make_learner, supports_combat
from fbnapp.learning.pipeline import Pipeline
from fbnapp.learning.tuning import Builder, Choices, Stage, Tuned
from fbnapp.networks import VIEWS
from fbnapp.networks.fusion import ELEMENTWISE, default_alpha
from fbnapp.networks.scans import Recipe
from fbnapp.networks.settings import Networks
from fbnapp.resources import count_workers
from fbnapp.workflows.group import covariates
from fbnapp.workflows.group.cohort import Cohort
from fbnapp.workflows.group.features import FeatureStore

_PROGRAM_MB = 400


def chosen_covariates(settings: Settings) -> list[str]:
    """Return the table's columns that the user wants regressed out."""
    return [name for name in settings.evaluation.covariates if name != "none"]


@dataclass(frozen=True)
class CohortModel:
    """One row of the table of models, on one cohort."""

    name: str
    cohort: Cohort
    store: FeatureStore
    settings: Settings

    @cached_property
    def spec(self) -> ModelSpec:
        """The row, with the user's overrides."""
        spec, chosen = MODELS[self.name], self.settings.evaluation
        if spec.p_threshold is None:
            return spec
        return replace(
            spec, classifier=chosen.classifier or spec.classifier, p_threshold=chosen.p_threshold or spec.p_threshold
        )

    @cached_property
    def guards_gaps(self) -> bool:
        """Whether missing regions are dropped or regressed out, and not just imputed."""
        if not self.spec.features or "none" in self.settings.evaluation.covariates:
            return False
        # The papers' models stay as published while too few people lack a region for that to carry the label.
        return self.name == PRIMARY_MODEL or self.cohort.missing.any(axis=1).mean() >= coverage.COMMON

    @cached_property
    def dropped(self) -> Mask:
        """The regions that it leaves out for everyone."""
        return coverage.regions_to_drop(self.cohort.missing) & self.guards_gaps

    def region_names(self, chosen: Mask) -> list[str]:
        """Name some of the regions."""
        return [region.name for region in compress(self.cohort.regions, chosen)]

    @property
    def recipe(self) -> Recipe:
        """Its features, before any tuning."""
        dropped = tuple(np.flatnonzero(self.dropped).tolist())
        return Recipe(self.spec.features, self.cohort.provenance.networks, dropped=dropped)

    @property
    def harmonisation(self) -> str:
        """What is really done about sites: ``none``, ``center`` or ``combat``."""
        asked = self.settings.evaluation.harmonize
        if not self.spec.features or self.spec.classifier == "forest":
            return "none"
        return "center" if asked == "combat" and not supports_combat(self.spec) else asked

    @cached_property
    def nuisance(self) -> covariates.Columns:
        """What is regressed out of its features."""
        if not self.spec.features or self.spec.classifier == "forest":
            return {}
        missing = self.cohort.missing[:, ~self.dropped]
        return covariates.nuisance_columns(
            self.cohort,
            chosen_covariates(self.settings),
            covariates.gap_columns(missing, coverage.gap_covariates_needed(missing)) if self.guards_gaps else {},
            censoring="none" not in self.settings.evaluation.covariates,
            site=self.harmonisation == "center",
        )

    @cached_property
    def baseline(self) -> covariates.Columns:
        """The features of the covariates model. Other models have none."""
        if self.spec.features:
            return {}
        return covariates.varying(covariates.baseline_columns(self.cohort, self.settings.labels.baseline_columns))

    @property
    def is_tuned(self) -> bool:
        """Whether its settings are chosen inside the folds."""
        return self.settings.evaluation.tune and self.spec.p_threshold is not None

    def features(self, choices: Choices) -> Array:
        """Return (people, features) under the settings that tuning chose."""
        if self.spec.features:
            return self.store.get([self.recipe.changed(choices)])[0]
        return covariates.as_matrix(self.baseline, list(self.baseline), len(self.cohort.subjects))

    def learner(self, features: Array) -> Learner | None:
        """Return the learner on these features, or ``None`` if nobody has any."""
        if all(np.isnan(row).all() for row in features):
            return None
        nuisance = covariates.as_matrix(self.nuisance, list(self.nuisance), len(features))
        data = Data(features, nuisance, np.unique(self.cohort.sites, return_inverse=True)[1])
        return make_learner(self.spec, data, self.harmonisation == "combat", self.settings.execution.random_seed)

    def tuned(self) -> Tuned:
        """Choose the views' settings, each by that view alone, then alpha and rank, then the p threshold."""
        networks, kind, regions = self.recipe.settings, self.spec.features[0], int((~self.dropped).sum())
        whole, stages = self._builder(self.recipe), []
        for view in networks.views if kind in ("fused", *ELEMENTWISE) else [kind] if kind in VIEWS else []:
            default = 0 if kind == view and not VIEWS[view].penalised else networks.value_for(view)
            alone = self._builder(replace(self.recipe, kinds=(view,)), only=Networks.setting_of(view))
            stages.append(Stage(Networks.setting_of(view), _default_first(default, VIEWS[view].grid), alone))
        if kind == "fused":
            alphas = _default_first(networks.fusion_alpha or default_alpha(regions), ALPHA_GRID)
            ranks = _default_first(min(networks.fusion_rank, regions), [min(rank, regions) for rank in RANK_GRID])
            stages += [Stage("fusion_alpha", alphas, whole), Stage("fusion_rank", ranks, whole)]
        if not self.settings.evaluation.p_threshold:
            stages.append(Stage("p_threshold", _default_first(self.spec.p_threshold or 1, P_GRID), whole))
        return Tuned(stages, whole, self.settings.execution.random_seed)

    def workers(self) -> int:
        """Return how many folds can run at once, or refuse if the model does not fit in memory."""
        people, regions = len(self.cohort.subjects), len(self.cohort.regions)
        intervals = len(self.recipe.settings.coactivity_intervals)
        squares = {"multiview": 1.5, "coactivity": intervals, "distribution": intervals}
        features = people * regions**2 * sum(squares.get(kind, 0.5) for kind in self.spec.features) * 4 / 2**20
        kernel = people**2 * 8 / 2**20
        # Multiples of the single-precision features that are held for all folds, and that each fold needs besides.
        shared, each = {"ridge": (4, 0), "tangent": (2, 9), "jensen-shannon": (7, 5)}.get(
            self.spec.classifier, (1, 0.7)
        )
        if self.harmonisation == "combat":
            each += 8
        shared_mb = _PROGRAM_MB + (shared + 11 * self.is_tuned) * features + 4 * kernel + self.store.keep_bytes / 2**20
        what = f"The model {self.name}, for {people:,} people and {regions:,} regions,"
        return count_workers(self.settings.execution, what, 50 + each * features + 2 * kernel, shared_mb)

    def _builder(self, recipe: Recipe, only: str | None = None) -> Builder:
        def build(candidates: list[Choices]) -> list[Learner | None]:
            recipes = [recipe.changed({only: choices[only]} if only else choices) for choices in candidates]
            distinct = list(dict.fromkeys(recipes))
            learners = dict(zip(distinct, map(self.learner, self.store.get(distinct)), strict=True))
            return [_at_threshold(learners[r], c.get("p_threshold")) for r, c in zip(recipes, candidates, strict=True)]

        return build


def _at_threshold(learner: Learner | None, p_threshold: float | None) -> Learner | None:
    return learner.with_threshold(p_threshold) if p_threshold and isinstance(learner, Pipeline) else learner


def _default_first(default: float, grid: Sequence[float]) -> list[float]:
    return list(dict.fromkeys([default, *grid]))
