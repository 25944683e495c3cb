"""Find the preprocessed images in an fMRIPrep folder, and pick the one that suits an atlas."""

import filecmp
from collections.abc import Iterator
from dataclasses import replace

from fbnapp.errors import listing
from fbnapp.inputs.atlases import ADULT_MNI, Atlas
from fbnapp.inputs.entities import ACQUISITION, GRID, Entities, only, space_of, without
from fbnapp.inputs.runs import Folder, Run, grouped

_NIFTI = (".nii.gz", ".nii")
_NATIVE = (None, "T1w", "T2w", "anat", "func", "boldref", "sbref", "run", "individual")


def find_images(root: Folder, raw: Folder | None, subject: str) -> Iterator[Run]:
    """Yield every preprocessed version of a participant's runs."""
    raw_folders = list(raw.functional(subject)) if raw else []
    for folder in root.functional(subject):
        for path, entities in folder.files.items():
            if not is_preprocessed(entities):
                continue
            described = entities | {"suffix": "bold"}
            companions = {
                "confounds": folder.companion(entities, ACQUISITION, _is_confounds),
                "mask": folder.companion(entities, ACQUISITION + GRID, _is_mask),
            }
            if companions["confounds"] and (sidecar := companions["confounds"].with_suffix(".json")) in folder.files:
                companions["confounds_sidecar"] = sidecar
            inherited = [path for other in raw_folders for path in other.sidecars(described)]
            sidecars = tuple(dict.fromkeys([*inherited, *folder.sidecars(described)]))
            found = {role: path for role, path in companions.items() if path}
            yield Run(path, entities | {"subject": subject}, companions=found, sidecars=sidecars)


def is_preprocessed(entities: Entities) -> bool:
    """Whether a file is a magnitude BOLD series that has not been smoothed or denoised."""
    suffix, extension = entities.get("suffix"), entities.get("extension")
    if entities.get("part", "mag") != "mag":
        return False
    if extension == ".dtseries.nii":
        return suffix == "bold" and entities.get("desc", "preproc") == "preproc"
    # Before version 1.2, "preproc" was the suffix.
    return extension in _NIFTI and (suffix, entities.get("desc")) in (("bold", "preproc"), ("preproc", None))


def _is_confounds(entities: Entities) -> bool:
    return entities.get("extension") == ".tsv" and "confounds" in (entities.get("desc"), entities.get("suffix"))


def _is_mask(entities: Entities) -> bool:
    named = (entities.get("suffix"), entities.get("desc")) in (("mask", "brain"), ("brainmask", None))
    return named and entities.get("extension") in _NIFTI


def pick_image(versions: list[Run], atlas: Atlas, space_was_named: bool) -> Run:
    """Return the version of one acquisition that suits the atlas, or one marked with the reason why none does."""
    same_kind = [run for run in versions if run.source.name.endswith(".dtseries.nii") == atlas.is_cifti]
    standard = [run for run in same_kind if run.entities.get("space") not in _NATIVE]
    suitable = [run for run in standard if space_was_named or atlas.serves(space_of(run.entities))]
    if suitable:
        return min(suitable, key=lambda run: _preference(run, atlas))

    spaces = listing(sorted({space_of(run.entities) or "native" for run in versions}))
    rerun = "--cifti-output 91k" if atlas.is_cifti else f"--output-spaces {atlas.spaces[0]}"
    problem = f"its images are in {spaces} space, which atlas {atlas.name} does not fit. Rerun fMRIPrep with {rerun}"
    if standard:
        problem += f", or accept the mismatch with --space {space_of(standard[0].entities)}"
    return replace(versions[0], problem=problem + ".")


def _preference(run: Run, atlas: Atlas) -> tuple[object, ...]:
    space = space_of(run.entities)
    rank = [*atlas.spaces, *ADULT_MNI, space].index(space)
    usual_grid = run.entities.get("resolution", "2").lstrip("0") == "2" and run.entities.get("density", "91k") == "91k"
    return rank, "echo" in run.entities, not usual_grid, run.source.name


def drop_copies(runs: list[Run]) -> list[Run]:
    """Keep one of ``run-1`` and ``run-001`` where they are the same file, or only one suits the atlas."""

    def unpadded(run: Run) -> tuple[object, ...]:
        return run.entities.get("run", "").lstrip("0"), *without(only(run.entities, ACQUISITION), ["run"]).items()

    def is_copy(run: Run, first: Run) -> bool:
        if run is first:
            return False
        if run.problem:
            return True
        return run.source.exists() and first.source.exists() and filecmp.cmp(run.source, first.source, shallow=False)

    groups = grouped(sorted(runs, key=lambda run: bool(run.problem)), unpadded)
    return [run for group in groups for run in group if not is_copy(run, group[0])]
