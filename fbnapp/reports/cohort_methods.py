"""Methods text on who was analysed."""

from collections.abc import Iterator

from fbnapp.analysis.outcome import Analysis
from fbnapp.errors import listing
from fbnapp.reports.flow import Flow, class_counts, in_prose, site_counts


def describe_cohort(analysis: Analysis) -> str:
    """Give the criteria, the numbers left out, the classes and the sites."""
    return " ".join(_sentences(analysis))


def _sentences(analysis: Analysis) -> Iterator[str]:
    facts, flow, people = analysis.facts, Flow.of(analysis), analysis.included
    if rules := facts.rules.get("include"):
        yield f"Participants were included if {listing(rules, 30)}; a missing value did not meet a criterion."
    if rules := facts.rules.get("exclude"):
        yield f"Participants were excluded if {', or if '.join(rules)}."
    if facts.steps:
        counts = analysis.table("participants")["reason"].map(facts.steps).value_counts()
        whom = listing((f"{counts[phrase]} {phrase}" for phrase in dict.fromkeys(facts.steps.values())), 30)
        yield f"Of {flow.having_data} participants with a usable scan, we left out, in turn, {whom}."
    sites = f" from {site_counts(people)}" if people["site"].notna().any() else ""
    yield f"The analysis comprised {len(people)} participants ({class_counts(people, facts)}){sites}."
    if column := facts.columns["label"]:
        positive = f", with {in_prose(facts.classes[1])} as the positive class" if len(facts.classes) == 2 else ""
        yield f"The outcome was the column '{column}' of the participants table{positive}."
    if rules := facts.rules.get("test_on"):
        training = people[people["split"] == "training"]
        yield (
            f"The {len(analysis.tested)} participants whose {listing(rules, 30)} were held out as the test set "
            f"({class_counts(analysis.tested, facts)}), and the other {len(training)} were the training set "
            f"({class_counts(training, facts)})."
        )
