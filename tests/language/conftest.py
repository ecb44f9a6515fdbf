from functools import cache

import pytest

from keyplan.benchmarks.language.instructions import tabletop


@cache
def _seen(name):
    table = tabletop(name)
    return table.frame(), table.true_scene()


@pytest.fixture(scope="session")
def seen():
    """From a name in benchmarks/language/tabletops.toml to its frame and its true scene."""
    return _seen
