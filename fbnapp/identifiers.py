"""Match the IDs in a table to the labels in file names."""

import re
from collections import Counter
from collections.abc import Collection

_ABIDE = re.compile(r"[A-Za-z][A-Za-z0-9_]*_(00\d{5})")


def label_from(identifier: str) -> str:
    """Turn an ID into a BIDS label. ABIDE's ``NYU_0050952`` becomes ``0050952``, as in its BIDS release."""
    abide = _ABIDE.fullmatch(identifier)
    return abide[1] if abide else re.sub(r"[^a-zA-Z0-9]", "", re.sub(r"(?i)^sub-", "", identifier))


class Matcher:
    """Finds the data's label for an ID, also where a spreadsheet has dropped leading zeros or changed the case."""

    def __init__(self, labels: Collection[str]) -> None:
        self.exact = set(labels)
        counts = Counter(map(self._loose, self.exact))
        self.loose = {self._loose(label): label for label in labels if counts[self._loose(label)] == 1}

    def __call__(self, identifier: str) -> str:
        """Return the label that the ID stands for, or the ID as a label if the data has none like it."""
        bare = re.sub(r"(?i)^ses-", "", identifier)
        label = label_from(re.sub(r"^(\d+)\.0$", r"\1", bare))  # a spreadsheet writes 12 as 12.0
        return label if label in self.exact else self.loose.get(self._loose(label), label)

    @staticmethod
    def _loose(label: str) -> str:
        return label.casefold().removeprefix("sub").lstrip("0")
