"""Methods text for a group analysis."""

from collections.abc import Iterator

import numpy as np

from fbnapp.analysis.outcome import Analysis
from fbnapp.analysis.scans import ARRAYS
from fbnapp.errors import listing
from fbnapp.learning.corrections import FORMS_A_COMPONENT
from fbnapp.reports.cohort_methods import describe_cohort
from fbnapp.reports.findings import Findings
from fbnapp.reports.methods import describe_signals

_HARMONISATIONS = {"center": "Each site's mean was removed", "combat": "Sites were harmonised by ComBat [@johnson2007]"}


def group_level(analysis: Analysis) -> str:
    """Describe all that was run, from the input to the p-value. Citations are ``[@key]``."""
    facts = analysis.facts
    libraries = listing(f"{name} {facts.versions[name]}" for name in ("nibabel", "numpy", "scipy", "scikit-learn"))
    findings = Findings(analysis)
    paragraphs = [describe_cohort(analysis), _signals(analysis), " ".join(facts.features)]
    paragraphs += [_transfer(analysis)] if facts.transfer else [_models(analysis), _validation(findings)]
    paragraphs += [
        _confounds(findings),
        _differences(findings),
        " ".join([*_probabilities(findings), *_further_analyses(analysis)]),
    ]
    return "\n\n".join([*filter(None, paragraphs), f"Computations used {libraries} [@pedregosa2011]."])


def _signals(analysis: Analysis) -> str:
    provenance, versions = analysis.facts.provenance, analysis.facts.versions
    if provenance.atlas != ARRAYS:
        forms = {name: analysis.facts.atlas_forms.get(name) for name in analysis.facts.settings["atlases"]}
        return describe_signals(provenance, forms, versions)
    return (
        f"The time series of {len(analysis.regions)} regions were taken as already denoised, and analysed with fbnapp "
        f"{versions['fbnapp']}. The runs of a scan were z-scored and pooled."
    )


def _transfer(analysis: Analysis) -> str:
    facts = analysis.facts
    assert facts.transfer
    measure, intervals, scale = _measure(analysis)
    text = (
        f"The model {facts.primary}, which {facts.models[facts.primary]}, had been trained on "
        f"{facts.transfer['participants']} participants. It was applied unchanged to {len(analysis.included)} "
        f"participants. Where labels were known, the measure was {measure}. {intervals}, {scale}."
    )
    count = len(analysis.table("permutations"))
    return f"{text} It was tested by {count} permutations of the labels." if count else text


def _models(analysis: Analysis) -> str:
    facts = analysis.facts
    sentences = [
        f"The {'primary model' if name == facts.primary else 'model'} {name} {sentence}."
        for name, sentence in facts.models.items()
    ]
    if facts.adjusted_for:
        sentences.append(f"The primary model's features were adjusted by regression for {listing(facts.adjusted_for)}.")
    if analysis.included["missing_regions"].any():
        sentences.append(
            "The features of a region that someone lacked were set to the training mean or, in multiview, to zero."
        )
    if not analysis.table("tuning").empty:
        settings = listing(analysis.table("tuning")["setting"].str.replace("_", " ").unique())
        sentences.append(
            f"For the models with feature selection, {settings} were chosen by an inner 5-fold cross-validation."
        )
    if facts.dropped_regions:
        count = len(facts.dropped_regions)
        sentences.append(f"Regions that several people lacked ({count}) were left out of the primary model for all.")
    for method, sentence in _HARMONISATIONS.items():
        if models := [name for name, own in facts.harmonised.items() if own == method]:
            sentences.append(f"{sentence} for {listing(models, 20)}.")
    return " ".join(sentences)


def _confounds(findings: Findings) -> str:
    row = findings.row(findings.target.adjusted_metric)
    if np.isnan(row["value"]):
        return ""
    if not findings.target.has_classes:
        text = (
            f"The adjusted correlation was the partial correlation given {findings.confounding.measured}, with an "
            "intercept for each site, denoising, TR and number of runs and sessions. Each confound was piecewise "
            "linear, with knots at its 10th, 33rd, 67th and 90th percentiles."
        )
        draws = "random changes of sign of the outcome's residuals"
    else:
        text = (
            f"The adjusted AUC allowed for {findings.confounding.measured}. People were compared only with others of "
            "the same site, denoising, TR and number of runs and sessions. They were weighted by overlap weights "
            "[@li2018] from a logistic regression of the label on the confounds, each piecewise linear with knots at "
            "its tertiles."
        )
        draws = "permutations of the labels at that regression's odds [@berrett2020]"
    if np.isnan(row["p_value"]):
        return text
    count = findings.analysis.evaluation.n_permutations
    return f"{text} It was tested by {count} {draws}, and interpreted only if the unadjusted test gave p < 0.05."


def _differences(findings: Findings) -> str:
    survivors, analysis = findings.survivors, findings.analysis
    if not survivors.tested:
        return ""
    text = (
        f"Each of {survivors.tested:,} connections' Fisher-z Pearson correlations was regressed by least squares on "
        "the outcome and the confounds, in all participants who had both of its regions and a value for each measured "
        "confound. The false-discovery rate was controlled [@benjamini1995], after deflating the statistics if the "
        "participants with the most leverage were also the noisiest."
    )
    if analysis.included["family"].notna().any() or analysis.included["same_scan_as"].notna().any():
        text += " Statistics were deflated for the likeness of relatives before their p-values were found."
    if survivors.were_permuted:
        by_sign = " for each sign apart" if len(findings.target.names) < 3 else ""
        text += (
            f" Family-wise p-values came from the maximum statistic under {analysis.evaluation.n_permutations} random "
            "changes of sign, by family, of the outcome's residuals on the confounds [@winkler2014]. So did those of "
            f"the network-based statistic [@zalesky2010], whose components were formed at p < {FORMS_A_COMPONENT:g}"
            f"{by_sign} and sized by their connections."
        )
        if "blocks" in analysis.tables:
            text += f" The mean connections within and between {survivors.groups} were tested in the same way."
    return text


