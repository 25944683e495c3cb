"""The stated limits, past which fbnapp refuses at once."""

from fbnapp.errors import InputError

LIMITS = {"regions": 2_000, "frames": 20_000, "participants": 50_000}
FEWEST_REGIONS = 3
LONGEST_TR = 30
"""In seconds. A larger value was probably meant in milliseconds."""
LARGEST_RADIUS = 30
"""Of a sphere, in mm."""


def check_limit(what: str, count: int, where: object) -> None:
    """Refuse a count that is past its limit."""
    if count > LIMITS[what]:
        raise InputError(f"{where}: {count:,} {what} are past the limit of {LIMITS[what]:,}.")
