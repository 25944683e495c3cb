"""The fusion paper's analyses on the user's data. They are exploratory: nothing is chosen by them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from fbnapp.analysis.frames import Rows
from fbnapp.analysis.setups import Setup
from fbnapp.analysis.tabulation import Scoring
from fbnapp.arrays import Array
from fbnapp.learning.adjustment import column_means
from fbnapp.learning.design import Design
from fbnapp.learning.evaluation import evaluate
from fbnapp.networks.features import FEATURES, FeatureKind, ViewEdges
from fbnapp.networks.fusion import ALPHA_GRID, ELEMENTWISE, RANK_GRID
from fbnapp.networks.recipes import Recipe
from fbnapp.progress import progress

_RECIPES_AT_ONCE = 8


@dataclass(frozen=True)
class _Variant:
    analysis: str
    features: str
    views: tuple[str, ...]
    recipe: Recipe
    setting: float | None = None


def ablation_rows(fusion: Setup, scoring: Scoring) -> Rows:
    """Evaluate each variant of the fusion model on the analysis's own folds."""
    variants, rows, workers = list(_variants(fusion.recipe)), [], fusion.workers()
    with progress("Ablations", len(variants)) as tick:
        for start in range(0, len(variants), _RECIPES_AT_ONCE):
            batch = variants[start : start + _RECIPES_AT_ONCE]
            for variant, features in zip(batch, fusion.store.get([v.recipe for v in batch]), strict=True):
                rows += _rows(variant, features, fusion, scoring, workers)
                tick()
    return rows


def _variants(recipe: Recipe) -> Iterator[_Variant]:
    def using(kind: FeatureKind, views: tuple[str, ...]) -> Recipe:
        return replace(recipe, kinds=(kind,), settings=replace(recipe.settings, views=views))

    views = recipe.settings.views
    for view in views:
        yield _Variant("method", view, (view,), using(ViewEdges(view, thresholded=True), views))
    for name in (*ELEMENTWISE, "fused"):
        yield _Variant("method", name, views, using(FEATURES[name], views))
    for subset in (subset for size in range(2, len(views) + 1) for subset in combinations(views, size)):
        for name in ("mean", "fused"):
            yield _Variant("subset", name, subset, using(FEATURES[name], subset))
    for alpha in ALPHA_GRID:
        yield _Variant("alpha", "fused", views, recipe.tuned({"fusion_alpha": alpha}), alpha)
    for rank in dict.fromkeys(min(rank, len(recipe.kept)) for rank in RANK_GRID):
        yield _Variant("rank", "fused", views, recipe.tuned({"fusion_rank": rank}), rank)


def _rows(variant: _Variant, features: Array, fusion: Setup, scoring: Scoring, workers: int) -> Rows:
    keys: dict[str, object] = {"analysis": variant.analysis, "features": variant.features}
    keys |= {"views": "+".join(variant.views), "setting_value": variant.setting}
    if (fitter := fusion.bound(features)) is None:
        return [keys | {"metric": scoring.design.target.within_metric}]  # no component survived for anyone
    (thresholds,), rows = fusion.learner.grids(), []
    scheme, seed = fusion.options.scheme, fusion.options.execution.random_seed
    for p_threshold in sorted(thresholds.values) if variant.analysis == "method" else thresholds.values[:1]:
        choice = {thresholds.setting: p_threshold}
        found = evaluate(fitter.under(choice), scoring.design, scheme, seed=seed, workers=workers)
        rows += [keys | choice | {"metric": name} | scoring.estimate(own) for name, own in found.metrics.items()]
    if variant.analysis == "method":
        rows.append(keys | {"metric": "interclass_distance", "value": _interclass_distance(features, scoring.design)})
    return rows


def _interclass_distance(features: Array, design: Design) -> float:
    """Return the distance between the classes' mean networks, averaged over pairs of classes."""
    means = [column_means(features[design.groups == code]) for code in np.unique(design.groups)]
    return float(np.mean([np.linalg.norm(first - second) for first, second in combinations(means, 2)]))
