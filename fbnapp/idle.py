"""Find the options that would change nothing in what was asked for."""

from collections.abc import Iterator

from fbnapp.config import Settings
from fbnapp.errors import listing
from fbnapp.learning.catalog import MODELS
from fbnapp.networks import VIEWS
from fbnapp.networks.settings import Networks
from fbnapp.options import flag

Rule = tuple[bool, list[str], str]
"""Whether it holds, the settings that are then idle, and why."""
_REPORTS_ONLY = "--reports-only shows the stored results, whatever they were made with"


def idle_options(settings: Settings) -> list[str]:
    """Remark on each of this level's options that was given in vain. The other level's are accepted in silence."""
    rules = _participant_rules(settings) if settings.level == "participant" else _group_rules(settings)
    remarks, unremarked = [], set(settings.given)
    for holds, names, reason in rules:
        if holds and (idle := [name for name in names if name in unremarked]):
            remarks.append(f"{listing(map(flag, idle), 20)} {'has' if len(idle) == 1 else 'have'} no effect: {reason}.")
            unremarked -= set(idle)
    return remarks


def _participant_rules(settings: Settings) -> Iterator[Rule]:
    yield settings.execution.reports_only, [*vars(settings.signals), *vars(settings.networks)], _REPORTS_ONLY
    yield settings.signals.disable_bandpass_filter, ["lower_bpf", "upper_bpf"], "the filter is disabled"
    for view in VIEWS:
        yield view not in settings.networks.views, [Networks.setting_of(view)], f"{view} is not among --views"


def _group_rules(settings: Settings) -> Iterator[Rule]:
    chosen = settings.evaluation
    of_training = [name for name in vars(chosen) if name not in ("apply_model", "analysis_name")]
    yield settings.execution.reports_only, [*vars(settings.labels), *of_training, "apply_model"], _REPORTS_ONLY
    yield bool(chosen.apply_model), [*of_training, "baseline_columns", "random_seed"], "--apply-model trains nothing"

    specs = [MODELS[name] for name in chosen.models]
    selecting = any(spec.p_threshold for spec in specs)
    without_t_test = "none of the models selects features by a t-test"
    yield not selecting, ["tune"], without_t_test
    yield not selecting and not chosen.ablations, ["classifier", "p_threshold"], without_t_test

    forests = chosen.classifier == "forest"
    adjustable = any(spec.features and not (spec.p_threshold and forests) for spec in specs)
    adjustable |= chosen.ablations and not forests
    yield not adjustable, ["covariates", "harmonize"], "forests and the covariates model are never adjusted"
    yield "covariates" not in chosen.models, ["baseline_columns"], "the covariates model is not among --models"

    yield chosen.cv != "kfold", ["cv_folds", "cv_repeats"], f"--cv is {chosen.cv}"
    yield not chosen.n_permutations, ["permute_all"], "--n-permutations is 0"
    yield len(set(chosen.models)) == 1, ["permute_all"], "there is only one model"
