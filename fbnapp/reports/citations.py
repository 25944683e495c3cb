"""Resolve the ``[@key]`` citations in methods text."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

_CITATION = re.compile(r"\[@(\w+)\]")


@cache
def _references() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files(__package__) / "references.toml").read_text(encoding="utf-8"))


def resolved(text: str) -> str:
    """Replace each key by its author and year."""
    return _CITATION.sub(
        lambda match: f"({_short(_references()[match[1]])})" if match[1] in _references() else match[0], text
    )


def reference_list(text: str) -> list[str]:
    """Return the cited works, one line each."""
    return [
        f"{_short(work)}. {work['title']}. {work['journal']}." + (f" doi:{work['doi']}" if "doi" in work else "")
        for work in _cited(text).values()
    ]


def as_markdown(text: str) -> str:
    """Return the text with its references, ready for a manuscript."""
    body = re.sub(r"([\\`*_<>\[\]])", r"\\\1", resolved(text))
    return "\n".join([body, "", "## References", "", *(f"- {line}" for line in reference_list(text)), ""])


def as_bibtex(text: str) -> str:
    """Return the cited works as BibTeX."""
    entries = []
    for key, work in _cited(text).items():
        fields = {"author": " and ".join(work["authors"])} | work | {"title": f"{{{work['title']}}}"}
        lines = [f"  {name} = {{{value}}},\n" for name, value in fields.items() if name != "authors"]
        entries.append(f"@article{{{key},\n{''.join(lines)}}}\n")
    return "\n".join(entries)


def _cited(text: str) -> dict[str, dict[str, Any]]:
    return {key: work for key, work in sorted(_references().items()) if key in _CITATION.findall(text)}


def _short(work: dict[str, Any]) -> str:
    first, *others = (author.partition(",")[0] for author in work["authors"])
    if not others:
        authors = first
    elif len(others) == 1 and others != ["others"]:
        authors = f"{first} and {others[0]}"
    else:
        authors = f"{first} et al."
    return f"{authors}, {work['year']}"
