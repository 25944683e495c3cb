"""Where the report answers the items of TRIPOD+AI that software can answer. The wording is not the checklist's own."""

from collections.abc import Iterator

from fbnapp.reports.findings import Findings
from fbnapp.reports.page import Part, Table, Text

_FOR_THE_AUTHORS = "1 to 5, 6c, 8b, 8c, 9c, 17 to 19, and 25 to 27"
_NOT_HERE = "Not in this analysis"


def checklist(findings: Findings) -> Iterator[Part]:
    """List each item with its place, as far as this analysis has it."""
    yield Text(
        [
            "TRIPOD+AI (Collins et al., 2024, doi:10.1136/bmj-2023-078378) lists what a paper on a prediction model "
            f"should report. Only its authors can answer the items {_FOR_THE_AUTHORS}."
        ]
    )
    yield Table("Fill in the official checklist from this.", ["Item", "Asks for", "Where"], list(_items(findings)))


def _items(findings: Findings) -> Iterator[tuple[str, str, str]]:
    analysis = findings.analysis
    is_applied = bool(analysis.facts.transfer)
    has_sites = analysis.included["site"].nunique() > 1
    of_training = "The report of the analysis that saved the model" if is_applied else "Methods"
    by_subgroup = not analysis.table("subgroup_metrics").empty
    two_sets = "Participants, the table of the training and the test set" if findings.is_held_out else _NOT_HERE
    if is_applied:
        two_sets = "Result, for TR and denoising. Compare Table 1 with that of the analysis that saved the model."

    yield "6a", "The sites", "Methods and Table 1. Add their setting and places."
    yield "6b", "Who was eligible", "Methods and the flow diagram. Add the criteria of recruitment."
    yield "7", "Preparation and checks of the data", "Methods; Details, Quality"
    yield "8a", "The outcome", "Methods. Add how and when it was assessed."
    yield "9a", "Which predictors were considered", of_training
    yield "9b", "The predictors' definition", "Methods. Add how the scans were acquired."
    curve = "For whom, the learning curve. " if analysis.table("learning_curve")["participants"].nunique() > 1 else ""
    yield "10", "Whether the study is large enough", f"{curve}The intervals under Models. Add how its size came about."
    yield "11", "Missing data, and reasons for leaving data out", "The flow diagram, Table 1 and Methods"
    yield "12a", "How the data were divided", of_training
    yield "12b", "How predictors were transformed", of_training
    yield "12c", "The models, their tuning and their validation", of_training
    yield "12d", "How differences between sites were handled", "Methods" if has_sites else "There is one site"
    yield "12e", "The measures of performance", "Methods"
    yield "12f, 24", "Updating of a model after its test", "None was done"
    yield "12g", "How predictions were computed", "Methods; predictions.tsv"
    yield (
        "13",
        "Methods for unequal classes",
        "Methods: no class was resampled" if findings.has_probabilities else _NOT_HERE,
    )
    yield "14", "Fairness", "For whom: it is measured, and not corrected" if by_subgroup else _NOT_HERE
    outputs = "Methods; Probabilities" if findings.has_probabilities else "Methods"
    yield "15", "The model's output and thresholds", outputs
    yield "16, 20c", "How the test data differ from the training data", two_sets
    yield "20a", "The flow of participants", "Participants, the flow diagram"
    yield "20b", "The participants' characteristics", "Participants, Table 1. Add the dates and any treatment."
    yield "21", "The people and classes in each analysis", "Participants, the flow diagram"
    saved = f"models/{findings.primary}" if findings.primary in analysis.models else "Your own code"
    yield "22", "The full model", "The file given to --apply-model" if is_applied else saved
    results = "Result; Models; For whom" if by_subgroup else "Result; Models"
    yield "23a", "Performance, with intervals and in subgroups", results
    by_site = not analysis.table("site_metrics").empty
    yield "23b", "Performance at each site", "For whom; site_metrics.tsv" if by_site else "One site was scored"
