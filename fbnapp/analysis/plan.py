"""From a study and options to a finished analysis."""

import hashlib
import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fbnapp.analysis import transfer
from fbnapp.analysis.atlases import Wanted
from fbnapp.analysis.cohort import Cohort, assemble_cohort
from fbnapp.analysis.confounds import correlate_name
from fbnapp.analysis.copies import copies_text, joined
from fbnapp.analysis.differences import difference_tables
from fbnapp.analysis.features import open_store
from fbnapp.analysis.fitted import FittedModel
from fbnapp.analysis.frames import Rows, as_frame
from fbnapp.analysis.options import Options
from fbnapp.analysis.outcome import Analysis, Facts
from fbnapp.analysis.overview import overview
from fbnapp.analysis.provenance import METHOD_VERSION, software_versions
from fbnapp.analysis.study import Study
from fbnapp.analysis.table.columns import Numbers
from fbnapp.analysis.table.people import People
from fbnapp.analysis.table.roles import same_measure
from fbnapp.analysis.validation import Validation
from fbnapp.analysis.validity import checked_design, completed_design
from fbnapp.config import Selection
from fbnapp.errors import listing
from fbnapp.learning.design import Design
from fbnapp.learning.given import GivenFeatures
from fbnapp.learning.targets import Number, Target
from fbnapp.networks.features import FEATURES
from fbnapp.networks.recipes import Recipe
from fbnapp.resources import granted_memory_mb

logger = logging.getLogger(__name__)
_MEMORY_SHARE_FOR_TUNING = 0.25


