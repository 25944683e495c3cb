"""The rules of ``--include``, ``--exclude`` and ``--test-on``, and whom they leave out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

from fbnapp.analysis.options import Options
from fbnapp.analysis.table.people import People
from fbnapp.analysis.table.rules import Rule, read_rule
from fbnapp.errors import InputError

_NO_VALUE = "no value for {}"
_NOT_MET = "does not meet {}"
_MET = "left out by {}"


@dataclass(frozen=True)
class Criteria:
    """People must meet every rule to be included or tested, and one is enough to exclude them."""

    include: list[Rule]
    exclude: list[Rule]
    test_on: list[Rule]

    @classmethod
    def read(cls, options: Options, table: People, everyone: Collection[str]) -> Self:
        """Hold each rule against the table."""

        def rules(texts: Sequence[str], option: str) -> list[Rule]:
            found = [read_rule(text, option, table, everyone) for text in dict.fromkeys(texts)]
            if option != "--exclude":
                _refuse_contradictions(found)
            return found

        labels, test_on = options.labels, options.evaluation.test_on
        return cls(rules(labels.include, "--include"), rules(labels.exclude, "--exclude"), rules(test_on, "--test-on"))

    @property
    def columns(self) -> list[str]:
        """Those that the rules look at."""
        return [rule.column for rule in (*self.include, *self.exclude, *self.test_on) if rule.column]

    def leave_out(self, subjects: Sequence[str]) -> dict[str, str]:
        """Return the first reason for each who is left out, rule by rule."""
        reasons: dict[str, str] = {}
        for rule in self.include:
            failing = [s for s in subjects if s not in rule.met and s not in rule.doubts and s not in reasons]
            reasons |= {s: (_NO_VALUE if s in rule.unknown else _NOT_MET).format(rule.text) for s in failing}
        for rule in self.exclude:
            reasons |= {s: _MET.format(rule.text) for s in subjects if s in rule.met and s not in reasons}
        return reasons

    def check(self, subjects: Sequence[str]) -> None:
        """Stop if a rule could not decide on someone who is still in."""
        for rule in (*self.include, *self.exclude, *self.test_on):
            if doubts := [rule.doubts[subject] for subject in subjects if subject in rule.doubts]:
                raise InputError(f"{doubts[0]} It is needed for {rule.text}.")

    def is_tested(self, subject: str) -> bool:
        """Whether someone belongs to the held-out test set."""
        return bool(self.test_on) and all(subject in rule.met for rule in self.test_on)

    def describe_test_set(self) -> str:
        """Return its rules as they were typed."""
        return " ".join(rule.text for rule in self.test_on)

    def in_words(self) -> dict[str, list[str]]:
        """Return each option's rules for a methods text."""
        return {option: [rule.in_words() for rule in rules] for option, rules in vars(self).items() if rules}

    def whom(self, reason: str) -> str:
        """Describe, for a methods text, those who were left out for a reason: ``whose age was over 18 years``."""
        phrases = {_MET.format(rule.text): f"whose {rule.in_words()}" for rule in self.exclude}
        for rule in self.include:
            phrases[_NO_VALUE.format(rule.text)] = f"whose {rule.name} was missing"
            phrases[_NOT_MET.format(rule.text)] = f"whose {rule.in_words(holds=False)}"
        phrase = phrases.get(reason, f"({reason})")
        return "by their ID" if phrase.startswith("whose ID was") else phrase

    def undecided(self, subjects: Sequence[str]) -> list[str]:
        """Say how many of those analysed a rule has let pass for lack of a value."""
        sentences = []
        for rules, outcome in ((self.exclude, "stay in the analysis"), (self.test_on, "are not in the test set")):
            for rule in rules:
                if count := sum(subject in rule.unknown for subject in subjects):
                    sentences.append(f"People with no value for {rule.text} ({count}) {outcome}.")
        return sentences


def _refuse_contradictions(rules: list[Rule]) -> None:
    for first, second in combinations(rules, 2):
        if first.column == second.column and first.sign == second.sign == "=" and not first.met & second.met:
            raise InputError(
                f"Nobody meets both {first.text} and {second.text}. To take either, list the values with "
                "commas in one rule, as in site=A,B."
            )
