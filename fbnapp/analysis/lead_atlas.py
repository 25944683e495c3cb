"""Which atlas leads where the user has named none. Both levels ask here."""

from collections.abc import Mapping

LARGEST_BY_DEFAULT = 500
_FIRST_CHOICE, _BEST_SIZE = "AAL116", 200


def lead_among(sizes: Mapping[str, int], people: Mapping[str, int] | None = None) -> str:
    """Choose the atlas for all but the primary model, by each one's number of regions and of people who have it."""
    names = sorted(sizes)  # so that a tie goes the same way at both levels
    usable = [name for name in names if sizes[name] <= LARGEST_BY_DEFAULT]
    if not usable:
        return min(names, key=lambda name: sizes[name])
    if people:
        most = max(people[name] for name in usable)
        usable = [name for name in usable if people[name] == most]
    if _FIRST_CHOICE in usable:
        return _FIRST_CHOICE
    return min(usable, key=lambda name: abs(sizes[name] - _BEST_SIZE))
