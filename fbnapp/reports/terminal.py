"""The summary of a group analysis, as plain text."""

from fbnapp.analysis.outcome import Analysis
from fbnapp.analysis.verdict import ADJUSTED
from fbnapp.reports.findings import Findings, with_interval
from fbnapp.reports.notes import cautions, further_results, what_was_used


def summary_text(analysis: Analysis) -> str:
    """Return the table of models, the findings and the notes."""
    findings = Findings(analysis)
    balanced = "within-site " * findings.several_sites + "balanced accuracy"
    # With several sites these can rise through site alone, so they stay in metrics.tsv.
    shares = [] if findings.several_sites else ["sensitivity", "specificity"]
    rows = [["model", f"{findings.headline_title} [95% CI]", "p", "adjusted AUC", "p", balanced, *shares]]
    for model in findings.models:
        cells = [model]
        for row in (findings.row(findings.headline, model), findings.row(ADJUSTED, model)):
            cells += [with_interval(row), findings.p_cell(row["p_value"])]
        cells.append(with_interval(findings.row(findings.balanced, model)))
        rows.append(cells + [f"{findings.row(share, model)['value']:.2f}".replace("nan", "n/a") for share in shares])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]

    parts = [
        "\n".join(table) if findings.models and not findings.site_is_label else "",
        "\n".join([*findings.opening(), *further_results(findings)]),
        "\n".join(f"- {note}" for note in (*what_was_used(findings), *cautions(findings))),
    ]
    return "\n\n".join(filter(None, parts))
