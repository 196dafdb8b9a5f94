"""However --overwrite is cut short, a whole bundle is left."""

import sys
from pathlib import Path

import pytest

from fraudcore.errors import SetupError
from models.bundle import load
from tests.models.interrupted_saves import FAULTS
from tests.support.processes import ROOT, run

OLD = ROOT / "tests/releases/0.1.0/forest"
NEW = ROOT / "tests/releases/0.1.0/dnn"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saves")
    script = Path(__file__).with_name("interrupted_saves.py")
    run(script, OLD, NEW, folder, command=[sys.executable])
    return folder


def attempts(folder):
    """They are in the order of their faults. The last had none."""
    return sorted(folder.iterdir(), key=lambda attempt: int(attempt.name))


@pytest.mark.parametrize(
    ("system", "fault"),
    [
        *(("with-exchange", fault) for fault in FAULTS),
        *(("without-exchange", fault) for fault in ("ctrl-c", "sigterm", "one-error")),
    ],
)
def test_a_whole_bundle_is_at_the_path_after_a_fault_at_any_step(results, system, fault):
    tried = attempts(results / system / fault)
    names = [load(str(attempt / "forest")).name for attempt in tried]
    assert set(names[:-1]) == {"forest", "dnn"}
    assert names[-1] == "dnn"
    assert [path.name for path in tried[-1].iterdir()] == ["forest"]


@pytest.mark.parametrize("fault", ["kill", "lasting-error"])
def test_a_bundle_that_could_not_be_put_back_is_kept_and_named(results, fault, monkeypatch):
    tried = attempts(results / "without-exchange" / fault)
    [emptied] = [attempt for attempt in tried if not (attempt / "forest").exists()]
    [kept] = emptied.glob("forest*")
    assert load(str(kept)).hash == load(str(OLD)).hash
    monkeypatch.chdir(emptied)
    for given in ("forest", str(emptied / "forest")):
        with pytest.raises(SetupError, match=kept.name):
            load(given)
    for attempt in set(tried) - {emptied}:
        load(str(attempt / "forest"))
