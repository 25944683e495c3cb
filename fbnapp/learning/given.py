"""Features that the user computed beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fbnapp.arrays import Array
from fbnapp.errors import UsageError, listing


@dataclass(frozen=True)
class GivenFeatures:
    """Rows go by their IDs if they have any, and otherwise by the order of the study's people."""

    model: str
    values: Array
    """(people, features)"""
    identifiers: list[str] | None

    @classmethod
    def read(cls, model: str, features: Any) -> Self:
        """Take an array, or a data frame whose ``participant_id`` column or index may name its rows."""
        identifiers = None
        if hasattr(features, "set_index"):  # a data frame; the command starts faster without importing pandas
            if "participant_id" in features.columns:
                features = features.set_index("participant_id")
            if features.index.name or list(features.index) != list(range(len(features))):
                identifiers = [_plain(str(label)) for label in features.index]
        problem = UsageError(
            f"The features of the model {model} must be the name of a kind, an instance of a FeatureKind, or "
            "(people, features) numbers, each finite or NaN."
        )
        try:
            values = np.array(features, float)
        except (TypeError, ValueError) as error:
            raise problem from error
        if values.ndim != 2 or not values.size or np.isinf(values).any():
            raise problem
        return cls(model, values, identifiers)

    @property
    def size(self) -> int:
        """The number of features."""
        return int(self.values.shape[1])

    def check(self, everyone: Sequence[str], included: Sequence[str]) -> None:
        """Refuse features that are not of a study's people."""
        where = f"The features of the model {self.model}"
        if self.identifiers is None:
            if len(self.values) != len(everyone):
                raise UsageError(
                    f"{where} have {len(self.values)} rows, but the study has {len(everyone)} people. "
                    "Give a row for each of study.participants."
                )
        elif unclear := [f"sub-{subject}" for subject in included if self.identifiers.count(_plain(subject)) != 1]:
            raise UsageError(
                f"{where} go by their index, which does not name {listing(unclear, 3)} exactly once. Index them by "
                "participant_id or, if they are in the order of study.participants, give them as an array."
            )

    def of(self, subjects: Sequence[str], rows: Sequence[int]) -> Array:
        """Return the features of these people, who have these rows in their study."""
        if self.identifiers is not None:
            row_of = {identifier: row for row, identifier in enumerate(self.identifiers)}
            rows = [row_of[_plain(subject)] for subject in subjects]
        return self.values[list(rows)]


def _plain(identifier: str) -> str:
    """pandas drops the leading zeros of a number."""
    label = identifier.removeprefix("sub-")
    return str(int(label)) if label.isdecimal() else label
