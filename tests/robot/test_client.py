"""The client against a real server process, whose pipeline is a stand-in."""

import httpx
import numpy as np
import pytest

from keyplan import Client, EpisodeRequest, KeyplanError, Task
from keyplan.core.decode import decode_frame
from tests.inputs.tabletop import saved, shot, units
from tests.robot.fakes import SETUP
from tests.service.fixtures import standin_process

RGB, DEPTH = shot()
KEY = "a-key-that-is-long-enough"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with standin_process(tmp_path_factory.mktemp("server"), KEYPLAN_API_KEY=KEY) as process:
        yield process.wait_ready().url


@pytest.fixture
def client(url, monkeypatch):
    monkeypatch.setenv("KEYPLAN_API_KEY", KEY + "\r\n")
    with Client(url) as connected:
        yield connected


def code_of(call, *arguments, **options):
    with pytest.raises(KeyplanError) as caught:
        call(*arguments, **options)
    assert KEY not in str(caught.value)
    return caught.value.code


def test_a_picture_may_be_bytes_a_path_or_an_array(client, tmp_path):
    (tmp_path / "table.png").write_bytes(saved(RGB))
    for image in (saved(RGB), tmp_path / "table.png", str(tmp_path / "table.png"), RGB):
        plan = client.plan(image, "déplace “it”", depth=DEPTH, setup=SETUP, avoid=["a", "b"])
        assert plan.result.specification == "déplace “it”"
    assert client.preview(plan.id).startswith(b"\x89PNG")
    assert client.plan(RGB, targets=[{"from": (0, 0), "to": (0.1, 0)}], setup={"image_width_m": 0.6}).result


def test_a_failed_plan_is_returned_and_a_refusal_raises_the_servers_code(client, url):
    assert client.plan(RGB, "refuse rope").error.code == "object_not_found"
    assert code_of(client.plan, RGB, "go", depth=DEPTH[1:]) == "size_mismatch"
    assert code_of(client.plan, RGB) == "invalid_request"
    assert code_of(client.plan, "missing.png", "go") == "unreadable_file"
    assert code_of(Client(url, "wrong").robots) == "unauthorized"
    assert code_of(Client, url, KEY + "\n" + KEY) == "invalid_key"
    assert "not_found" in code_of(client.get_plan, "?limit=1") and "not_found" in code_of(client.get_plan, "..")


def test_a_wait_can_time_out_and_the_plan_be_cancelled_and_deleted(client):
    plan = client.submit_plan(Task(instruction="hold never"), RGB)
    assert code_of(client.wait_for_plan, plan.id, 0.05) == "timeout"
    assert client.cancel_plan(plan.id).status == "cancelled"
    client.delete_plan(plan.id)
    assert plan.id not in [plan.id for plan in client.plans()]


class Lossy(httpx.HTTPTransport):
    """Loses the answer to the first POST, and notes the connections that it used."""

    def __init__(self):
        super().__init__()
        self.posts, self.streams = 0, []

    def handle_request(self, request):
        response = super().handle_request(request)
        self.streams.append(response.extensions["network_stream"])
        self.posts += request.method == "POST"
        if request.method == "POST" and self.posts == 1:
            response.read()
            raise httpx.ReadError("reset")
        return response


def test_a_lost_answer_is_retried_as_the_same_plan_over_one_connection(url):
    transport = Lossy()
    with Client(url, KEY, transport=transport) as client:
        assert client.plan(RGB, "only once").status == "succeeded"
        assert [plan.instruction for plan in client.plans()].count("only once") == 1
    assert transport.posts == 2 and len(set(transport.streams)) == 1


def test_lists_run_on_over_pages(client):
    made = [client.start_episode(EpisodeRequest(instruction="go", setup=SETUP)).id for _ in range(52)]
    assert [episode.id for episode in client.episodes()][:52] == made[::-1]


def test_a_frame_arrives_with_exact_depth_and_true_colour(client):
    episode = client.start_episode(EpisodeRequest(instruction="go", setup=SETUP))
    assert client.send_step(episode.id, 0, RGB, units(DEPTH), wait=30).status == "push"
    frame = decode_frame(*(client.step_file(episode.id, 0, name) for name in ("image", "depth")), SETUP)
    assert (units(frame.depth) == units(DEPTH)).all()
    error = np.abs(frame.rgb.astype(int) - RGB)
    assert error.mean() < 1 and error.max() < 16
    assert client.cancel_episode(episode.id, "enough").error.detail.endswith("enough")


def test_what_is_no_keyplan_server_is_a_message():
    def answering(answer):
        return Client(transport=httpx.MockTransport(answer), patience=0).robots

    def refuse(request):
        raise httpx.ConnectError("refused")

    assert code_of(answering(refuse)) == "server_unreachable"
    assert code_of(answering(lambda request: httpx.Response(200, text="<html>"))) == "bad_answer"
    assert code_of(answering(lambda request: httpx.Response(404, text="<html>"))) == "bad_answer"
    assert code_of(Client, "ftp://x") == "invalid_url"
