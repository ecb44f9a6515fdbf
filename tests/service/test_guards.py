import http.client
import json
import subprocess
import sys

import httpx
import pytest

from tests.service.api import SETUP, Api, picture, refusal
from tests.service.fixtures import standin_process

KEY = "a-key-for-tests"
UPLOAD = {"Content-Type": "multipart/form-data; boundary=x"}
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with standin_process(tmp_path_factory.mktemp("keyed"), KEYPLAN_API_KEY=KEY) as process, Api(process) as client:
        yield client


def status_with_no_body_sent(api, headers):
    link = http.client.HTTPConnection(api.base_url.host, api.base_url.port, timeout=30)
    link.request("POST", "/v1/plans", headers={"Content-Length": "1000", **UPLOAD, **headers})
    status = link.getresponse().status
    link.close()
    return status


def test_guards_answer_before_the_body_arrives(api, keyed):
    assert status_with_no_body_sent(keyed, {}) == 401
    assert status_with_no_body_sent(api, {"Origin": "null"}) == 403
    assert status_with_no_body_sent(api, {"Content-Length": str(64 * 2**20 + 1)}) == 413


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", f"Basic {KEY}", KEY, b"Bearer \xe9"])
def test_a_wrong_key_is_401(keyed, header):
    response = keyed.get("/v1/plans", headers={"Authorization": header})
    assert refusal(response) == (401, "unauthorized")
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_every_v1_route_needs_the_key_and_the_rest_do_not(keyed):
    with httpx.Client(base_url=keyed.base_url, trust_env=False) as stranger:
        for path, operations in stranger.get("/openapi.json").json()["paths"].items():
            for method in operations:
                assert (stranger.request(method, path).status_code == 401) == path.startswith("/v1"), path


def test_the_key_reaches_no_log_or_record(keyed):
    plan = keyed.plan(keyed.submit("raise"))
    assert plan["error"]["code"] == "internal"
    assert "a bug that quotes <KEYPLAN_API_KEY>" in keyed.server.log
    assert not any(KEY.encode() in file.read_bytes() for file in keyed.server.data_dir.iterdir())


@pytest.mark.parametrize("origin", ["null", "https://elsewhere.example", "http://127.0.0.1:1", "http://localhost"])
def test_a_foreign_origin_is_403_even_with_the_key(api, keyed, origin):
    for client in (api, keyed):
        assert refusal(client.get("/v1/plans", headers={"Origin": origin})) == (403, "foreign_origin")
        assert client.get("/v1/plans", headers={"Origin": client.server.url}).status_code == 200


@pytest.mark.parametrize(
    ("host", "own"),
    [
        ("localhost:8000", True),
        ("[::1]:8000", True),
        ("[::1]", True),
        ("lab.example", False),
        ("127.0.0.1.lab.example:80", False),
        ("localhost:80@lab.example", False),
    ],
)
def test_a_foreign_host_is_403_only_without_a_key(api, keyed, host, own):
    assert api.get("/v1/plans", headers={"Host": host}).status_code == (200 if own else 403)
    assert keyed.get("/v1/plans", headers={"Host": host}).status_code == 200


def test_it_will_not_listen_beyond_loopback_without_a_key(api, tmp_path):
    command = [sys.executable, "-m", "keyplan", "serve", "--host", "0.0.0.0", "--port", "0", "--data-dir", tmp_path]
    ran = subprocess.run(command, env=api.server.env, capture_output=True, text=True, timeout=60)
    assert ran.returncode == 1
    assert "KEYPLAN_API_KEY" in ran.stderr


def test_a_body_of_undeclared_length_is_cut_off_at_the_limit(api):
    def body():
        yield b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
        yield from (bytes(2**20) for _ in range(65))

    assert refusal(api.post("/v1/plans", content=body(), headers=UPLOAD)) == (413, "too_large")
    assert refusal(api.post("/v1/episodes", content=iter([b" " * 2**20] * 2), headers=JSON)) == (413, "too_large")


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"image": picture()[:70]}, 422, "image"),
        ({"image": b"plain text, not a picture"}, 415, "JPEG"),
        ({"instruction": "x" * 2001}, 422, "2000"),
        ({"instruction": "  "}, 422, "instruction"),
        ({"instruction": None}, 422, "instruction"),
        ({"targets": '[{"from": [0, 0], "to": [0, 0]}]'}, 422, "either"),
        ({"instruction": None, "targets": '[{"from": [NaN, 0], "to": [0, 0]}]'}, 422, "finite"),
        ({"instruction": None, "targets": "[" * 100_000}, 422, "JSON"),
        ({"setup": '{"image_width_m": NaN}'}, 422, "image_width_m"),
        ({"setup": json.dumps(SETUP), "image": picture(size=(80, 60))}, 422, "80x60"),
        ({"files": {"depth": picture()}}, 422, "8-bit"),
        ({"files": {"depth": b""}}, 422, "depth"),
        ({"avoids": "the cup"}, 422, "avoids"),
        ({"tolerance": "nan"}, 422, "tolerance"),
        ({"seed": "9" * 30}, 422, "seed"),
    ],
)
def test_a_bad_plan_is_refused_at_once_and_the_cause_named(api, fields, status, named):
    response = api.post_plan(**fields)
    assert refusal(response)[0] == status
    assert named in response.json()["detail"]


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "status"),
    [
        ("POST", "/v1/plans", b"{}", JSON, 415),
        ("POST", "/v1/episodes", b"instruction=go", {"Content-Type": "application/x-www-form-urlencoded"}, 415),
        (
            "POST",
            "/v1/plans",
            b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n',
            UPLOAD,
            422,
        ),
        ("POST", "/v1/plans", b"no boundary here", UPLOAD, 422),
        ("POST", "/v1/episodes", b'{"instruction": "go", "tolerance": NaN}', JSON, 422),
        ("POST", "/v1/episodes", b'{"instruction": "\\ud800", "\\ud800": 1}', JSON, 422),
        ("POST", "/v1/episodes", b'{"instruction": "g', JSON, 422),
        ("POST", "/v1/episodes", b"[" * 100_000, JSON, 422),
        ("GET", "/v1/plans/x?wait=61", None, {}, 422),
        ("GET", "/v1/plans/x?wait=nan", None, {}, 422),
        ("GET", "/v1/plans?cursor=x", None, {}, 422),
        ("GET", "/v1/plans/%00", None, {}, 404),
        ("GET", "/console/%00", None, {}, 404),
        ("PATCH", "/v1/plans", None, {}, 405),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_malformed_request_gets_a_problem(api, method, path, body, headers, status):
    assert refusal(api.request(method, path, content=body, headers=headers))[0] == status


def test_the_257th_waiting_plan_is_429_but_a_repeat_and_a_step_are_not(start_standin):
    with Api(start_standin()) as api:
        api.reaches(api.submit("hold all"), "planning")
        first = api.submit(key="first")
        for _ in range(255):
            last = api.submit()
        refused = api.post_plan()
        assert refusal(refused) == (429, "queue_full")
        assert int(refused.headers["Retry-After"]) > 0
        assert status_with_no_body_sent(api, {}) == 429
        assert api.submit(key="first") == first
        assert api.step(api.begin(), 0).json()["status"] == "push"
        api.let_go("all")
        assert api.plan(last)["status"] == "succeeded"
        assert api.post_plan().status_code == 202
