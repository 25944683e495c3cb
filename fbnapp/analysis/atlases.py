"""Which of a study's atlases an analysis takes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from fbnapp.analysis.lead_atlas import LARGEST_BY_DEFAULT
from fbnapp.analysis.options import Options
from fbnapp.analysis.study import Study
from fbnapp.errors import InputError, listing

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wanted:
    """Atlases by name."""

    needed: list[str]
    """The lead atlas first. Someone who lacks one is left out."""
    optional: list[str]
    """Each is taken if everyone in the analysis has it."""

    @classmethod
    def for_training(cls, study: Study, options: Options) -> Self:
        """Take those that the user named, or else all that are not too large."""
        lead, *others = study.atlases
        were_named = bool(study.source.settings.get("atlases", True))  # those of arrays were given one by one
        if not options.combines_atlases:
            if were_named and others:
                logger.warning("Only multiview combines atlases, so %s go unused.", listing(others))
            return cls([lead], [])
        if were_named:
            return cls([lead, *others], [])
        return cls([lead], [name for name in others if study.atlases[name].size <= LARGEST_BY_DEFAULT])

    @classmethod
    def for_model(cls, study: Study, names: Sequence[str], source: str) -> Self:
        """Take those that a saved model was trained on. Where its only one is absent, the study's stands in."""
        lead, *others = names
        if absent := [name for name in names if others and name not in study.atlases]:
            raise InputError(
                f"{source}: the model combines the atlases {listing(names)}, but {listing(absent)} is not among "
                f"these scans' {listing(study.atlases)}. Run the participant level with them all, and leave --atlases "
                "out at the group level."
            )
        return cls([lead if lead in study.atlases else next(iter(study.atlases)), *others], [])

    def had_by(self, subjects: Sequence[str], study: Study) -> list[str]:
        """Return those to use for these people."""
        names = list(self.needed)
        for name in self.optional:
            if lacking := [f"sub-{s}" for s in subjects if s not in study.atlases[name].sessions]:
                logger.warning("Atlas %s is not used, since there are no results for %s.", name, listing(lacking, 3))
            else:
                names.append(name)
        return names
