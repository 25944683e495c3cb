"""What analyses and saved models of format 1 meant. They named their models, and stored no recipe."""

from dataclasses import replace
from typing import Any

from fbnapp.analysis.outcome import Facts
from fbnapp.analysis.setups import describe_features, harmonisation_of
from fbnapp.analysis.terms import CENSORING, QUALITY_TITLES, Term, titles
from fbnapp.config import Evaluation, stage_from
from fbnapp.learning.catalog import Model
from fbnapp.learning.ridge_learner import RidgeLearner
from fbnapp.learning.selection import SelectionLearner
from fbnapp.learning.targets import Classes
from fbnapp.networks.recipes import Recipe
from fbnapp.networks.settings import Networks

_LIKE_PEARSON = SelectionLearner("svm", 0.01)
_LIKE_COACTIVITY = SelectionLearner("svm", 0.05, standardise=True)
_MODELS = {
    model.name: model
    for model in (
        Model("multiview", RidgeLearner(penalty=1), "multiview-0.1"),
        Model("fusion", SelectionLearner("svm", 0.001), "fused"),
        Model("coactivity", _LIKE_COACTIVITY, "coactivity"),
        Model("coactivity-pearson", _LIKE_COACTIVITY, ["coactivity", "pearson"]),
        Model("coactivity-js", "jensen-shannon", "distribution"),
        Model("tangent", "tangent", "covariance"),
        Model("covariates", SelectionLearner("logistic", standardise=True), features=None),
        *(Model(view, _LIKE_PEARSON, view) for view in ("pearson", "sparse", "mutual-information", "high-order")),
        *(Model(f"fusion-{way}", _LIKE_PEARSON, way) for way in ("mean", "min", "max")),
    )
}
"""Never change these."""


def completed_facts(facts: Facts, files: list[str]) -> Facts:
    """Add the account of each model, which format 1 left to the report."""
    chosen, target = stage_from(Evaluation, facts.settings), Classes(tuple(facts.classes))
    names = [facts.primary] if facts.transfer else [name for name in chosen.models if f"models/{name}" in files]
    sentences, harmonised, features = {}, {}, []
    for model in map(_MODELS.__getitem__, names):
        learner = model.learner.with_options(chosen.classifier, chosen.p_threshold)
        described = describe_features(model, facts.baseline or ["covariates"])
        tuned = chosen.tune and not chosen.p_threshold
        sentences[model.name] = _applied(model) if facts.transfer else learner.sentence(described, target, tuned)
        if not facts.transfer and (method := harmonisation_of(model, learner, chosen.harmonize or "none")) != "none":
            harmonised[model.name] = method
        features += [sentence for kind in model.kinds for sentence in kind.sentences(facts.provenance.networks)]
    # These defaults have changed. Left unstated, they allow a rerun with the old options or for the old behaviour.
    unstated = {"no_drafts", "harmonize"} if chosen.harmonize == "none" else {"no_drafts"}
    settings = {name: value for name, value in facts.settings.items() if name not in unstated}
    return replace(
        facts, settings=settings, models=sentences, harmonised=harmonised, features=list(dict.fromkeys(features))
    )


def completed_description(described: dict[str, Any], networks: Networks) -> dict[str, Any]:
    """Return a saved model's description as format 2 has it."""
    model, columns = _MODELS[described["name"]], described["covariates"]
    recipe = Recipe(model.kinds, networks, len(described["regions"])).tuned(described["choices"])
    baseline = [_term(name, columns, in_baseline=True) for name in described["baseline"]]
    return described | {
        "sentence": _applied(model, titles(baseline)),
        "recipe": {"kinds": [kind.name for kind in recipe.kinds], "settings": vars(recipe.settings), "dropped": []},
        "baseline": [vars(term) for term in baseline],
        "nuisance": [vars(_term(name, columns, in_baseline=False)) for name in described["nuisance"]],
        "numbers_as_written": True,
    }


def _applied(model: Model, baseline: list[str] | None = None) -> str:
    """The options that it was trained under were not stored, so only its features can be named."""
    return f"used {describe_features(model, baseline or ['covariates'])}"


def _term(name: str, columns: list[str], in_baseline: bool) -> Term:
    """Read a name such as ``age``, ``sex=m`` or ``missing regions=3``."""
    variable, _, level = name.partition("=")
    if variable in columns and variable != "site":
        return Term("column", variable, level or None)
    if variable == "site":
        return Term("stratum", variable, level)
    if variable in ("age", "sex"):
        return Term("role", variable, level or None)
    if in_baseline:
        return Term("quality", next(key for key, title in QUALITY_TITLES.items() if title == variable))
    return Term("gaps", "missing_regions", int(level)) if level else CENSORING
