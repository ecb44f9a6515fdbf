import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from keyplan.core.errors import KeyplanError
from keyplan.service.settings import Settings
from keyplan.service.store.database import Database
from keyplan.service.store.schema import metadata
from tests.service.api import Api

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("version", ["v1"])
def test_a_stored_data_folder_is_read_and_its_waiting_plan_finished(start_standin, tmp_path, version):
    shutil.copytree(STORED / version, tmp_path, dirs_exist_ok=True)
    with Api(start_standin()) as api:
        waiting, failed, done = api.get("/v1/plans").json()["items"]
        assert api.plan(waiting["id"])["result"]["interpreter"] == "stand-in"
        assert failed["error"]["code"] == "object_not_found"
        assert done["result"]["pushes"]
        assert api.get(f"/v1/plans/{done['id']}/preview.png").content.startswith(b"\x89PNG")
        assert api.post("/v1/examples", json={"plan": done["id"]}).status_code == 201
        (robot,) = api.get("/v1/robots").json()["items"]
        assert [step["status"] for step in api.episode(robot["episode"])["steps"]] == ["push"]
        assert api.get(f"/v1/episodes/{robot['episode']}/animation.gif").content.startswith(b"GIF")


def test_the_migrations_make_the_schema_that_the_code_uses(tmp_path):
    with closing(Database(Settings(data_dir=tmp_path, database_url=None))) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_version_is_refused(tmp_path):
    shutil.copytree(STORED / "v1", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "keyplan.db", isolation_level=None)) as database:
        database.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(KeyplanError, match="newer keyplan"):
        Database(Settings(data_dir=tmp_path, database_url=None))
