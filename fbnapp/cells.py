"""What one cell of a table holds."""

import math
import re
from unicodedata import normalize

MISSING = frozenset({"", "n/a", "na", "nan", "#n/a", "null"})


def as_number(text: str) -> float | None:
    """Return the number that a cell holds, with a decimal point or comma, or ``None``."""
    text = text if text.isascii() else normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None
