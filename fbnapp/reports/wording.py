"""The words that differ between an analysis of classes and one of a number."""

from dataclasses import dataclass

from fbnapp.analysis.outcome import Analysis
from fbnapp.errors import listing
from fbnapp.learning.metrics import BALANCED_WITHIN

TITLES = {
    "auc": "AUC",
    "auc_within_site": "within-site AUC",
    "auc_adjusted": "adjusted AUC",
    "accuracy": "accuracy",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "balanced_accuracy": "balanced accuracy",
    BALANCED_WITHIN: "within-site balanced accuracy",
    "ppv": "PPV",
    "npv": "NPV",
    "r": "correlation",
    "r_within_site": "within-site correlation",
    "r_adjusted": "adjusted correlation",
    "r2": "R²",
    "mae": "mean absolute error",
}


def heading(metric: str) -> str:
    """Return a metric's name as it begins a label."""
    return TITLES[metric][0].upper() + TITLES[metric][1:]


@dataclass(frozen=True)
class Wording:
    """Each phrase is followed by an example for classes."""

    measure: str
    """AUC"""
    subject: str
    """ASD and control"""
    claim: str
    """The groups ASD and control can be told apart"""
    effect: str
    """a difference between ASD and control"""
    apart: str
    """no two classes share the same"""
    too_tied: str
    """its classes too unlike"""
    purpose: str
    """tell ASD and control apart"""
    second_metric: str
    """The one to give beside the headline."""
    other_metrics: tuple[str, ...]
    """Those that compare people of different sites."""

    @classmethod
    def of(cls, analysis: Analysis, several_sites: bool) -> "Wording":
        """Choose the words for an analysis."""
        if number := analysis.facts.number:
            return cls(
                measure="correlation",
                subject=number,
                claim=f"The outcome {number} can be predicted",
                effect=f"a link to {number}",
                apart=f"{number} does not vary among people with the same",
                too_tied=f"{number} too closely tied to them",
                purpose=f"predict {(analysis.facts.transfer or {}).get('number')}",
                second_metric="r2",
                other_metrics=("r", "r2", "mae"),
            )
        groups = listing(sorted(set(analysis.tested["label"].dropna())))
        return cls(
            measure="AUC",
            subject=groups,
            claim=f"{'Some of the' if analysis.facts.never_compared else 'The'} groups {groups} can be told apart",
            effect=f"a difference between {groups}",
            apart="no two classes share the same",
            too_tied="its classes too unlike",
            purpose=f"tell {listing((analysis.facts.transfer or {}).get('classes', [])[::-1])} apart",
            second_metric=BALANCED_WITHIN if several_sites else "balanced_accuracy",
            other_metrics=("auc", "accuracy", "sensitivity", "specificity", "balanced_accuracy", "ppv", "npv"),
        )
