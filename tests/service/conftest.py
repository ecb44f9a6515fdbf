import pytest

from tests.service.api import Api
from tests.service.fixtures import standin_process, start_standin  # noqa: F401


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """A shared, keyless server round the stand-in. Tests leave nothing running on it."""
    with standin_process(tmp_path_factory.mktemp("standin")) as process, Api(process.wait_ready()) as client:
        yield client
