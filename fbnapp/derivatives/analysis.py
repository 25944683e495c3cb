"""Write a group analysis to a folder, and read it back."""

import logging
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from fbnapp.analysis.frames import COLUMNS, as_frame
from fbnapp.analysis.outcome import Analysis, Facts
from fbnapp.derivatives import format_1
from fbnapp.derivatives.description import REGION_COLUMNS, read_region_table
from fbnapp.derivatives.past_settings import with_past_values
from fbnapp.derivatives.records import check_format, stored_provenance
from fbnapp.derivatives.saved_models import can_be_saved, load_model, save_model
from fbnapp.derivatives.storage import write_arrays, write_json
from fbnapp.derivatives.tables import read_text_columns, write_columns, write_rows
from fbnapp.inputs.files import read_json, reading

logger = logging.getLogger(__name__)
FORMAT_VERSION = 2


def write_analysis(folder: Path, analysis: Analysis) -> None:
    """Fill an empty folder."""
    for name, table in analysis.tables.items():
        write_columns(folder / f"{name}.tsv", {column: table[column].tolist() for column in table.columns})
    write_rows(folder / "regions.tsv", map(vars, analysis.regions), REGION_COLUMNS)
    write_arrays(folder / "networks.npz", analysis.networks)
    for name, model in analysis.models.items():
        if can_be_saved(model):
            save_model(folder / "models" / name, model)
        else:
            logger.warning("The results of %s are saved, but not the model itself, which needs your own code.", name)
    files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    write_json(folder / "analysis.json", {"format_version": FORMAT_VERSION, "files": files} | asdict(analysis.facts))


def read_analysis(folder: Path) -> Analysis:
    """Read an analysis of any format, with those of its models that are still there."""
    facts, files = read_facts(folder), read_json(folder / "analysis.json")["files"]
    tables = {name: read_table(folder, name, facts) for name in COLUMNS if f"{name}.tsv" in files}
    with reading(folder / "regions.tsv"):
        regions = read_region_table(folder / "regions.tsv")
    with reading(folder / "networks.npz"), np.load(folder / "networks.npz") as archive:
        networks = dict(archive)
    saved = [folder / name for name in files if name.startswith("models/")]
    return Analysis(facts, tables, regions, networks, {p.name: load_model(p) for p in saved if p.exists()})


def read_facts(folder: Path) -> Facts:
    """Read ``analysis.json``."""
    path = folder / "analysis.json"
    content = read_json(path)
    check_format(version := content.pop("format_version", None), FORMAT_VERSION, path)
    with reading(path):
        files = content.pop("files")
        content |= {
            "provenance": stored_provenance(content["provenance"]),
            "settings": with_past_values(content["settings"]),
        }
        facts = Facts(**content)
        return format_1.completed_facts(facts, files) if version == 1 else facts


def read_table(folder: Path, name: str, facts: Facts) -> pd.DataFrame:
    """Read one of the tables."""
    with reading(path := folder / f"{name}.tsv"):
        return as_frame(name, pd.DataFrame(read_text_columns(path), dtype=object), facts.holds(name))
