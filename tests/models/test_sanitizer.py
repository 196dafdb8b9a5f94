import pytest

from tests.fuzz import TARGETS
from tests.support.sanitizers import sanitized_python

pytestmark = pytest.mark.builds


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return sanitized_python(tmp_path_factory.mktemp("sanitized"))


def test_the_c_codes_tests_pass_under_the_sanitizers(python):
    tests = [
        "models/test_history.py",
        "models/test_trees.py",
        "stream/test_decode.py",
        "stream/test_layouts.py",
    ]
    python("-m", "pytest", *(f"tests/{name}" for name in tests))


@pytest.mark.parametrize("target", TARGETS)
def test_a_little_fuzzing_finds_nothing(python, target):
    said = python("-m", "tests.fuzz", "--here", "--only", target, "--cases", 100).stdout
    assert said == f"{target}: 100 cases\n"
