import pytest

from keyplan.perception.perceiver import Perceiver


@pytest.fixture(scope="session")
def perceiver():
    return Perceiver()
