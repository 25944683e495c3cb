"""Where the groups differ: only what survived a correction."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb

from fbnapp.analysis.verdict import SIGNIFICANCE
from fbnapp.reports.findings import Findings, p_text
from fbnapp.reports.page import Part, Picture, Table, Text, panels
from fbnapp.reports.plots.style import BLUE, INK, VERMILION, shortened
from fbnapp.reports.sections.drawing import glass_brain, ring
from fbnapp.reports.survivors import Survivors

MOST_DRAWN = 100
_MOST_ROWS_UNFOLDED = 15
_FADED = 0.2
_IN_A_COMPONENT = " (component only)"


def differences(findings: Findings) -> Iterator[Part]:
    """Show the connections and the blocks that survived. If none did, say so and draw nothing."""
    if "connections" not in findings.analysis.tables:
        return
    survivors = findings.survivors
    sentences = [survivors.sentence()]
    if survivors.tested and survivors.connections.empty and survivors.blocks.empty:
        sentences.append("That does not show that there is no effect: a weak one can be spread over many connections.")
    elif survivors.tested and findings.analysis.facts.verdict == "inseparable":
        sentences.append("Too few people are alike in the confounds to rule those out, so take this as tentative.")
    yield Text([" ".join(sentences)])
    if len(survivors.connections):
        yield from _connections(findings, survivors.connections)
    if len(survivors.blocks):
        yield from _blocks(findings, survivors)


def _connections(findings: Findings, found: pd.DataFrame) -> Iterator[Part]:
    regions, shown = findings.analysis.regions, found.head(MOST_DRAWN)
    colour_of = _directions(findings)
    colour_of |= {kind + _IN_A_COMPONENT: _paler(colour) for kind, colour in colour_of.items()}
    lines = []
    for row in shown.to_dict("records"):
        kind = _kind(findings, row) if row["alone"] else _kind(findings, row) + _IN_A_COMPONENT
        lines.append((row["region_a"], row["region_b"], row["statistic"], kind))
    which = f"The {len(shown)} surest of the {len(found):,}" if len(found) > len(shown) else "The"
    caption = f"{which} connections that survived; wider lines have larger statistics."
    if not shown["alone"].all():
        caption += " Pale ones survived only as part of a component, which says nothing of any one of them."
    yield Picture("connectogram", ring(lines, regions, colour_of), caption)
    yield from glass_brain("glass_brain", lines, regions, colour_of)

    header = ["Region", "Region", *_estimate_header(findings), "q"]
    if findings.survivors.were_permuted:
        header += ["Family-wise p", "Component"]
    rows = []
    for row in shown.to_dict("records"):
        cells = [row["region_a"], row["region_b"], *_estimate_cells(findings, row), p_text(row["q_fdr"])]
        if findings.survivors.were_permuted:
            component = f"{row['component']:.0f}: p = {findings.p_cell(row['p_component'])}"
            cells += [findings.p_cell(row["p_fwer"]), "" if np.isnan(row["component"]) else component]
        rows.append(cells)
    yield Table(
        "These connections as a table; connections.tsv has all", header, rows, folded=len(rows) > _MOST_ROWS_UNFOLDED
    )


def _blocks(findings: Findings, survivors: Survivors) -> Iterator[Part]:
    table = findings.analysis.table("blocks")
    names = sorted({*table["network_a"], *table["network_b"]})
    effects = np.full((len(names), len(names)), np.nan)
    survived = effects.copy()
    side = min(3.2 + 0.22 * len(names), 8)
    figure, (ax,) = panels(1, side, width=side + 1)
    for row in table.to_dict("records"):
        column, line = names.index(row["network_a"]), names.index(row["network_b"])
        effects[line, column] = row["effect_size"]
        if row["p_fwer"] < SIGNIFICANCE:
            survived[line, column] = row["effect_size"]
            ax.plot(column, line, "o", color="white", markeredgecolor="black", markersize=6)
    reach = np.nanmax(np.abs(effects))
    is_signed = len(_directions(findings)) == 2
    scale = LinearSegmentedColormap.from_list("effects", [BLUE, "white", VERMILION] if is_signed else ["white", INK])
    for values, opacity in ((effects, _FADED), (survived, 1)):
        image = ax.imshow(values, scale, vmin=-reach if is_signed else 0, vmax=reach, alpha=opacity)
    figure.colorbar(image, ax=ax, shrink=0.7, label=findings.target.effect_name)
    ax.set_xticks(range(len(names)), [shortened(name, 18) for name in names], rotation=90)
    ax.set_yticks(range(len(names)), [shortened(name, 18) for name in names])
    caption = f"The mean connection within and between {survivors.groups}. Dots survived; the rest are faded."
    if is_signed:
        caption += f" Orange: {findings.target.direction(1)}."
    yield Picture("blocks", figure, caption)

    rows = [
        [row["network_a"], row["network_b"], *_estimate_cells(findings, row), findings.p_cell(row["p_fwer"])]
        for row in survivors.blocks.to_dict("records")
    ]
    group = survivors.groups.removesuffix("s").capitalize()
    header = [group, group, *_estimate_header(findings), "Family-wise p"]
    yield Table(f"These pairs of {survivors.groups} as a table", header, rows, folded=len(rows) > _MOST_ROWS_UNFOLDED)


def _directions(findings: Findings) -> dict[str, str]:
    if len(findings.target.names) > 2:
        return {"differs between the classes": INK}
    return {findings.target.direction(0): BLUE, findings.target.direction(1): VERMILION}


def _kind(findings: Findings, row: Any) -> str:
    kinds = list(_directions(findings))
    return kinds[-1] if row["statistic"] > 0 else kinds[0]


def _estimate_header(findings: Findings) -> list[str]:
    return ["Direction", findings.target.effect_name, "F" if len(findings.target.names) > 2 else "t"]


def _estimate_cells(findings: Findings, row: Any) -> list[str]:
    return [_kind(findings, row), f"{row['effect_size']:.2f}", f"{row['statistic']:.1f}"]


def _paler(colour: str) -> str:
    red, green, blue = (0.45 + 0.55 * part for part in to_rgb(colour))
    return to_hex((red, green, blue))
