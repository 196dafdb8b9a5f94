"""The real file takes seconds to read, so the tests of models share one reading of it."""

from functools import cache

from fraudcore.contract.schema import Schema
from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_all
from tests.support.files import FEATURES

SCHEMA = Schema(FEATURES)


@cache
def read_kaggle(path):
    rows = read_all(DataFile([path]), SCHEMA)
    rows.features.flags.writeable = False
    return rows
