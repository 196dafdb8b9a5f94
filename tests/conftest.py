import os
from pathlib import Path

import pytest
from hypothesis import settings

from fraudcore.errors import SetupError
from fraudstream.local_kafka.jars import java_command
from fraudstream.local_kafka.node import free_port
from tests.support.browser import open_browser
from tests.support.cards import CardData, card_table
from tests.support.files import Scored, generated_table
from tests.support.needs import unavailable
from tests.support.processes import Running
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder with the real files."""
    folder = os.environ.get("TEST_DATA")
    if not folder or not Path(folder, "creditcard.csv.zip").is_file():
        unavailable("set TEST_DATA to a folder that holds creditcard.csv.zip")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def kaggle(real_data):
    return real_data / "creditcard.csv.zip"


@pytest.fixture(scope="session")
def table():
    return generated_table(4000)


@pytest.fixture(scope="session")
def scored(table, tmp_path_factory):
    """`table` as a file, with what `score` makes of it."""
    path = tmp_path_factory.mktemp("data") / "generated.csv"
    table.to_csv(path, index=False)
    return Scored.of(path)


@pytest.fixture(scope="session")
def cards(tmp_path_factory):
    """A table of cards, a model with history, and what `score` makes of them."""
    return CardData.make(tmp_path_factory.mktemp("cards"), card_table())


@pytest.fixture(scope="session", autouse=True)
def index_folder(tmp_path_factory):
    """No test's dashboard leaves an index in the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FRAUDSTREAM_INDEX", str(tmp_path_factory.mktemp("indexes")))
        yield


@pytest.fixture
def new_page():
    with open_browser() as open_page:
        yield open_page


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(scope="session")
def java():
    try:
        return java_command()
    except SetupError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def broker(java, tmp_path_factory):
    if address := os.environ.get("TEST_BROKER"):
        yield address
        return
    port = free_port()
    with Running("broker", "--port", port, "--dir", tmp_path_factory.mktemp("kafka")) as running:
        running.until("Kafka is ready", timeout_s=120)
        yield f"127.0.0.1:{port}"


@pytest.fixture
def publishes_scores():
    """Scores show every transaction's result. The modules on faults run without them too."""
    return True


@pytest.fixture
def site(broker, publishes_scores):
    with Site(broker, publishes_scores=publishes_scores) as site:
        yield site


@pytest.fixture(params=["at-least-once", "exactly-once"])
def guarantee(request):
    return request.param


def pytest_collection_modifyitems(items):
    for item in items:
        if "java" in item.fixturenames:
            item.add_marker("jvm")
