import sys
from importlib.metadata import distribution
from itertools import product
from runpy import run_path
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pytest

from fbnapp.cli import fetch
from fbnapp.inputs.atlases import ADULT_MNI, aal
from fbnapp.inputs.templateflow import NAMES as TEMPLATEFLOW_NAMES
from fbnapp.inputs.templateflow import home
from tests.fmriprep import FSL, LABELS, MNI, NAMES, UNTOUCHED, Study, save_image, save_tsv, write_atlas
from tests.support import names_of, read_tsv


def test_an_image_never_takes_another_atlas_s_names(tmp_path):
    write_atlas(tmp_path, "Other")
    image = save_image(tmp_path / "Mine_dseg.nii.gz", LABELS.astype(np.float32)[..., None])
    assert names_of(image) == list("123456")
    (tmp_path / "Mine_labels.txt").write_text("\n".join("uvwxyz"))
    assert names_of(image) == list("uvwxyz")


@pytest.mark.parametrize(
    ("image", "table"),
    [("BN_Atlas_246_1mm.nii.gz", "BN_Atlas_246_LUT.txt"), ("AAL.nii", "aal.nii.txt"), ("aal.nii.gz", "AAL.NII.GZ.TXT")],
)
def test_the_label_file_is_found_in_any_letter_case(tmp_path, image, table):
    (tmp_path / table).write_text("".join(f"{index} {name} {2000 + index}\n" for index, name in enumerate(NAMES, 1)))
    assert names_of(save_image(tmp_path / image, LABELS)) == NAMES
    assert names_of(save_image(tmp_path / image, (LABELS + 2000) * np.sign(LABELS))) == NAMES


def test_templateflow_s_folder_is_where_its_client_writes(tmp_path, monkeypatch):
    monkeypatch.delenv("TEMPLATEFLOW_HOME", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    # Loading the client as a package would unpack its files.
    source = distribution("templateflow").locate_file("templateflow/conf/env.py")
    assert home() == run_path(str(source))["get_templateflow_home"]() == tmp_path / "templateflow"


def test_aal_serves_every_adult_mni_space_and_no_other():
    assert all(map(aal().serves, ADULT_MNI))
    assert not aal().serves("MNIPediatricAsym:cohort-2")


def test_a_bids_atlas_dataset_gives_each_atlas_in_the_image_s_space(tmp_path):
    study, root = Study.at(tmp_path), tmp_path / "atlases"
    for name in ("One", "Two"):
        save_tsv(root / f"atlas-{name}_dseg.tsv", {"index": range(1, 7), "name": [name + n for n in NAMES]})
        for space, labels in ((MNI, LABELS[::-1]), (FSL, LABELS)):
            save_image(root / f"tpl-{space}/anat/tpl-{space}_atlas-{name}_res-02_dseg.nii.gz", labels)
    study.add(space=FSL)
    study.run(*UNTOUCHED, "--atlases", root)
    for name in ("One", "Two"):
        assert list(study.series(f"atlas-{name}")) == [name + n for n in NAMES]
        assert study.holds(0, f"atlas-{name}")


@pytest.fixture
def templateflow(tmp_path, monkeypatch):
    """Stands in for the client. It serves a simulated atlas while ``online``."""
    home, client = tmp_path / "templateflow", SimpleNamespace(online=True, calls=0)

    def get(space, atlas, desc, suffix, resolution=None, extension=None):
        client.calls += 1
        if not client.online:
            raise ConnectionError
        start, end = home / f"tpl-{space}/tpl-{space}", f"atlas-{atlas}_desc-{desc}_{suffix}"
        if atlas == "DiFuMo" and extension:
            table = {"Component": range(1, 7), "Difumo_names": NAMES, "Yeo_networks7": ["No network found", *"VVVDD"]}
            save_tsv(start.with_name(f"{start.name}_{end}.tsv"), table | {"GM": 0.5})
        elif atlas == "DiFuMo":
            save_image(start.with_name(f"{start.name}_res-02_{end}.nii.gz"), np.eye(7)[LABELS][..., 1:])
        elif extension:
            names = [f"7Networks_LH_Vis_{number}" for number in range(1, 7)]
            save_tsv(start.with_name(f"{start.name}_{end}.tsv"), {"index": range(1, 7), "name": names})
        else:
            save_image(start.with_name(f"{start.name}_res-0{resolution}_{end}.nii.gz"), LABELS)

    monkeypatch.setenv("TEMPLATEFLOW_HOME", str(home))
    monkeypatch.setitem(sys.modules, "templateflow", SimpleNamespace(api=SimpleNamespace(get=get)))
    return client


def test_schaefer_is_fetched_ahead_and_then_needs_no_network(tmp_path, templateflow):
    study = Study.at(tmp_path)
    study.add(space=FSL)
    templateflow.online = False
    assert "TEMPLATEFLOW_HOME=DIR fbnapp-fetch Schaefer100" in study.run("--atlases", "Schaefer100", expect=1)
    templateflow.online = True
    assert fetch.main(["Schaefer100"]) == 0
    templateflow.calls = 0
    study.run(*UNTOUCHED, "--atlases", "schaefer100")
    assert templateflow.calls == 0
    assert study.holds(0, f"space-{FSL}_atlas-Schaefer100")
    assert set(read_tsv(study.out / "atlas-Schaefer100_dseg.tsv")["network"]) == {"Vis"}


def test_difumo_is_fetched_by_name_with_its_names_and_networks(tmp_path, templateflow):
    study = Study.at(tmp_path)
    study.add()
    assert fetch.main(["difumo-64"]) == 0
    templateflow.online = False
    study.run(*UNTOUCHED, "--atlases", "DiFuMo64")
    assert study.holds(0, "atlas-DiFuMo64")
    regions = read_tsv(study.out / "atlas-DiFuMo64_dseg.tsv").fillna("")
    assert (regions["name"].tolist(), regions["network"].tolist()) == (NAMES, ["", *"VVVDD"])


def test_every_name_is_a_file_in_the_listing_that_templateflow_ships():
    (skeleton,) = distribution("templateflow").locate_file("templateflow/conf").glob("*.zip")
    with ZipFile(skeleton) as archive:
        listed = set(archive.namelist())
    for (atlas, desc, suffix), space in product(TEMPLATEFLOW_NAMES.values(), (MNI, FSL)):
        start, end = f"tpl-{space}/tpl-{space}", f"atlas-{atlas}_desc-{desc}_{suffix}"
        assert {f"{start}_res-02_{end}.nii.gz", f"{start}_{end}.tsv"} <= listed


@pytest.mark.parametrize("ending", ["tsv", "nii.gz"])
def test_templateflow_s_empty_placeholders_are_fetched(tmp_path, templateflow, ending):
    expected = names_of("Schaefer200x17")
    for path in tmp_path.rglob(f"*200Parcels17Networks_dseg.{ending}"):
        path.write_bytes(b"")
    templateflow.calls = 0
    assert names_of("Schaefer200x17") == expected
    assert templateflow.calls