def _measure(analysis: Analysis) -> tuple[str, str, str]:
    """Return the main metric, the variance of the intervals, and their scale."""
    if analysis.facts.number:
        measure = f"Pearson's correlation of the score with {analysis.facts.number}"
        return measure, "95% intervals used the sandwich variance", "on Fisher's scale for correlations"
    variance = "95% intervals used DeLong's variance [@delong1988] or its analogue for proportions"
    return "the area under the ROC curve (AUC)", variance, "on the logit scale"


def _validation(findings: Findings) -> str:
    analysis, facts = findings.analysis, findings.analysis.facts
    alike = f" among people with the same {findings.stratum}" if findings.several_sites else ""
    headline = f", and its headline value made comparisons only{alike}" if alike else ""
    measure, intervals, scale = _measure(analysis)
    if findings.is_held_out:
        text = (
            "Each model was fitted to the training set, and then tested once. Of the test set, training knew only "
            f"which sites and missing regions it had. The measure was {measure}{headline}. "
            f"{intervals}, {scale}."
        )
    else:
        balanced_on = "class" if facts.classes else f"quantiles of {facts.number}"
        if findings.several_sites:
            balanced_on += " and site"
        balance = f", with folds balanced on {balanced_on}" if analysis.evaluation.cv == "kfold" else ""
        text = (
            f"Models were evaluated by {findings.scheme}{balance}"
            f"{', keeping relatives together' if facts.columns['family'] else ''}. Everything learned from more than "
            f"one person was learned from the training fold alone. The measure was {measure}, "
            f"{'pooled over' if analysis.evaluation.cv == 'loo' else 'within'} folds{headline}. {intervals}, "
            f"doubled to allow for overlapping training folds, {scale}."
        )
    if copies := int(analysis.included["same_scan_as"].notna().sum()):
        text += f" {copies} participants whose scans were copies of another's were kept together with them."
    if findings.permutations:
        text += f" The {findings.words.measure} was tested by {findings.permutations} permutations of the labels{alike}"
        text += _how_permuted(findings)
    if (analysis.table("edges")["statistic_type"] == "activation").any():
        text += " Connections of models without feature selection were ranked by their activation pattern [@haufe2014]."
    return text


def _how_permuted(findings: Findings) -> str:
    analysis, on_fixed_folds = findings.analysis, findings.analysis.facts.tested_on_fixed_folds
    folds_are_drawn = analysis.evaluation.cv == "kfold"
    if findings.is_held_out:
        text = ", with the scores fixed"
    elif folds_are_drawn and not on_fixed_folds:
        text = ", each with new folds and new fits"
    else:
        text = ", each with new fits"
    text += ", corrected over models by the maximum statistic." if analysis.evaluation.permute_all else "."
    if on_fixed_folds:
        further = f"of up to {analysis.evaluation.cv_folds} folds" if folds_are_drawn else "of the same kind"
        text += (
            f" For {listing(on_fixed_folds, 30)}, what was tested was the result of one further cross-validation "
            f"{further}, whose folds ignored the labels and were the same for the true labels and for every "
            "permutation."
        )
        if analysis.evaluation.cv != "leave-site-out":
            peers = f" with the same {findings.stratum}" if findings.several_sites else ""
            text += (
                f" The mean score of a fold's training participants{peers} was subtracted from each of its test "
                "scores, which were then pooled."
            )
        if folds_are_drawn and findings.primary not in on_fixed_folds:
            text += f" For {findings.primary}, the folds were drawn again for each permutation."
    if tuned := [name for name in on_fixed_folds if analysis.was_tuned(name)]:
        text += f" In the test, {listing(tuned, 30)} had the default settings, without tuning."
    return text


def _probabilities(findings: Findings) -> Iterator[str]:
    if not findings.target.has_classes:
        yield (
            "The primary model's scores were put into the outcome's units by a line, fitted to scores that the "
            "training participants got from models trained without them. R² was computed against the training mean."
        )
    if not findings.has_probabilities:
        return
    yield (
        "Scores were turned into probabilities by logistic scaling [@platt1999], with a slope that was never negative. "
        "It was fitted to scores that the training participants got from models trained without them, and so holds "
        "at their ratio of classes. No class was resampled."
    )
    if len(findings.analysis.facts.classes) == 2:
        yield (
            f"The 90th percentile of those scores in {findings.analysis.facts.classes[0]} was the threshold for 90% "
            "specificity. Probabilities were judged by the Brier score and a calibration plot."
        )


def _further_analyses(analysis: Analysis) -> Iterator[str]:
    variables = {"sex": "sex", "age": "third of age"}
    if divided_by := [variables[name] for name in analysis.table("subgroup_metrics")["variable"].unique()]:
        yield f"Metrics were also computed within each {' and each '.join(divided_by)}, without training again."
    if len(sizes := analysis.table("learning_curve")["participants"].unique()) > 1:
        yield f"For a learning curve, the primary model was trained on {listing(sizes)} participants."
    computed = set(analysis.table("correlates").dropna(subset="correlation")["variable"])
    if related := [name for name in analysis.facts.correlates if name in computed]:
        yield (
            f"Each participant's mean score was related to {listing(related, 30)} by Spearman's "
            "correlation within sites, at the same label, with Fisher's 95% interval and "
            "no correction for multiple tests."
        )
