"""The group report."""

from pathlib import Path

from matplotlib import rc_context

from fbnapp.analysis.outcome import Analysis
from fbnapp.derivatives.storage import write
from fbnapp.reports import citations
from fbnapp.reports.findings import DISCLAIMER, Findings
from fbnapp.reports.group_methods import group_level
from fbnapp.reports.notes import cautions, further_results, what_was_used
from fbnapp.reports.page import Fold, Part, Section, Text, write_page
from fbnapp.reports.plots.style import STYLE
from fbnapp.reports.sections import (
    cohort,
    confounds,
    connections,
    denoising,
    differences,
    exploration,
    individuals,
    performance,
    quality,
    subgroups,
)
from fbnapp.reports.sections.tripod import checklist


def write_group_report(analysis: Analysis, name: str, folder: Path) -> None:
    """Write the report, its figures, and the methods text as Markdown and BibTeX."""
    findings, text = Findings(analysis), group_level(analysis)
    write(folder / "methods.md", citations.as_markdown(text))
    write(folder / "methods.bib", citations.as_bibtex(text))
    methods: list[Part] = [
        Text(citations.resolved(text).split("\n\n")),
        Text(citations.reference_list(text), "list"),
        Text(["BibTeX", citations.as_bibtex(text)], "code"),
    ]
    with rc_context(STYLE):
        sections = [
            Section("Result", _result(findings)),
            Section("Participants", [*cohort.participants(analysis)]),
            Section("Models", [*performance.models(findings)]),
            Section(
                "Confounds",
                [
                    *confounds.confounds(findings),
                    Fold("How well did denoising work?", [*denoising.denoising(analysis)]),
                ],
            ),
            Section(
                f"Where {analysis.facts.number} shows" if analysis.facts.number else "Where the groups differ",
                [*differences.differences(findings)],
            ),
            Section("Probabilities", [*individuals.probabilities(findings)]),
            Section("Correlates", [*individuals.correlates(findings)]),
            Section("For whom", [*subgroups.subgroups(findings), *subgroups.learning_curve(findings)]),
            Section(
                "Details",
                [
                    Fold("What the model rests on: a description, not a test", [*connections.model_pattern(findings)]),
                    Fold("Predictions", [*individuals.predictions(findings)]),
                    Fold("Mean networks", [*connections.mean_networks(analysis)]),
                    Fold("Quality", [*quality.quality(analysis)]),
                    Fold("Tuning", [*exploration.tuning(findings)]),
                    Fold("Ablations", [*exploration.ablations(findings)]),
                ],
            ),
            Section("Methods", [Fold("Text for a paper", methods), Fold("TRIPOD+AI", [*checklist(findings)])]),
        ]
        write_page(folder / "report.html", f"fbnapp group report: {name}", sections, folder / "figures")


def _result(findings: Findings) -> list[Part]:
    return [
        Text([*findings.opening(), *further_results(findings)], "answer"),
        Text([*cautions(findings), DISCLAIMER], "list"),
        Fold("How the input was read", [Text([*what_was_used(findings)], "list")]),
    ]
