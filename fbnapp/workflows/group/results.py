"""The results as a user holds them: they print, predict and save."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fbnapp.analysis.fitted import FittedModel
from fbnapp.analysis.options import Options
from fbnapp.analysis.outcome import Analysis
from fbnapp.analysis.plan import Plan
from fbnapp.analysis.study import Study
from fbnapp.analysis.table.classes import name_classes, values_and_names
from fbnapp.analysis.table.roles import same_measure
from fbnapp.derivatives.analysis import read_analysis
from fbnapp.derivatives.saved_models import load_model
from fbnapp.errors import InputError, UsageError, listing
from fbnapp.reports.terminal import summary_text
from fbnapp.workflows.group import saving

logger = logging.getLogger(__name__)


def _table(name: str, about: str) -> Any:
    return property(lambda results: results.table(name).copy(), doc=f"{about}, as in ``{name}.tsv``.")


class Results(Analysis):
    """What :func:`analyse` returns. Each table is a fresh data frame, empty if the analysis did not make it."""

    metrics = _table("metrics", "Each model's metrics")
    class_metrics = _table("class_metrics", "With more than two classes, each against the rest")
    site_metrics = _table("site_metrics", "With several sites, the metrics at each")
    atlas_metrics = _table("atlas_metrics", "With several atlases, the primary model on each alone")
    subgroup_metrics = _table("subgroup_metrics", "The metrics by sex and by thirds of age")
    learning_curve = _table("learning_curve", "The primary model when it is trained on fewer people")
    comparisons = _table("comparisons", "Paired differences from the baselines")
    correlates = _table("correlates", "How the primary score follows each confound and correlate inside each class")
    predictions = _table("predictions", "Each person's scores and probabilities")
    participants = _table("participants", "Everyone, and why any were left out")
    connections = _table("connections", "The corrected tests of every connection")
    blocks = _table("blocks", "Those of every pair of large-scale networks")
    edges = _table("edges", "The connections that each model rests on")
    permutations = _table("permutations", "The null distributions")
    tuning = _table("tuning", "What the folds chose")
    ablations = _table("ablations", "The fusion paper's exploratory analyses")

    @property
    def verdict(self) -> str | None:
        """``beyond-confounds``, ``not-beyond-confounds``, ``no-evidence`` or ``inseparable``; ``None`` if untested."""
        return self.facts.verdict

    def predict(self, study: Study, model: str | None = None) -> pd.DataFrame:
        """Score other people with a model as it was fitted on everyone here: by default, the primary one.

        Returns a row for each person in the study's order, with the columns of ``predictions.tsv``. Labels are copied
        if there are any, and play no part. For metrics too, use ``fbnapp.analyse(study, apply_model=results)``.
        """
        columns = self._columns_in(_checked(study))
        applied = analyse(study, apply_model=self.fitted(model), label_column="none", site_column=columns.get("site"))
        for note in applied.facts.notes:
            logger.warning(note)
        identifiers = [f"sub-{subject}" for subject in study.subjects]
        reasons = applied.participants.set_index("participant_id")["reason"].reindex(identifiers).dropna()
        for reason, people in reasons.groupby(reasons):
            logger.warning("No score for %s: %s.", listing(people.index, 3), reason)

        scored = applied.predictions.drop(columns=["repeat", "fold"]).set_index("participant_id")
        predictions = scored.reindex(identifiers).reset_index()
        if label := columns.get("label"):
            predictions["label"] = self._labels_in(study, label)
        return predictions

    def fitted(self, model: str | None = None) -> FittedModel:
        """Return one of the models, by default the primary one, for the ``apply_model`` of :func:`analyse`."""
        name = model or self.facts.primary
        if name not in self.models:
            raise UsageError(
                f"These results hold no fitted model '{name}'; they hold {listing(self.models) or 'none'}. A model of "
                "given features is not kept, and one with your own estimator or kind of feature is not saved."
            )
        return self.models[name]

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False, report: bool = True) -> Path:
        """Write what the command writes, and return the folder.

        Parameters
        ----------
        folder : where to. Your own files there are kept.
        overwrite : whether to replace another analysis that is there
        report : whether to write the report and the methods text
        """
        path = Path(os.path.abspath(folder))
        with saving.exclusively(path):
            if not overwrite:
                saving.refuse_other_results(path, self)
            saving.save_analysis(path, self, overwrite)
            if report:
                saving.save_report(path, read_analysis(path), overwrite)
        return path

    def __repr__(self) -> str:
        return summary_text(self)

    def _labels_in(self, study: Study, column: str) -> Sequence[str | float | None]:
        """Return another study's labels. A code gets the name that the class has here, so that the two compare."""
        if not self.target.has_classes:
            return study.table.as_numbers(column).of(study.subjects)
        categories = study.table.categories(column)
        in_its_sidecar = name_classes(study.table, column, []).items()
        given_here = values_and_names(self.facts.settings.get("class_names") or ())
        names = {categories.key(code): name for code, name in (*in_its_sidecar, *given_here)}
        names = {key: name for key, name in names.items() if name in self.target.names}
        return [value and names.get(categories.key(value), value) for value in categories.of(study.subjects)]

    def _columns_in(self, study: Study) -> dict[str, str | None]:
        """Return the columns that were used here, by role, as far as another study has them too."""
        found = {role: name for role, name in self.facts.columns.items() if name in study.table.columns}
        return found | ({"label": same_measure(study.table, self.facts.number)} if self.facts.number else {})


def analyse(study: Study, **options: Any) -> Results:
    """Validate models on a study, as the group level does. No file is written.

    Parameters
    ----------
    study : from :func:`load`, or a :class:`Study` of arrays
    options : the group level's options with ``_`` for ``-``, such as ``label_column="diagnosis"``, ``cv="loo"`` or
        ``covariates=["age", "sex"]``. ``models`` may also hold :class:`Model` objects. ``apply_model`` is a saved
        model's file, other :class:`Results`, or what their ``fitted`` returns.
    """
    label, trained = _checked(study).source.label_column, options.get("apply_model")
    if isinstance(trained, Results):
        label = label or trained._columns_in(study).get("label")
        options["apply_model"] = trained.fitted()
    options["label_column"] = options.get("label_column") or label
    return Results(**vars(plan_analysis(study, options).run()))


def _checked(study: Any) -> Study:
    if not isinstance(study, Study):
        raise UsageError("Give a study: fbnapp.load(output_dir), or fbnapp.Study(scans, participants).")
    return study


def plan_analysis(study: Study, options: dict[str, Any]) -> Plan:
    """Check the options against the study, and open the model to apply if there is one."""
    trained = options.get("apply_model")
    if isinstance(trained, FittedModel):
        return Plan(study, Options.of(**options | {"apply_model": trained.name}), trained)
    return Plan(study, Options.of(**options), load_model(Path(trained)) if trained else None)


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Open an analysis that the command or :meth:`Results.save` wrote."""
    path = Path(os.path.abspath(folder))
    if not path.is_dir():
        raise InputError(f"{path}: no such folder. Give an analysis's folder, such as OUTPUT_DIR/group/main.")
    saving.check_finished(path)
    return Results(**vars(read_analysis(path)))
