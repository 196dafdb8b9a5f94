"""Which bundle a --model means, when the current folder has something of the same name."""

import logging
import shutil
from pathlib import Path

import pytest

from fraudcore.errors import SetupError
from models.bundle import SHIPPED, load, locate
from models.saving import check_destination
from tests.support.processes import ROOT, run

TRAINED = ROOT / "tests/releases/0.1.0/forest"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO)


def hash_of(folder):
    return load(str(folder)).hash


def test_a_bundle_here_wins_over_the_shipped_one_of_its_name_and_says_so():
    shutil.copytree(TRAINED, "forest")
    shown = run("model", "show", "--model", "forest")
    assert hash_of(TRAINED) in shown.stdout
    [line] = shown.stderr.splitlines()
    assert "shipped:forest" in line


def test_the_default_is_the_shipped_forest_whatever_is_here():
    shutil.copytree(TRAINED, "forest")
    shown = run("model", "show")
    assert hash_of(SHIPPED / "forest") in shown.stdout
    assert not shown.stderr


@pytest.mark.parametrize("name", ["forest", "dnn", "ensemble"])
def test_the_prefix_always_names_a_shipped_model(name, caplog):
    assert locate(name) == SHIPPED / name
    shutil.copytree(TRAINED, name)
    shutil.copytree(TRAINED, f"shipped:{name}")
    assert locate(f"shipped:{name}") == SHIPPED / name
    assert not caplog.messages


@pytest.mark.parametrize("name", ["shipped:tree", "shipped:", "shipped:../pretrained/dnn"])
def test_an_unknown_shipped_name_gets_the_list(name):
    with pytest.raises(SetupError, match="shipped:dnn, shipped:ensemble, shipped:forest"):
        locate(name)


def test_no_bundle_is_written_under_a_name_that_would_load_a_shipped_one():
    with pytest.raises(SetupError, match="another --out"):
        check_destination(Path("shipped:forest"), overwrite=False)


@pytest.mark.parametrize("kept", ["manifest.json", "model.npz", "probes.npz"])
def test_part_of_a_bundle_is_refused_and_not_passed_over(kept):
    Path("forest").mkdir()
    shutil.copy(TRAINED / kept, "forest")
    with pytest.raises(SetupError, match=r"damaged|No model at"):
        load("forest")


def test_a_link_to_a_bundle_that_has_gone_is_refused():
    Path("forest").symlink_to("gone")
    with pytest.raises(SetupError, match="No model at"):
        load("forest")


def test_an_unrelated_file_or_folder_is_passed_over_aloud(caplog):
    Path("dnn").write_text("notes")
    Path("forest").mkdir()
    Path("forest/oak.jpg").touch()
    for name in ("dnn", "forest"):
        caplog.clear()
        assert locate(name) == SHIPPED / name
        [line] = caplog.messages
        assert "is not a bundle" in line


@pytest.mark.parametrize("given", ["forest", "./forest"])
def test_a_located_path_never_turns_into_the_shipped_model(given, caplog):
    shutil.copytree(TRAINED, "forest")
    path = locate(given)
    caplog.clear()
    assert load(str(path)).hash == hash_of(TRAINED)
    assert not caplog.messages
    shutil.rmtree("forest")
    with pytest.raises(SetupError, match="No model at"):
        load(str(path))


def test_a_located_link_follows_its_new_target():
    Path("forest").symlink_to(TRAINED)
    path = locate("forest")
    Path("forest").unlink()
    Path("forest").symlink_to(SHIPPED / "dnn")
    assert load(str(path)).name == "dnn"
