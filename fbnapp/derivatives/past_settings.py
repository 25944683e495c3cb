"""What a stored record, analysis or model means by a setting that it does not mention."""

from typing import Any

from fbnapp.config import stage_from

WHEN_ABSENT: dict[str, Any] = {
    # Selection
    "participant_label": (),
    "session_label": (),
    "task_id": None,
    "space": None,
    "bids_filter_file": None,
    "skip_bids_validation": False,
    "atlases": (),
    "sphere_radius": None,
    # Signals
    "denoise_strategy": "27P",
    "lower_bpf": 0.01,
    "upper_bpf": 0.1,
    "disable_bandpass_filter": False,
    "dummy_scans": "auto",
    "fd_thresh": 0.5,
    "motion_filter": (),
    "min_time": 120.0,
    "min_coverage": 0.5,
    "tr": None,
    "table_layout": None,
    # Networks
    "views": ("pearson", "sparse", "mutual-information", "high-order"),
    "pearson_threshold": 80,
    "sparse_lambda": 0.0625,
    "mutual_information_threshold": 50,
    "high_order_threshold": 70,
    "fusion_alpha": None,
    "fusion_rank": 50,
    "fusion_output": "product",
    "coactivity_eta": 1.0,
    "coactivity_intervals": ((0, 0), (1, 1), (2, 2), (3, 12)),
    # Labels
    "participants_file": None,
    "id_column": None,
    "label_column": None,
    "outcome": None,
    "classes": (),
    "positive_class": None,
    "site_column": None,
    "family_column": None,
    "baseline_columns": (),
    "class_names": (),
    "include": (),
    "exclude": (),
    "correlates": (),
    # Evaluation
    "models": ("multiview", "fusion", "coactivity", "pearson", "tangent", "covariates"),
    "classifier": None,
    "p_threshold": None,
    "cv": "kfold",
    "cv_folds": 10,
    "cv_repeats": 5,
    "test_on": (),
    "tune": False,
    "no_drafts": False,  # format 1 had no such choice, so format_1.py takes this out again
    "n_permutations": 1000,
    "permute_all": False,
    "covariates": (),
    "harmonize": "none",
    "ablations": False,
    "apply_model": None,
    "analysis_name": "main",
    # The one setting of Execution that changes results
    "random_seed": 0,
}
"""These are format 1's values. Never change one. For a new setting, add the value that does what fbnapp did before."""


def with_past_values(stored: dict[str, Any]) -> dict[str, Any]:
    """Complete stored settings with the values that were in force when they were written."""
    return WHEN_ABSENT | stored


def stored_stage(stage: Any, stored: dict[str, Any]) -> Any:
    """Make a stage's settings from a stored file. Today's defaults play no part."""
    return stage_from(stage, with_past_values(stored))
