"""Know one atlas under the labels that different pipelines give it."""

import re
from collections.abc import Collection

from fbnapp.inputs.atlases import known_name

_SCHAEFER_SPELLINGS = (
    r"(?P<networks>1?7)Networks(?P<size>\d+)Parcels(?:1?7Networks)?",  # giga_connectome up to 0.5
    r"p(?P<size>\d+)n(?P<networks>1?7)",  # C-PAC
)


def same_atlas(label: str, candidates: Collection[str]) -> list[str]:
    """Return the candidate that is the label itself, or else those that spell the same atlas another way."""
    if label in candidates:
        return [label]
    return [candidate for candidate in candidates if _usual_name(candidate) == _usual_name(label)]


def _usual_name(label: str) -> str:
    for spelling in _SCHAEFER_SPELLINGS:
        if match := re.fullmatch(rf"(?i)Schaefer(?:2018)?{spelling}", label):
            return known_name(f"Schaefer{match['size']}x{match['networks']}") or label
    return known_name(label) or label
