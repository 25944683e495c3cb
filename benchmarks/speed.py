"""fbnapp beside the script that a user would write, with the same cores. Results must agree.

python -m benchmarks.speed IMAGES [PART ...]

IMAGES is an fMRIPrep folder with a few 2 mm runs. The parts are images, maps, tables, views, svm, tangent and group.
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path

import nibabel as nib
import numpy as np
from joblib import cpu_count
from scipy.stats import rankdata, zscore
from sklearn.cluster import KMeans
from sklearn.feature_selection import SelectFpr
from sklearn.linear_model import Lasso
from sklearn.metrics import mutual_info_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, LeaveOneOut, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from benchmarks.baselines import standardised, tangent_scores
from benchmarks.cohorts import DATA, load_cohort, write_as_xcpd
from benchmarks.measuring import fbnapp_cost, print_table, process_cost, timed
from fbnapp import networks
from fbnapp.derivatives.tables import read_numbers
from fbnapp.inputs.atlases import aal
from fbnapp.inputs.images import read_labels
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import INNER_SCHEME, Data
from fbnapp.learning.estimators import covariances
from fbnapp.learning.evaluation import evaluate
from fbnapp.learning.learners import Context
from fbnapp.learning.selection import P_GRID, SelectionLearner
from fbnapp.learning.tangent import TangentFitter
from fbnapp.learning.tuning import Stage, TunedFitter
from fbnapp.networks.lasso import PENALTY
from fbnapp.reports.participant import write_participant_report

CORES = cpu_count()
BASELINE = sys.executable, "-m", "benchmarks.baselines"
LIKE_NILEARN = "--denoise-strategy", "simple", "--disable-bandpass-filter", "--fd-thresh", 0, "--dummy-scans", 0


def row(work, theirs, ours, agreement="", unit="s"):
    return work, f"{theirs:.4g} {unit}", f"{ours:.4g} {unit}", f"{theirs / ours:.1f}×", agreement


def same_auc(labels, theirs, ours):
    aucs = [roc_auc_score(labels, np.ravel(scores)) for scores in (theirs, ours)]
    return f"AUC {aucs[0]:.3f} and {aucs[1]:.3f}"


def same_networks(theirs, ours):
    agreement = []
    for subject, expected in np.load(theirs).items():
        found = read_numbers(next(ours.glob(f"{subject}/func/*pearsoncorrelation_relmat.tsv")), labelled_rows=True)[0]
        edges = np.array([networks.upper_triangle(found), networks.upper_triangle(expected)])
        agreement.append(np.corrcoef(edges[:, ~np.isnan(edges[0])])[0, 1])  # nilearn keeps regions of low coverage
    return f"r ≥ {min(agreement):.3f}"


def images(scratch):
    data, count = sys.argv[1], len(list(Path(sys.argv[1]).glob("sub-*/func/*_bold.nii.gz")))
    floor = process_cost(*BASELINE, "decompress", data, CORES)
    fbnapp_cost(data, scratch / "same", "participant", "--no-reports", *LIKE_NILEARN)
    ours = fbnapp_cost(data, scratch / "plain", "participant", "--no-reports")
    with_reports = fbnapp_cost(data, scratch / "reports", "participant")
    theirs = process_cost(*BASELINE, "masker", data, scratch / "nilearn.npz", CORES)
    agreement = same_networks(scratch / "nilearn.npz", scratch / "same")
    yield row(f"Participant level, {count} runs at 2 mm", theirs.seconds, ours.seconds, agreement)
    yield row("The same, with reports", theirs.seconds, with_reports.seconds)
    yield row("The same, against bare decompression", floor.seconds, ours.seconds)
    yield row("Peak memory of a worker", theirs.largest_mb, ours.largest_mb, unit="MB")
    yield row("The same, with reports", theirs.largest_mb, with_reports.largest_mb, unit="MB")
    subject = min(scratch.glob("reports/sub-*.html")).stem
    seconds = timed(lambda: write_participant_report(scratch / "reports", subject[4:]), 3)[0]
    size = (scratch / f"reports/{subject}.html").stat().st_size / 1e6
    yield "One participant's report", "", f"{seconds:.2g} s, {size:.2f} MB", "", ""


def maps(scratch):
    """256 simulated maps that overlap, on DiFuMo's grid, which is not the images'."""
    data, atlas = sys.argv[1], write_maps(scratch / "atlas-Simulated_probseg.nii.gz")
    ours = fbnapp_cost(data, scratch / "maps", "participant", "--no-reports", "--atlases", atlas, *LIKE_NILEARN)
    theirs = process_cost(*BASELINE, "masker", data, scratch / "maps.npz", CORES, atlas)
    agreement = same_networks(scratch / "maps.npz", scratch / "maps")
    yield row("Participant level with 256 maps", theirs.seconds, ours.seconds, agreement)
    yield row("Peak memory of a worker", theirs.largest_mb, ours.largest_mb, unit="MB")


def write_maps(path, count=256, reach=18):
    labels, affine = read_labels(aal().image_for(None))
    inside = nib.affines.apply_affine(affine, np.argwhere(labels))[::100]
    grid, shape = nib.affines.from_matvec(2 * np.eye(3), [-104, -138, -96]), (104, 123, 104)
    points = nib.affines.apply_affine(grid, np.moveaxis(np.indices(shape), 0, -1)).astype(np.float32)
    volumes = np.empty((*shape, count), np.float32, "F")
    for number, centre in enumerate(KMeans(count, random_state=0).fit(inside).cluster_centers_):
        volumes[..., number] = np.maximum(1 - np.linalg.norm(points - centre, axis=-1) / reach, 0) ** 2
    nib.save(nib.Nifti1Image(volumes, grid), path)
    return path


def tables(scratch):
    data = write_as_xcpd(load_cohort(DATA, "ABIDE"), scratch / "abide")
    seconds = fbnapp_cost(data, scratch / "abide-out", "participant", "--no-reports").seconds
    yield "Participant level, 564 tables", "", f"{seconds:.3g} s", f"{564 / seconds:.1f} a second", ""


def views(_):
    scan = load_cohort(DATA, "CNI").scans[0]
    unit, regions = zscore(scan) / np.sqrt(len(scan)), np.arange(scan.shape[1])

    def by_lasso():
        weights = np.zeros((len(regions), len(regions)))
        for region in regions:
            lasso, others = Lasso(PENALTY / 2 / len(scan), fit_intercept=False, max_iter=10**5), regions != region
            weights[region, others] = lasso.fit(unit[:, others], unit[:, region]).coef_
        return (weights + weights.T) / 2

    ours, found = timed(lambda: networks.sparse(scan), 5)
    theirs, expected = timed(by_lasso, 2)
    yield row("Sparse view", theirs, ours, f"within {np.abs(found - expected).max():.0e}")

    bins = ((rankdata(scan, "min", axis=0) - 1) * 6 // len(scan)).T
    theirs, expected = timed(lambda: [mutual_info_score(*pair) for pair in combinations(bins, 2)])
    ours, found = timed(lambda: networks.mutual_information(scan), 20)
    yield row(
        "Mutual information", theirs, ours, f"within {np.abs(networks.upper_triangle(found) - expected).max():.0e}"
    )


def svm(_):
    nyu = load_cohort(DATA, "NYU")
    features = np.nan_to_num([networks.upper_triangle(networks.pearson(scan)) for scan in nyu.scans])
    design, pipeline = nyu.design, make_pipeline(SelectFpr(alpha=0.01), SVC(kernel="linear"))

    def plain():
        stored = features.astype(np.float32)  # as the group level holds them
        return SelectionLearner("svm", 0.01).bind(Data.of(stored), Context())

    def tuned():
        shared = plain()

        def build(candidates):
            return [shared] * len(candidates)

        return TunedFitter([Stage("p_threshold", P_GRID, build)], build)

    def compared(title, estimator, fitter):
        options = {"cv": LeaveOneOut(), "method": "decision_function"}
        theirs, expected = timed(lambda: cross_val_predict(estimator, features, design.labels, **options))
        ours, found = timed(lambda: evaluate(fitter(), design, Scheme("loo")))
        return row(title, theirs, ours, same_auc(design.labels, expected, found.out_of_fold.scores))

    yield compared("Leave-one-out with t-test and SVM, one core", pipeline, plain)
    search = GridSearchCV(pipeline, {"selectfpr__alpha": P_GRID}, scoring="roc_auc", cv=_SameInnerFolds())
    yield compared("The same, nested over 4 thresholds and 5 folds", search, tuned)


class _SameInnerFolds:
    def get_n_splits(self, *_, **__):
        return INNER_SCHEME.folds

    def split(self, features, labels, groups=None):
        return PredefinedSplit(INNER_SCHEME.draw(Design.of(labels), np.random.default_rng(0))[0]).split()


def tangent(_):
    cni = load_cohort(DATA, "CNI")

    def run():
        return evaluate(
            TangentFitter(Data.of(covariances(cni.scans))), cni.design, Scheme("kfold", 10, 1), workers=CORES
        )

    ours, found = timed(run)
    theirs, expected = timed(lambda: tangent_scores(standardised(cni.scans), cni.design.labels, found.folds[0], CORES))
    yield row(
        "`tangent`, 10 folds, 240 people",
        theirs,
        ours,
        same_auc(cni.design.labels, expected, found.out_of_fold.scores),
    )


def group(scratch):
    data, output = scratch / "abide", scratch / "abide-out"
    if not output.exists():
        yield from tables(scratch)
    theirs = process_cost(*BASELINE, "tangent", data, CORES)
    primary = fbnapp_cost(data, output, "group", "--models", "multiview", "--no-reports", "--analysis-name", "one")
    yield row("`multiview`, 5 × 10 folds and 1,000 permutations, 564 people", theirs.seconds, primary.seconds)
    yield row("Its peak memory, all processes", theirs.total_mb, primary.total_mb, unit="MB")
    whole = fbnapp_cost(data, output, "group")
    yield row("The whole default group level, with its report", theirs.seconds, whole.seconds)
    yield row("Its peak memory, all processes", theirs.total_mb, whole.total_mb, unit="MB")
    seconds = fbnapp_cost(data, output, "group", "--reports-only").seconds
    size = (output / "group/main/report.html").stat().st_size / 1e6
    yield "That report alone, whole process", "", f"{seconds:.2g} s, {size:.1f} MB", "", ""


if __name__ == "__main__":
    parts = [
        part
        for part in (images, maps, tables, views, svm, tangent, group)
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]
    ]
    with tempfile.TemporaryDirectory() as folder:
        rows = (line for part in parts for line in part(Path(folder)))
        print_table(["Work", "Script", "fbnapp", "Ratio", "Agreement"], rows)
