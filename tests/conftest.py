import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.service.fixtures import server, start_standin  # noqa: F401

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # As the `keyplan` command does.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def photos():
    folder = os.environ.get("KEYPLAN_TEST_DATA")
    if not folder:
        pytest.skip("KEYPLAN_TEST_DATA does not name the folder of real photos")
    return Path(folder) / "photos"
