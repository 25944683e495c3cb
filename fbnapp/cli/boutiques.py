"""The Boutiques descriptor, generated from the parser. ``python -m fbnapp.cli.boutiques`` prints it."""

import json
import math
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from fbnapp import __version__
from fbnapp.cli.parser import LEVELS, build_parser
from fbnapp.config import OPTIONS, STAGES
from fbnapp.options import Number, default_remark, flag

_POSITIONALS: list[dict[str, Any]] = [
    {"id": "bids_dir", "type": "File", "description": "fMRIPrep, XCP-D or giga_connectome outputs, or tables"},
    {"id": "output_dir", "type": "String", "description": "where the derivatives go"},
    {"id": "analysis_level", "type": "String", "description": "run these in turn", "value-choices": list(LEVELS)},
]
_ERRORS = {1: "Something failed, or nothing was usable", 2: "Wrong usage"}


def descriptor() -> dict[str, Any]:
    """Describe the ``fbnapp`` command."""
    inputs = [
        entry | {"name": entry["id"].replace("_", " "), "value-key": f"[{entry['id'].upper()}]"}
        for entry in (*_POSITIONALS, *map(_input, OPTIONS.values()))
    ]
    return {
        "name": "fbnapp",
        "tool-version": __version__,
        "description": build_parser().description,
        "schema-version": "0.5",
        "command-line": " ".join(["fbnapp", *(entry["value-key"] for entry in inputs)]),
        "inputs": inputs,
        "groups": [
            {"id": name, "name": name, "description": stage.__doc__, "members": [f.name for f in fields(stage)]}
            for name, stage in STAGES.items()
        ],
        "output-files": [{"id": "derivatives", "name": "derivatives", "path-template": "[OUTPUT_DIR]"}],
        "error-codes": [{"code": code, "description": text} for code, text in _ERRORS.items()],
        "tags": {"domain": ["neuroinformatics", "fmri"], "application-type": "bids"},
    }


def _input(field: Field[Any]) -> dict[str, Any]:
    about, default = field.metadata, field.default
    entry = {"id": field.name, "description": about["help"], "command-line-flag": flag(field.name), "optional": True}
    if default is False:
        return entry | {"type": "Flag"}
    # Not a default-value, which Boutiques would pass on: fbnapp would take it for the user's explicit choice.
    entry["description"] += default_remark(default)
    if isinstance(default, tuple):
        entry["list"] = True
    if about["choices"]:
        entry["value-choices"] = list(about["choices"])
    if isinstance(about["parse"], Number):
        return entry | _number(about["parse"])
    is_input_file = about["parse"] is Path and field.name != "work_dir"  # platforms stage each File before the run
    return entry | {"type": "File" if is_input_file else "String"}


def _number(number: Number) -> dict[str, Any]:
    entry = {"type": "Number", "integer": number.kind is int, "minimum": number.low, "exclusive-minimum": number.above}
    return entry | ({"maximum": number.high} if math.isfinite(number.high) else {})


if __name__ == "__main__":
    print(json.dumps(descriptor(), indent=2))
