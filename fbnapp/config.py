"""The settings, one frozen class for each stage. Each field is a command-line option."""

from argparse import ArgumentTypeError
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, fields
from pathlib import Path
from typing import Any

from fbnapp.errors import UsageError, did_you_mean, listing
from fbnapp.learning import catalog, design
from fbnapp.learning.adjustment import HARMONISATIONS
from fbnapp.learning.classifiers import CLASSIFIERS
from fbnapp.learning.permutation import PERMUTATIONS
from fbnapp.limits import LARGEST_RADIUS
from fbnapp.networks.settings import Networks
from fbnapp.options import (
    AMOUNT,
    COUNT,
    Number,
    as_typed,
    auto_or_count,
    breaths_a_minute,
    folder_name,
    label,
    option,
    rule,
    seconds_or_column,
    value_and_name,
)
from fbnapp.signals import denoising, regions, strategies

OUTCOMES = ("classes", "number")


@dataclass(frozen=True)
class Selection:
    """Which data to take, at both levels."""

    participant_label: tuple[str, ...] = option(
        (), "only these participants", parse=label("sub"), metavar="LABEL", common=True
    )
    session_label: tuple[str, ...] = option(
        (), "only these sessions; the group level averages several", "--session-id", parse=label("ses"), metavar="LABEL"
    )
    task_id: str | None = option(None, "only this task", "-t", parse=label("task"), metavar="TASK")
    space: str | None = option(None, "only images in this space, even if the atlas is in another")
    bids_filter_file: Path | None = option(
        None, "JSON whose 'bold' entry filters by entity, as in fMRIPrep", parse=Path
    )
    skip_bids_validation: bool = option(False, "has no effect: derivatives are not validated", "--skip-bids-validator")
    atlases: tuple[str, ...] = option(
        (),
        "names or paths; by default AAL116 for images, and whatever is there for tables. The group level combines them",
        metavar="ATLAS",
        common=True,
    )
    sphere_radius: float | None = option(
        None,
        "for an atlas of coordinates; by default the table's own, or else 5",
        parse=Number(float, 0, LARGEST_RADIUS, above=True),
        metavar="MM",
    )


@dataclass(frozen=True)
class Signals:
    """From images or tables to clean regional time series."""

    denoise_strategy: str = option(
        strategies.DEFAULT_STRATEGY, "nuisance regressors", choices=strategies.STRATEGIES, common=True
    )
    lower_bpf: float = option(denoising.BAND[0], "lower edge of the pass band; 0 is open", parse=AMOUNT, metavar="HZ")
    upper_bpf: float = option(denoising.BAND[1], "upper edge of the pass band; 0 is open", parse=AMOUNT, metavar="HZ")
    disable_bandpass_filter: bool = option(False, "do not filter")
    dummy_scans: int | str = option("auto", "leading frames to drop", parse=auto_or_count, metavar="N")
    fd_thresh: float = option(
        denoising.FD_THRESHOLD, "censor frames that moved further; 0 is off", parse=AMOUNT, metavar="MM"
    )
    motion_filter: tuple[float, ...] = option(
        (),
        "LOW and HIGH breaths a minute to remove from the motion estimates, such as 12 20",
        parse=breaths_a_minute,
        metavar="RATE",
    )
    min_time: float = option(denoising.MIN_TIME, "exclude runs that keep less", parse=AMOUNT, metavar="SECONDS")
    min_coverage: float = option(
        regions.MIN_COVERAGE, "a region with fewer usable voxels is missing", parse=Number(float, 0, 1), metavar="SHARE"
    )
    tr: float | str | None = option(
        None, "where no sidecar gives it: seconds, or a column of the participants table", parse=seconds_or_column
    )
    table_layout: str | None = option(
        None, "orientation of time-series tables", choices=("frames-by-regions", "regions-by-frames")
    )

    @property
    def band(self) -> denoising.Band:
        """The pass band in force."""
        return (0.0, 0.0) if self.disable_bandpass_filter else (self.lower_bpf, self.upper_bpf)

    def contradiction(self) -> str | None:
        """Say which settings cannot hold together, if any."""
        if 0 < self.band[1] <= self.band[0]:
            return f"--lower-bpf {self.lower_bpf:g} must be below --upper-bpf {self.upper_bpf:g}."
        rates = self.motion_filter
        if rates and (len(rates) != 2 or rates[0] >= rates[1]):
            return f"--motion-filter takes a lower and then a higher rate, such as 12 20, and not {as_typed(rates)}."
        return None


