"""Targets, learners, the fold engine and inference. Arrays in, arrays out.

A :class:`~fbnapp.learning.learners.Learner` is bound to everyone's features, which gives a ``Fitter``. That is fitted
to each training fold, which gives a ``Predictor``. The scikit-learn estimators are in :mod:`.estimators`.
"""
