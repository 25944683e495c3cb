"""The summary of a group analysis, as plain text."""

from fbnapp.analysis.outcome import Analysis
from fbnapp.reports.findings import Findings, p_text, with_interval


def summary_text(analysis: Analysis) -> str:
    """Return the table of models, the findings and the notes."""
    findings = Findings(analysis)
    rows = [
        [
            "model",
            f"{findings.headline_title} [95% CI]",
            "p",
            "balanced accuracy",
            "accuracy",
            "sensitivity",
            "specificity",
        ]
    ]
    for model in findings.models:
        auc, balanced = findings.row(findings.headline, model), findings.row("balanced_accuracy", model)
        shares = [f"{findings.row(metric, model)['value']:.2f}".replace("nan", "n/a") for metric in rows[0][4:]]
        rows.append([model, with_interval(auc), p_text(auc["p_value"]), with_interval(balanced), *shares])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]

    parts = [
        "\n".join(table) if findings.models else "",
        "\n".join(findings.opening()),
        "\n".join(f"- {note}" for note in findings.notes()),
    ]
    return "\n\n".join(filter(None, parts))
