import subprocess
import sys

import pytest

from tests.service.api import Api

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
CONFIG = """
[parameters]
wait = 0
plan_id = "{plan}"
episode_id = "{episode}"
"""


def test_generated_requests_get_documented_answers(start_standin, tmp_path):
    pytest.importorskip("schemathesis")
    with Api(start_standin()) as api:
        plan_id, episode_id = api.submit(), api.begin()
        api.step(episode_id, 0)
        (tmp_path / "schemathesis.toml").write_text(CONFIG.format(plan=plan_id, episode=episode_id))
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{api.server.url}/openapi.json", "--checks", CHECKS),
            *("--seed=1", "--max-examples=15", "--phases=coverage,fuzzing", "--generation-database=none"),
            "--exclude-method=DELETE",
        ]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout[-6000:] + ran.stderr[-2000:]
        assert "Traceback" not in api.server.log
