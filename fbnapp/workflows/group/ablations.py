"""The fusion paper's analyses on the user's data. They are exploratory: nothing is chosen by them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from fbnapp.arrays import Array
from fbnapp.derivatives.tables import Rows
from fbnapp.learning.adjustment import column_means
from fbnapp.learning.catalog import ALPHA_GRID, P_GRID, RANK_GRID
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.evaluation import evaluate
from fbnapp.learning.pipeline import Pipeline
from fbnapp.networks.fusion import ELEMENTWISE
from fbnapp.networks.scans import Recipe
from fbnapp.progress import progress
from fbnapp.workflows.group.models import CohortModel
from fbnapp.workflows.group.results import Scoring

_RECIPES_AT_ONCE = 8


@dataclass(frozen=True)
class _Variant:
    analysis: str
    recipe: Recipe
    setting: float | None = None


def ablation_rows(fusion: CohortModel, scoring: Scoring, scheme: Scheme) -> Rows:
    """Evaluate each variant of the fusion model on the analysis's own folds."""
    variants, rows, workers = list(_variants(fusion)), [], fusion.workers()
    with progress("Ablations", len(variants)) as tick:
        for start in range(0, len(variants), _RECIPES_AT_ONCE):
            batch = variants[start : start + _RECIPES_AT_ONCE]
            for variant, features in zip(batch, fusion.store.get([v.recipe for v in batch]), strict=True):
                rows += _rows(variant, features, fusion, scoring, scheme, workers)
                tick()
    return rows


def _variants(fusion: CohortModel) -> Iterator[_Variant]:
    recipe, views = fusion.recipe, fusion.recipe.settings.views
    for kind in (*views, *ELEMENTWISE, "fused"):
        yield _Variant("method", replace(recipe, kinds=(kind,), thresholded=True))
    for subset in (subset for size in range(2, len(views) + 1) for subset in combinations(views, size)):
        for kind in ("mean", "fused"):
            yield _Variant("subset", replace(recipe, kinds=(kind,), settings=replace(recipe.settings, views=subset)))
    yield from (_Variant("alpha", recipe.changed({"fusion_alpha": alpha}), alpha) for alpha in ALPHA_GRID)
    for rank in dict.fromkeys(min(rank, len(fusion.cohort.regions)) for rank in RANK_GRID):
        yield _Variant("rank", recipe.changed({"fusion_rank": rank}), rank)


def _rows(
    variant: _Variant, features: Array, fusion: CohortModel, scoring: Scoring, scheme: Scheme, workers: int
) -> Rows:
    (kind,), views = variant.recipe.kinds, variant.recipe.settings.views
    keys: dict[str, object] = {"analysis": variant.analysis, "features": kind, "setting_value": variant.setting}
    keys["views"] = kind if kind in views else "+".join(views)
    learner, rows = fusion.learner(features), []
    if not isinstance(learner, Pipeline):
        return [keys | {"metric": "auc_within_site"}]  # no component survived for anyone
    own = learner.p_threshold or 1
    for p_threshold in sorted({own, *P_GRID}) if variant.analysis == "method" else [own]:
        seed = fusion.settings.execution.random_seed
        found = evaluate(learner.with_threshold(p_threshold), scoring.design, scheme, seed=seed, workers=workers)
        rows += [
            keys | {"p_threshold": p_threshold, "metric": name} | scoring.estimate(e)
            for name, e in found.metrics.items()
        ]
    if variant.analysis == "method":
        rows.append(keys | {"metric": "interclass_distance", "value": _interclass_distance(features, scoring.design)})
    return rows


def _interclass_distance(features: Array, design: Design) -> float:
    """Return the distance between the classes' mean networks, averaged over pairs of classes."""
    means = [column_means(features[design.labels == code]) for code in range(design.classes)]
    return float(np.mean([np.linalg.norm(first - second) for first, second in combinations(means, 2)]))
