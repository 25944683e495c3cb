"""The summary of a group analysis, as plain text."""

from fbnapp.analysis.outcome import Analysis
from fbnapp.reports.findings import Findings, with_interval
from fbnapp.reports.notes import cautions, further_results, what_was_used
from fbnapp.reports.wording import TITLES


def summary_text(analysis: Analysis) -> str:
    """Return the table of models, the findings and the notes."""
    findings = Findings(analysis)
    has_table = findings.models and not findings.site_is_label
    parts = [
        f"{_aligned(_model_rows(findings))}\n{findings.p_legend}".strip() if has_table else "",
        "\n".join([*findings.opening(), *further_results(findings)]),
        "\n".join(f"- {note}" for note in (*what_was_used(findings), *cautions(findings))),
    ]
    return "\n\n".join(filter(None, parts))


def _model_rows(findings: Findings) -> list[list[str]]:
    """Return the header, and a row for each model."""
    headline, adjusted = findings.headline, findings.target.adjusted_metric
    plain = [findings.words.second_metric] if findings.target.has_classes else ["r2", "mae"]
    # With several sites these can rise through site alone, so they stay in metrics.tsv.
    shares = ["sensitivity", "specificity"] if findings.target.has_classes and not findings.several_sites else []
    header = ["model", f"{TITLES[headline]} [95% CI]", "p", TITLES[adjusted], "p"]
    rows = [header + [TITLES[metric] for metric in plain + shares]]
    for model in findings.models:
        cells = [model]
        for metric in (headline, adjusted):
            row = findings.row(metric, model)
            cells += [with_interval(row), findings.p_cell_of(row)]
        cells += [with_interval(findings.row(metric, model)) for metric in plain]
        cells += [f"{findings.row(share, model)['value']:.2f}".replace("nan", "n/a") for share in shares]
        rows.append(cells)
    return rows


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(line.rstrip() for line in lines)
