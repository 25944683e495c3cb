"""The group report."""

from pathlib import Path

from matplotlib import rc_context

from fbnapp.analysis.outcome import Analysis
from fbnapp.derivatives.storage import write
from fbnapp.reports import citations
from fbnapp.reports.findings import DISCLAIMER, Findings
from fbnapp.reports.group_methods import group_level
from fbnapp.reports.page import Part, Section, Text, write_page
from fbnapp.reports.plots.style import STYLE
from fbnapp.reports.sections import cohort, confounds, connections, exploration, performance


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
            Section("Result", [Text(findings.opening(), "answer"), Text([DISCLAIMER]), Text(findings.notes(), "list")]),
            Section("Confounds", [*confounds.confounds(findings)]),
            Section("Participants", [*cohort.participants(analysis)]),
            Section("Predictions", [*performance.scores(findings)]),
            Section("Models", [*performance.models(findings)]),
            Section("Connections", [*connections.connections(findings)]),
            Section("Mean networks", [*connections.mean_networks(analysis)]),
            Section("Quality", [*cohort.quality(analysis)]),
            Section("Tuning", [*exploration.tuning(findings)]),
            Section("Ablations", [*exploration.ablations(findings)]),
            Section("Methods", methods),
        ]
        write_page(folder / "report.html", f"fbnapp group report: {name}", sections, folder / "figures")