@dataclass(frozen=True)
class Labels:
    """How to read the participants table."""

    participants_file: Path | None = option(
        None, "by default the table in BIDS_DIR, or in the dataset around it", parse=Path, common=True
    )
    id_column: str | None = option(None, "column of participant IDs", metavar="COLUMN")
    label_column: str | None = option(None, "column to predict", metavar="COLUMN", common=True)
    outcome: str | None = option(
        None, "what that column holds; by default ten or more different numbers are a number", choices=OUTCOMES
    )
    classes: tuple[str, ...] = option((), "keep only these classes", metavar="CLASS")
    positive_class: str | None = option(None, "the patients' value", metavar="CLASS", common=True)
    class_names: tuple[str, ...] = option(
        (), "names for coded classes; by default the sidecar's Levels", parse=value_and_name, metavar="VALUE=NAME"
    )
    site_column: str | None = option(None, "column of sites or scanners; 'none' for one site", metavar="COLUMN")
    family_column: str | None = option(None, "column that relatives share; 'none' for no relatives", metavar="COLUMN")
    baseline_columns: tuple[str, ...] = option(
        (), "more confounds, for the adjusted AUC and the covariates model", metavar="COLUMN"
    )
    include: tuple[str, ...] = option(
        (),
        "keep the people who meet every rule, such as 'age<=18' or site=A,B",
        parse=rule,
        metavar="RULE",
        common=True,
    )
    exclude: tuple[str, ...] = option((), "leave out the people who meet any rule", parse=rule, metavar="RULE")
    correlates: tuple[str, ...] = option(
        (), "more columns, such as symptoms, to correlate the score with inside each class", metavar="COLUMN"
    )


@dataclass(frozen=True)
class Evaluation:
    """Models and their validation."""

    models: tuple[str, ...] = option(
        catalog.DEFAULT_MODELS, "models to evaluate; a number also gets cpm", choices=catalog.MODELS
    )
    classifier: str | None = option(None, "for the models with a t-test; by default svm", choices=CLASSIFIERS)
    p_threshold: float | None = option(
        None,
        "for the models with a t-test; by default each has its own",
        parse=Number(float, 0, 1, above=True),
        metavar="P",
    )
    cv: str = option(design.SCHEMES[0], "validation scheme", choices=design.SCHEMES, common=True)
    cv_folds: int = option(design.FOLDS, "folds of kfold", parse=Number(int, 2), metavar="N")
    cv_repeats: int = option(design.REPEATS, "repeats of kfold", parse=Number(int, 1, 1000), metavar="N")
    test_on: tuple[str, ...] = option(
        (), "test once on the people who meet every rule, and train on the others", parse=rule, metavar="RULE"
    )
    tune: bool = option(False, "choose the papers' settings inside each training fold")
    no_drafts: bool = option(False, "with --tune, compare the fusion's settings on finished networks (slow)")
    n_permutations: int = option(
        PERMUTATIONS, "for the p-value; 0 is off", parse=Number(int, 0, 1_000_000), metavar="N"
    )
    permute_all: bool = option(False, "test every model, corrected for their number (slow)")
    covariates: tuple[str, ...] = option(
        (), "columns to regress out besides censoring and missing regions; 'none' removes those", metavar="COLUMN"
    )
    harmonize: str | None = option(
        None,
        "remove site effects inside each training fold; by default the primary model is centred",
        choices=HARMONISATIONS,
    )
    ablations: bool = option(False, "add the fusion paper's exploratory analyses")
    apply_model: Path | None = option(None, "predict with a saved model instead of cross-validating", parse=Path)
    analysis_name: str = option("main", "folder under OUTPUT_DIR/group", parse=folder_name, metavar="NAME")


