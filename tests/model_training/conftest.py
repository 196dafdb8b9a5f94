import pytest
from threadpoolctl import threadpool_limits

from fraudstream.cli.app import build


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On tables this small, boosting's threads spend far longer waiting than working."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def data(table, tmp_path_factory):
    """`table` as a file."""
    path = tmp_path_factory.mktemp("data") / "generated.csv"
    table.to_csv(path, index=False)
    return path


@pytest.fixture
def command(capsys):
    """Runs a command and returns its stdout, in this process, where the libraries are loaded."""

    def run_here(*arguments):
        capsys.readouterr()
        status = build()([str(argument) for argument in arguments], standalone_mode=False)
        assert not status
        return capsys.readouterr().out

    return run_here
