import json
import subprocess
import sys
import tomllib

import pytest

from models.bundle import load
from tests.support.files import Scored
from tests.support.processes import COMMAND, ROOT, refusal, run


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["scroe"], "scroe"),
        (["score"], "Missing argument"),
        (["score", "absent.csv"], "No such file"),
        (["score", "absent.csv", "--model", "nope"], "forest"),
        (["worker", "--threshold", "nan"], "from 0 to 1"),
        (["worker", "--http", "6066"], "HOST:PORT"),
        (["worker", "-X", "acks=0"], "acks"),
        (["alerts", "-X", "no.such=1"], "no.such"),
        (["alerts", "-X", "stats_cb=x"], "properties"),
        (["alerts", "-X", "default.topic.config=x"], "properties"),
        (["alerts", "--since", "yesterday"], "--since"),
        (["alerts", "--topic-prefix", "a b"], "--topic-prefix"),
        (["replay"], "--synthetic"),
        (["replay", "--synthetic", "--rate", "fast"], "--rate"),
        (["replay", "--synthetic", "--speed", "0"], "--speed"),
        (["train", "absent.csv", "--out", "m", "--model", "nope"], "forest"),
    ],
)
def test_a_mistake_gets_one_line(arguments, words, tmp_path):
    assert words in refusal(*arguments, cwd=tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [
        ["-X", "security.protocol=SASL_SSL sasl.password=hunter2"],
        ["-X", "security.protocol=SASL_PLAINTEXT", "-X", "sasl.mechanism=PLAIN password=hunter2"],
        ["-X", "sasl.password", "hunter2"],
        ["-F", "sasl.password=hunter2"],
    ],
)
def test_a_mistyped_secret_is_not_repeated(arguments):
    assert "hunter2" not in refusal("alerts", *arguments)


def test_the_environment_stands_in_for_options(scored):
    from_environment = run("score", scored.path, env={"FRAUDSTREAM_MODEL": "dnn"}).stdout
    assert from_environment == run("score", scored.path, "--model", "dnn").stdout
    assert from_environment != run("score", scored.path).stdout


def test_a_missing_extra_is_named():
    script = "import sys, fraudstream.cli.app as c; sys.modules['sklearn'] = None; c.main()"
    said = refusal("train", "x.csv", "--out", "m", command=[sys.executable, "-c", script])
    assert '".[train]"' in said


@pytest.mark.parametrize(
    ("receipt", "advice"),
    [
        ("pipx_metadata.json", 'pipx install --force ".[bench,parquet,registry,train]"'),
        ("uv-receipt.toml", 'uv tool install ".[bench,parquet,registry,train]"'),
    ],
)
def test_the_advice_for_a_missing_extra_fits_the_installer_and_keeps_the_other_extras(
    receipt, advice, tmp_path
):
    (tmp_path / receipt).touch()
    script = (
        "import sys, fraudstream.cli.app as app; sys.modules['sklearn'] = None; "
        f"sys.prefix = '{tmp_path}'; app.main()"
    )
    assert advice in refusal("train", "x.csv", "--out", "m", command=[sys.executable, "-c", script])


def test_version_prints_the_packages_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert run("--version").stdout == f"fraudstream {project['version']}\n"


def test_no_variable_stands_in_for_version():
    assert "forest" in run("model", "show", env={"FRAUDSTREAM_VERSION": "1"}).stdout


@pytest.mark.parametrize("name", ["models/__init__.py", "stream.py", "typer.py"])
def test_python_dash_m_ignores_the_modules_of_the_folder_that_it_runs_in(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    command = [sys.executable, "-m", "fraudstream"]
    assert "forest" in run("model", "show", command=command, cwd=tmp_path).stdout


def test_python_dash_m_runs_from_the_root_of_a_clone_that_is_not_installed():
    # -S leaves out the editable install, so PYTHONPATH has to supply the dependencies.
    packages = [path for path in sys.path if path.endswith("site-packages")]
    options = {"cwd": ROOT, "env": {"PYTHONPATH": ":".join(packages)}}
    done = run("model", "show", command=[sys.executable, "-Sm", "fraudstream"], **options)
    assert "forest" in done.stdout


def test_a_closed_pipe_is_no_error_to_report(scored):
    pipeline = f"{' '.join(COMMAND)} score {scored.path} | true"
    assert subprocess.run(pipeline, shell=True, capture_output=True).stderr == b""


def test_train_writes_a_bundle_that_score_uses_and_replaces_it_only_when_asked(
    table, scored, tmp_path
):
    train = ["train", scored.path, "--set", "n_estimators=10", "--out", tmp_path / "model"]
    figures = json.loads(run(*train, "--json").stdout)
    alerts = Scored.of(scored.path, "--model", tmp_path / "model").alerts
    caught = [table.Class[row] for row in alerts if row >= 3200]
    assert (figures["tp"], figures["fp"]) == (caught.count(1), caught.count(0))
    assert sum(figures[count] for count in ("tp", "fp", "fn", "tn")) == 800
    first = load(str(tmp_path / "model"))
    assert "Time" not in first.schema.features
    assert "--overwrite" in refusal(*train)
    assert "precision of 0.90" in run(*train, "--overwrite", "--seed", 1).stdout
    assert load(str(tmp_path / "model")).hash != first.hash
    (tmp_path / "model/notes.txt").write_text("mine")
    assert "something other than a model" in refusal(*train, "--overwrite")


def test_numpy_starts_no_threads_that_would_spin_between_batches(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    script = "import fraudstream.cli.app, numpy, psutil; print(psutil.Process().num_threads())"
    assert run("-c", script, command=[sys.executable]).stdout == "1\n"
