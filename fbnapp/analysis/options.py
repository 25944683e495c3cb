"""The options of one analysis, whether they were typed or given as keywords."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from fbnapp.config import Evaluation, Execution, Labels, Signals, checked, stage_from
from fbnapp.errors import UsageError, listing
from fbnapp.idle import Rule, remarks
from fbnapp.learning.catalog import DEFAULT_FOR_A_NUMBER, MODELS, PRIMARY_MODEL, Model
from fbnapp.learning.design import Scheme
from fbnapp.learning.learners import Learner
from fbnapp.learning.targets import Target
from fbnapp.networks.features import FusedViews
from fbnapp.networks.settings import Networks

OF_LOADING = ("session_label", "task_id", "space", "bids_filter_file", "atlases", "participants_file", "id_column")
"""These choose the scans and the table, so they have done their work once there is a study."""
_OF_FILES = ("analysis_name", "overwrite", "no_reports", "reports_only", "config_file", "work_dir", "use_plugin")
_OF_TRAINING = [name for name in vars(Evaluation()) if name not in ("apply_model", "analysis_name", "n_permutations")]


def belongs_to_analysis(name: str) -> bool:
    """Whether :meth:`Options.of` takes a setting."""
    return name not in OF_LOADING + _OF_FILES


@dataclass(frozen=True)
class Options:
    """What was asked for."""

    labels: Labels
    evaluation: Evaluation
    execution: Execution
    models: tuple[Model, ...]
    given: dict[str, Any]
    """The settings that the user named."""

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """Check each keyword as the command checks its option. One that is ``None`` counts as not given."""
        keywords = {name: value for name, value in keywords.items() if value is not None}
        if misplaced := [name for name in keywords if not belongs_to_analysis(name)]:
            place = "Give it to fbnapp.load" if misplaced[0] in OF_LOADING else "It writes nothing: see Results.save"
            raise UsageError(f"'{misplaced[0]}' is not an option of analyse. {place}.")
        models = _models(keywords.get("models", Evaluation().models))
        given = {name: checked(name, value) for name, value in keywords.items() if name != "models"}
        names = {"models": tuple(model.name for model in models)}
        given |= names if "models" in keywords else {}
        values = given | names
        if given.get("test_on") and given.get("apply_model"):
            raise UsageError("--apply-model trains nothing, so --test-on cannot apply. Choose people with --include.")
        if given.get("test_on") and given.get("ablations"):
            raise UsageError("--ablations would try many models on the people of --test-on, who are for one test.")
        return cls(
            stage_from(Labels, values), stage_from(Evaluation, values), stage_from(Execution, values), models, given
        )

    def for_target(self, target: Target) -> Self:
        """Give a number its own default models, and refuse what cannot learn the target."""
        if self.evaluation.ablations and not target.has_classes:
            raise UsageError("--ablations repeats the fusion paper's analyses of classes, but the outcome is a number.")
        for model in self.models:
            if refusal := model.learner.refusal(target):
                raise UsageError(f"The model {model.name} cannot learn this outcome: {refusal}.")
        if target.has_classes or "models" in self.given:
            return self
        models = tuple(MODELS[name] for name in DEFAULT_FOR_A_NUMBER)
        return replace(self, models=models, evaluation=replace(self.evaluation, models=DEFAULT_FOR_A_NUMBER))

    @property
    def combines_atlases(self) -> bool:
        """Whether the primary model is the one that takes several."""
        return self.primary is MODELS[PRIMARY_MODEL]

    @property
    def primary(self) -> Model:
        """The model to go by: fbnapp's own or, without it, the first that uses the brain."""
        with_brain = [model for model in self.models if model.uses_brain] or list(self.models)
        return next((model for model in with_brain if model is MODELS[PRIMARY_MODEL]), with_brain[0])

    @property
    def participant_label(self) -> tuple[str, ...]:
        """The only participants to take, if any are named."""
        return self.given.get("participant_label", ())

    @property
    def covariates(self) -> list[str]:
        """The table's columns to regress out."""
        return [name for name in self.evaluation.covariates if name != "none"]

    @property
    def guards_quality(self) -> bool:
        """Whether the models are kept from learning censoring and missing regions."""
        return "none" not in self.evaluation.covariates

    @property
    def scheme(self) -> Scheme:
        """How people are divided into folds."""
        return Scheme(self.evaluation.cv, self.evaluation.cv_folds, self.evaluation.cv_repeats)

    @property
    def of_participant_level(self) -> dict[str, Any]:
        """Those given that say how time series and networks are made."""
        return {name: value for name, value in self.given.items() if hasattr(Signals, name) or hasattr(Networks, name)}

    def learner_of(self, model: Model) -> Learner:
        """Return its learner under ``--classifier`` and ``--p-threshold``. A user's model keeps its classifier."""
        classifier = self.evaluation.classifier if model is MODELS.get(model.name) else None
        return model.learner.with_options(classifier, self.evaluation.p_threshold)

    def idle(self) -> list[str]:
        """Remark on each option that was given in vain."""
        return remarks(self._idle_rules(), self.given)

    def _idle_rules(self) -> Iterator[Rule]:
        chosen = self.evaluation
        yield bool(chosen.apply_model), _OF_TRAINING, "--apply-model trains nothing"

        without_t_test = "none of the models selects features by a t-test"
        yield not any(model.learner.grids() for model in self.models), ["tune"], without_t_test
        fuses = any(isinstance(kind, FusedViews) for model in self.models for kind in model.kinds[:1])
        yield not (chosen.tune and fuses), ["no_drafts"], "no fusion is tuned"
        fitted = [*self.models, MODELS["fusion"]] if chosen.ablations else list(self.models)
        yield not any(model.learner.grids() for model in fitted), ["classifier", "p_threshold"], without_t_test
        adjusted = any(model.uses_brain and self.learner_of(model).adjustable for model in fitted)
        yield not adjusted, ["covariates", "harmonize"], "forests and the covariates model are never adjusted"

        yield bool(chosen.test_on), ["cv", "cv_folds", "cv_repeats"], "--test-on replaces cross-validation"
        yield chosen.cv != "kfold", ["cv_folds", "cv_repeats"], f"--cv is {chosen.cv}"
        yield not chosen.n_permutations, ["permute_all"], "--n-permutations is 0"
        yield len(self.models) == 1, ["permute_all"], "there is only one model"


def _models(given: Any) -> tuple[Model, ...]:
    items = [given] if isinstance(given, str) or not hasattr(given, "__iter__") else list(given)
    if strange := [item for item in items if not isinstance(item, str | Model)]:
        raise UsageError(
            f"models: {strange[0]!r} is no model. Wrap an estimator as in fbnapp.Model('mine', estimator)."
        )
    models = tuple(
        dict.fromkeys(item if isinstance(item, Model) else MODELS[checked("models", item)[0]] for item in items)
    )
    names = [model.name.casefold() for model in models]
    own = [model.name for model in models if model is not MODELS.get(model.name)]
    if taken := [name for name in own if name in MODELS or names.count(name.casefold()) > 1]:
        raise UsageError(f"models: {listing(dict.fromkeys(taken))} is the name of another model. Choose a new one.")
    if not models:
        raise UsageError("models: name at least one.")
    return models
