"""Methods text for a group analysis."""

from fbnapp.derivatives.analysis import Analysis
from fbnapp.errors import listing
from fbnapp.learning.catalog import MODELS
from fbnapp.learning.learners import supports_combat
from fbnapp.reports.findings import Findings
from fbnapp.reports.methods import participant_level

_CLASSIFIERS = {
    "ridge": "ridge regression on the class indicators",
    "svm": "a linear SVM (C = 1)",
    "logistic": "L2 logistic regression (C = 1)",
    "tangent": "L2 logistic regression (C = 1) [@varoquaux2010]",
    "forest": "a random forest of 100 trees, without covariate adjustment or harmonisation",
    "jensen-shannon": "an SVM on a Jensen-Shannon kernel",
}
_HARMONISATIONS = {"center": "Each site's mean was removed", "combat": "Sites were harmonised by ComBat [@johnson2007]"}


def group_level(analysis: Analysis) -> str:
    """Describe all that was run, from the input to the p-value. Citations are ``[@key]``."""
    facts = analysis.facts
    libraries = listing(f"{name} {facts.versions[name]}" for name in ("nibabel", "numpy", "scipy", "scikit-learn"))
    paragraphs = [participant_level(facts.provenance, [facts.provenance.atlas])]
    paragraphs += [_transfer(analysis)] if facts.transfer else [_models(analysis), _validation(Findings(analysis))]
    return "\n\n".join([*paragraphs, f"Computations used {libraries} [@pedregosa2011]."])


def _transfer(analysis: Analysis) -> str:
    assert analysis.facts.transfer
    return (
        f"A {analysis.facts.primary} model ({MODELS[analysis.facts.primary].description}), trained on "
        f"{analysis.facts.transfer['participants']} participants, was applied unchanged to {len(analysis.included)} "
        "participants. Where labels were known, 95% intervals were computed on the logit scale [@delong1988]."
    )


def _models(analysis: Analysis) -> str:
    facts, chosen, sentences = analysis.facts, analysis.evaluation, []
    for name in analysis.table("metrics")["model"].unique():
        spec = MODELS[name]
        features = spec.description if spec.features else listing(facts.baseline, 30)
        classifier, selection = spec.classifier, ""
        if spec.p_threshold:
            test = "a t-test" if len(facts.classes) == 2 else "one-way ANOVA"
            tuned = chosen.tune and not chosen.p_threshold
            selection = f", selected by {test}" + (
                "" if tuned else f" (p < {chosen.p_threshold or spec.p_threshold:g})"
            )
            classifier = chosen.classifier or classifier
        role = "primary model" if name == facts.primary else "model"
        scaled = " and standardised" if spec.standardise and selection else ""
        sentences.append(f"The {role} {name} classified {features}{selection}{scaled}, by {_CLASSIFIERS[classifier]}.")
    if facts.adjusted_for:
        sentences.append(f"The primary model's features were adjusted by regression for {listing(facts.adjusted_for)}.")
    if not analysis.table("tuning").empty:
        settings = listing(analysis.table("tuning")["setting"].str.replace("_", " ").unique())
        sentences.append(
            f"For the models with feature selection, {settings} were chosen by an inner 5-fold cross-validation."
        )
    if facts.dropped_regions:
        count = len(facts.dropped_regions)
        sentences.append(f"Regions that several people lacked ({count}) were left out of the primary model for all.")
    harmonised = _harmonised_in_format_1(analysis) if facts.harmonised is None else facts.harmonised
    for method, sentence in _HARMONISATIONS.items():
        if models := [name for name, own in harmonised.items() if own == method]:
            sentences.append(f"{sentence} for {listing(models, 20)}.")
    return " ".join(sentences)


def _harmonised_in_format_1(analysis: Analysis) -> dict[str, str]:
    chosen = analysis.evaluation
    return {
        name: chosen.harmonize if chosen.harmonize == "none" or supports_combat(MODELS[name]) else "center"
        for name in analysis.table("metrics")["model"].unique()
        if MODELS[name].features and not (MODELS[name].p_threshold and chosen.classifier == "forest")
    }


def _validation(findings: Findings) -> str:
    analysis, facts = findings.analysis, findings.analysis.facts
    counts = analysis.included["label"].value_counts()
    alike = f" among people with the same {findings.stratum}" if findings.several_sites else ""
    text = (
        f"{len(analysis.included)} participants ({listing(f'{counts[name]} {name}' for name in facts.classes)}) were "
        f"classified under {findings.scheme}{', keeping relatives together' if facts.columns['family'] else ''}. "
        "Everything learned from more than one person was learned from the training fold alone. AUC was "
        f"{'pooled over' if analysis.evaluation.cv == 'loo' else 'averaged over'} folds"
        f"{f', and its headline value made comparisons only{alike}' if alike else ''}. "
        "95% intervals used DeLong's variance [@delong1988] or its analogue for proportions, doubled to allow for "
        "overlapping training folds, on the logit scale."
    )
    if copies := int(analysis.included["same_scan_as"].notna().sum()):
        text += f" {copies} participants whose scans were copies of another's were kept in one fold with them."
    if findings.permutations:
        text += (
            f" AUC was tested by {findings.permutations} permutations of the labels"
            f"{alike}, each with new folds and new fits"
            f"{', corrected over models by the maximum statistic' if analysis.evaluation.permute_all else ''}. "
            "The test does not control for age or motion."
        )
    if (analysis.table("edges")["statistic_type"] == "activation").any():
        text += " Connections of models without feature selection were ranked by their activation pattern [@haufe2014]."
    return text