@dataclass(frozen=True)
class Execution:
    """Resources and control."""

    nprocs: int | None = option(
        None,
        "cores in all; by default those granted to the job",
        "--n-cpus",
        "--nthreads",
        parse=COUNT,
        metavar="N",
        common=True,
    )
    omp_nthreads: int = option(1, "threads of each worker's linear algebra", parse=COUNT, metavar="N")
    mem_mb: int | None = option(None, "memory to stay within; by default what is granted", parse=COUNT, metavar="MB")
    work_dir: Path | None = option(None, "where temporary files go; by default the system's place", "-w", parse=Path)
    use_plugin: Path | None = option(None, "YAML file that names a nipype plugin and its plugin_args", parse=Path)
    random_seed: int = option(0, "seed of folds and permutations", parse=Number(int, 0, 2**32 - 1), metavar="N")
    config_file: Path | None = option(None, "TOML file of options, which the command line overrides", parse=Path)
    overwrite: bool = option(False, "redo existing results, even if they have other settings", common=True)
    stop_on_first_crash: bool = option(False, "stop at the first run that fails")
    no_reports: bool = option(False, "skip the HTML reports")
    reports_only: bool = option(False, "rebuild the reports from the outputs")
    verbose: bool = option(False, "show details and tracebacks", "-v")


@dataclass(frozen=True)
class Settings:
    """Everything that one invocation was told."""

    bids_dir: Path
    output_dir: Path
    level: str
    selection: Selection
    signals: Signals
    networks: Networks
    labels: Labels
    evaluation: Evaluation
    execution: Execution
    given: frozenset[str]
    """The settings that the user named."""

    @classmethod
    def of(cls, bids_dir: Path, output_dir: Path, level: str, **given: Any) -> "Settings":
        """Fill in the defaults around the given settings."""
        stages: dict[str, Any] = {name: stage_from(stage, given) for name, stage in STAGES.items()}
        return cls(Path(bids_dir).absolute(), Path(output_dir).absolute(), level, **stages, given=frozenset(given))

    def by_name(self) -> dict[str, Any]:
        """Return the settings of all stages together."""
        return {name: value for stage in STAGES for name, value in vars(getattr(self, stage)).items()}


STAGES: dict[str, Any] = {
    stage.__name__.lower(): stage for stage in (Selection, Signals, Networks, Labels, Evaluation, Execution)
}
OPTIONS: dict[str, Field[Any]] = {field.name: field for stage in STAGES.values() for field in fields(stage)}


def stage_from(stage: Any, values: dict[str, Any]) -> Any:
    """Make a stage's settings from those of the values that belong to it, as the parser or a JSON file gives them."""
    return stage(**{field.name: _frozen(values[field.name]) for field in fields(stage) if field.name in values})


def checked(name: str, value: Any) -> Any:
    """Return a keyword's value as the command would have parsed it, or refuse it with the command's message."""
    if name not in OPTIONS:
        raise UsageError(f"'{name}' is not an option.{did_you_mean(name, OPTIONS)}")
    about, default = OPTIONS[name].metadata, OPTIONS[name].default
    if default is False:
        if value not in (True, False):
            raise UsageError(f"{name}: {value!r} is neither True nor False.")
        return bool(value)

    def parse(item: object) -> Any:
        try:
            parsed = about["parse"](as_typed([item]))
        except ArgumentTypeError as error:
            raise UsageError(f"{name}: {error}.") from error
        if about["choices"] and parsed not in about["choices"]:
            hint = did_you_mean(parsed, about["choices"])
            raise UsageError(f"{name}: '{parsed}' is not one of {listing(about['choices'], 20)}.{hint}")
        return parsed

    if isinstance(value, Mapping):  # as the names of classes
        value = [f"{key}={item}" for key, item in value.items()]
    is_several = isinstance(value, Iterable) and not isinstance(value, str)
    if isinstance(default, tuple):
        return tuple(map(parse, value if is_several else [value]))
    if is_several:
        raise UsageError(f"{name}: give one value, and not {value!r}.")
    return parse(value)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
