"""The two ways to put a model to the test: cross-validation, or one held-out set of people."""

from abc import ABC, abstractmethod

import numpy as np

from fbnapp.analysis.cohort import Cohort
from fbnapp.analysis.frames import Rows
from fbnapp.analysis.options import Options
from fbnapp.analysis.subgroups import subgroups_of
from fbnapp.analysis.tabulation import Scoring
from fbnapp.arrays import Array, Indices
from fbnapp.learning import curve
from fbnapp.learning.design import REPEATS, Design
from fbnapp.learning.engine import ALWAYS_TRAINS, Fit, Fitter, calibration_of, cross_validate, splits_of
from fbnapp.learning.evaluation import Validated, draw_folds
from fbnapp.learning.permutation import Permuted, permutation_test, permuted_without_refitting
from fbnapp.learning.targets import Calibrator
from fbnapp.progress import Tick, no_tick


class Trial(ABC):
    """Who is trained on, and who is scored."""

    folds: Indices
    """(repeats, people), over the whole design."""
    trained: Indices
    """The rows that the saved models are fitted to."""
    tested: Indices
    """The rows that get a score."""
    scoring: Scoring
    """Of those."""
    compares_folds = False
    """Whether the AUC will set the scores of one fold against those of another."""

    def __init__(self, design: Design, options: Options) -> None:
        self.design, self.seed = design, options.execution.random_seed

    def evaluate(
        self,
        fitter: Fitter,
        workers: int = 1,
        explain: bool = False,
        calibrate: bool = False,
        tick: Tick = no_tick,
    ) -> Validated:
        """Score the tested people."""
        scored = cross_validate(
            fitter, self.design, self.folds, explain=explain, calibrate=calibrate, workers=workers, tick=tick
        ).among(self.tested)
        return Validated.of(scored, self.scoring.design, self.scoring.folds, self.scoring.pooled, None)

    @abstractmethod
    def permuted(self, fitter: Fitter, scores: Array, permutations: int, workers: int, tick: Tick) -> Permuted | None:
        """Test a model, which gave these scores, against shuffled labels."""

    @property
    def fold_count(self) -> int:
        """How many fits it takes to score everyone."""
        return int((self.folds.max(axis=1) + 1).sum())

    def calibration(self, fitter: Fitter, fit: Fit, validated: Validated) -> Calibrator:
        """Calibrate the fit that is saved."""
        return calibration_of(fitter, fit, self.design, self.trained)

    def learning_curve(self, model: str, fitter: Fitter, validated: Validated, workers: int) -> Rows:
        """Return the curve's rows. Its last point is the model's own result."""
        scores = curve.scores_by_training_size(fitter, self.design, self._folds_of_the_curve(), self.seed, workers)
        scores = {size: own[:, self.tested] for size, own in scores.items()}
        scores[curve.mean_training_size(splits_of(self.folds))] = validated.out_of_fold.scores
        return [row for size, own in scores.items() for row in self.scoring.curve_rows(model, size, own)]

    def _folds_of_the_curve(self) -> Indices:
        return self.folds


class CrossValidation(Trial):
    """Everyone is scored by models that were trained on the others."""

    def __init__(self, cohort: Cohort, design: Design, options: Options) -> None:
        super().__init__(design, options)
        self.scheme = options.scheme
        self.folds = draw_folds(design, self.scheme, self.seed)
        self.trained = self.tested = np.arange(len(design))
        self.scoring = Scoring(design, self.folds, cohort.sites, subgroups_of(cohort, self.tested), self.scheme.pooled)
        self.compares_folds = self.scheme.pooled or design.target.needs_pooling(design, self.folds)

    def permuted(self, fitter: Fitter, scores: Array, permutations: int, workers: int, tick: Tick) -> Permuted | None:
        return permutation_test(fitter, self.design, self.scheme, permutations, self.seed, workers, tick)

    def calibration(self, fitter: Fitter, fit: Fit, validated: Validated) -> Calibrator:
        """Everyone's out-of-fold scores are at hand. They serve, unless the fitter has a better way."""
        if fit.inner_scores:
            return super().calibration(fitter, fit, validated)
        return self.design.target.calibration(validated.out_of_fold.scores[0], self.design.labels)


class HeldOut(Trial):
    """Those who meet ``--test-on`` are scored once, by models that were trained on the others."""

    def __init__(self, cohort: Cohort, design: Design, options: Options) -> None:
        super().__init__(design, options)
        self.folds = np.where(cohort.tested, 0, ALWAYS_TRAINS)[None]
        ((_, self.trained, self.tested),) = splits_of(self.folds)
        self.scoring = Scoring.held_out(design, cohort, self.tested)

    def permuted(self, fitter: Fitter, scores: Array, permutations: int, workers: int, tick: Tick) -> Permuted | None:
        return permuted_without_refitting(scores, self.scoring.design, permutations, self.seed)

    def _folds_of_the_curve(self) -> Indices:
        """One draw of a part of the training set would be mostly luck."""
        return np.repeat(self.folds, REPEATS, axis=0)