class Plan:
    """An analysis that has been checked and not yet run. Making one is quick, and reads no time series.

    With a ``trained`` model, that is applied, and nothing is cross-validated.
    """

    cohort: Cohort
    target: Target
    design: Design
    """Only where models are trained."""
    facts: Facts
    """What is known beforehand, which tells whether a stored analysis is this one. Running adds the rest."""

    def __init__(self, study: Study, options: Options, trained: FittedModel | None = None) -> None:
        self.study, self.options, self.trained = study, options, trained
        for remark in options.idle():
            logger.warning(remark)
        if trained:
            wanted = Wanted.for_model(
                study, [trained.training.provenance.atlas, *trained.other_atlases], self._model_source
            )
            reading = _reading_labels_for(trained.target, study.table, options)
            cohort = assemble_cohort(study, reading, trained.covariates, need_labels=False, wanted=wanted)
            self.cohort = transfer.matched_cohort(cohort, trained, self._model_source)
            self.target = transfer.matched_target(self.cohort, trained, options.labels.positive_class)
        else:
            self.cohort = assemble_cohort(study, options, options.covariates, need_labels=True)
            for given in self._given_features:
                given.check(study.subjects, self.cohort.subjects)
            self.design = checked_design(self.cohort, options)
            self.target, self.options = self.design.target, options.for_target(self.design.target)
        self.facts = self._first_facts()

    def run(self) -> Analysis:
        """Do the work."""
        cohort, facts, execution = self.cohort, self.facts, self.options.execution
        roles = ", ".join(f"{role} '{column}'" for role, column in facts.columns.items() if column)
        positive = f"; the positive one is {facts.classes[1]}" if len(facts.classes) == 2 else ""
        logger.info("Columns: %s", roles or "none")
        if facts.number:
            logger.info("The outcome %s is taken as a number; --outcome classes would take it as classes", facts.number)
        else:
            logger.info("Classes: %s%s", listing(facts.classes), positive)

        tables: dict[str, Rows] = defaultdict(list)
        models: dict[str, FittedModel] = {}
        tests: dict[str, pd.DataFrame] = {}
        memory_mb = execution.mem_mb or granted_memory_mb()
        keep_mb = _MEMORY_SHARE_FOR_TUNING * memory_mb if self.options.evaluation.tune else 0
        with open_store(cohort.sessions, cohort.region_names, execution, keep_mb) as store:
            signatures = store.signatures()
            if copies := signatures.copies():
                logger.warning(copies_text(cohort.subjects, copies))
            if self.trained:
                transfer.refuse_training_people(self.trained, self._model_source, cohort, signatures)
                tables |= transfer.apply_model(self.trained, cohort, store, self.options, facts, copies)
            else:
                design = self.design
                if straddling := _copies_of_the_tested(cohort, copies):
                    signatures = signatures.among(np.flatnonzero([s not in straddling for s in cohort.subjects]))
                    cohort, copies = cohort.without(straddling), signatures.copies()
                    store = store.of(cohort.sessions, store.regions, keep_mb)
                    design = checked_design(cohort, self.options)
                design = completed_design(design, cohort, copies)
                validation = Validation(cohort, design, store, self.options, facts, signatures)
                tables, models = validation.run()
            (pearson,) = store.get([Recipe((FEATURES["pearson"],), cohort.provenance.networks, len(cohort.regions))])
            if not self.trained:
                permutations, comparison = self.options.evaluation.n_permutations, validation.comparison_of_everyone()
                tests = difference_tables(pearson, cohort.regions, comparison, permutations, execution.random_seed)
            tables["participants"], networks = overview(cohort, pearson, self.target, copies)
        with_data = self.study.atlas.sessions
        facts.steps = {why: cohort.criteria.whom(why) for s, why in cohort.left_out.items() if s in with_data}
        frames = {name: as_frame(name, rows, facts.holds(name)) for name, rows in (tables | tests).items()}
        return Analysis(facts, frames, cohort.regions, networks, models)

    @property
    def _given_features(self) -> list[GivenFeatures]:
        return [] if self.trained else [model.given for model in self.options.models if model.given]

    @property
    def _model_source(self) -> str:
        return str(self.options.evaluation.apply_model)

    def _first_facts(self) -> Facts:
        cohort, options = self.cohort, self.options
        settings = (
            vars(Selection()) | vars(options.labels) | vars(options.evaluation) | dict(self.study.source.settings)
        )
        settings |= {"random_seed": options.execution.random_seed, "atlases": cohort.atlas_names}
        settings["participant_label"] = options.participant_label or settings["participant_label"]
        del settings["skip_bids_validation"]

        advice = "If it is, name it with --site-column or --family-column."
        notes = [
            f"The column '{column}' looks like a scanner or a family, but was not used. {advice}"
            for column in cohort.roles.unused_groupings(cohort.table)
        ]
        if cohort.provenance.method_version < METHOD_VERSION:
            notes.append(
                "An earlier fbnapp made the time series. Rerun the participant level to bring them up to date."
            )
        in_each_atlas = cohort, *cohort.other_atlases.values()
        return Facts(
            # Files count by their names, since containers mount them in different places.
            settings={name: value.name if isinstance(value, Path) else value for name, value in settings.items()},
            inputs=self._digest(),
            provenance=cohort.provenance,
            classes=list(self.target.names),
            primary=self.trained.name if self.trained else options.primary.name,
            dataset=self.study.source.name,
            task=self.study.atlas.task,
            columns=vars(cohort.roles),
            versions=software_versions(),
            number=self.target.name if isinstance(self.target, Number) else None,
            unit=cohort.number.unit if cohort.number else None,
            atlas_forms={own.provenance.atlas: own.provenance.atlas_form for own in in_each_atlas},
            readings=cohort.readings(),
            further_columns={
                name: "numbers" if isinstance(column, Numbers) else "categories"
                for name, column in cohort.further_columns.items()
            },
            correlates=list(dict.fromkeys(correlate_name(cohort, name) for name in options.labels.correlates)),
            rules=cohort.criteria.in_words(),
            undecided=cohort.criteria.undecided(cohort.subjects),
            scans=[session.name for own in cohort.sessions for session in own],
            notes=notes,
        )

    def _digest(self) -> str:
        cohort = self.cohort
        sessions = [own for in_atlas in (cohort, *cohort.other_atlases.values()) for own in in_atlas.sessions]
        scans = [(session.fingerprint(), session.runs) for own in sessions for session in own]
        models = [self.trained.sentence, self.trained.target] if self.trained else self.options.models
        digest = hashlib.sha256(repr((scans, cohort.regions, cohort.values_in_use(), self.target, models)).encode())
        given = [features.of(cohort.subjects, cohort.rows) for features in self._given_features]
        arrays = self.trained.arrays().values() if self.trained else given
        for values in arrays:
            digest.update(values.tobytes())
        return digest.hexdigest()


def _reading_labels_for(target: Target, table: People, options: Options) -> Options:
    """A saved model says what the labels are. A number is looked for under its own name, and not as a diagnosis."""
    labels = replace(options.labels, outcome="classes" if target.has_classes else "number")
    if isinstance(target, Number) and not labels.label_column:
        labels = replace(labels, label_column=same_measure(table, target.name) or "none")
    return replace(options, labels=labels)


def _copies_of_the_tested(cohort: Cohort, copies: list[list[int]]) -> dict[str, str]:
    """Return the training people who are tied to the test set by a copy of a scan, with that reason."""
    families, tested = joined(cohort.families, copies), np.array(cohort.tested)
    tied = np.flatnonzero(np.isin(families, families[tested]) & ~tested)
    return {cohort.subjects[person]: "their scan, or a relative's, is also in the test set" for person in tied}
