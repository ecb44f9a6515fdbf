import base64
import io
from contextlib import ExitStack

import pytest
from PIL import Image
from typer.testing import CliRunner

from keyplan.benchmarks.language import instructions
from keyplan.cli import bench_language
from keyplan.core.errors import KeyplanError, PlanError
from keyplan.planners.language.interpreter import load_interpreter
from keyplan.planners.language.prompt import RULES
from tests.language.fake_vlm import FakeVlm, Raw, completion, failure, text_of

GOOD = "p1 = p4 + [0, 0, 0]"
INSTRUCTION = "Put the lemon-coloured one where X marks the spot"


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture
def vlm(monkeypatch, seen, data_dir):
    """Starts a fake with a script. Its `.ask()` runs the interpreter that the settings select."""
    with ExitStack() as stack:

        def start(*answers, **settings):
            fake = stack.enter_context(FakeVlm(*answers))
            for name, value in (fake.env | settings).items():
                monkeypatch.setenv(name, value)
            fake.ask = lambda note="": load_interpreter(data_dir).interpret(*seen("three"), INSTRUCTION, note)
            return fake

        yield start


def refusal(fake):
    with pytest.raises(PlanError) as caught:
        fake.ask()
    return caught.value


def test_a_key_alone_leaves_the_vlm_off(monkeypatch, data_dir):
    monkeypatch.delenv("KEYPLAN_VLM_MODEL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-fake-0123456789")
    assert load_interpreter(data_dir).name == "builtin"


def test_the_request_holds_rules_examples_and_the_table(vlm):
    fake = vlm(f"Here you go:\n```\n{GOOD}\n```", KEYPLAN_VLM_OPTIONS='{"max_tokens": 300}')
    reading = fake.ask("2 pushes were made.")
    (request,) = fake.requests
    messages = request["messages"]
    assert [message["role"] for message in messages] == ["system", *["user", "assistant"] * 3, "user"]
    assert messages[0]["content"] == RULES and request["max_tokens"] == 300 and "temperature" not in request
    for message in messages[1::2]:
        header, data = message["content"][0]["image_url"]["url"].split(",")
        assert header == "data:image/jpeg;base64" and min(Image.open(io.BytesIO(base64.b64decode(data))).size) > 200
    for part in (INSTRUCTION, "o1: yellow cube at [-18, 6], 3.0 x 3.0 cm; p1", "Workspace", "2 pushes were made."):
        assert part in text_of(messages[-1])
    assert reading.specification == GOOD and reading.goal.stages[0][0].to.anchor == "p4"
    assert len(reading.exchange.examples) == 3
    assert (reading.exchange.prompt_tokens, reading.exchange.completion_tokens) == (1200, 30)


@pytest.mark.parametrize("bad", ["p99 = p4 + [0, 0, 0]", "p1 = p4 + [769, 0, 0]", "p4 = p1", "p1 = p4 + [0,"])
def test_a_fault_gets_one_repair_that_quotes_it_and_stands_alone(vlm, bad):
    fake = vlm(bad, GOOD)
    reading = fake.ask()
    last = fake.requests[1]["messages"][-1]
    assert reading.specification == GOOD and reading.exchange.prompt_tokens == 2400
    assert f"`{bad}`" in text_of(last) and INSTRUCTION in text_of(last) and last["content"][0]["type"] == "image_url"

    stubborn = vlm(bad)
    error = refusal(stubborn)
    assert error.code == "vlm_invalid" and bad in error.detail and len(stubborn.requests) == 2


@pytest.mark.parametrize(
    ("answer", "code", "cause"),
    [
        (completion(None, refusal="I cannot help with that."), "vlm_invalid", "cannot help"),
        (completion(None), "vlm_invalid", "empty"),
        (completion(GOOD, "length"), "vlm_invalid", "cut off"),
        (completion(GOOD, "content_filter"), "vlm_invalid", "content filter"),
        (Raw("<html>Sign in</html>"), "vlm_unavailable", "not a chat completion"),
        (Raw({"hello": 1}), "vlm_unavailable", "not a chat completion"),
        (Raw({"choices": [7]}), "vlm_unavailable", "not a chat completion"),
        (Raw('{"choi', headers={"Content-Type": "application/json"}), "vlm_unavailable", "not valid JSON"),
        (failure(429, "You exceeded your quota.", "insufficient_quota"), "vlm_unavailable", "billing"),
        (failure(429, "Slow down.", "rate_limit_exceeded", **{"Retry-After": 500}), "vlm_unavailable", "rate limit"),
        (failure(401, "Incorrect key sk-fake-0123456789"), "vlm_unavailable", "OPENAI_API_KEY"),
        (failure(404, "No such model for sk-fake-0123456789"), "vlm_unavailable", "No such model"),
        ('missing("a lemon")', "object_not_found", "a lemon"),
    ],
)
def test_a_failure_names_its_cause_and_is_not_retried(vlm, answer, code, cause):
    fake = vlm(answer, GOOD)
    error = refusal(fake)
    assert (error.code, len(fake.requests)) == (code, 1)
    assert cause in error.detail and "sk-fake" not in error.detail


def test_a_passing_failure_is_retried_a_bounded_number_of_times(vlm):
    busy = failure(429, "Slow down.", "rate_limit_exceeded", **{"Retry-After": 0})
    assert vlm(busy, failure(503, "Loading.", **{"Retry-After": 0}), GOOD).ask().specification == GOOD
    always = vlm(busy)
    assert refusal(always).code == "vlm_unavailable" and len(always.requests) == 3


@pytest.mark.parametrize("answer", [Raw(stall=True), Raw(trickle=True)])
def test_a_server_that_never_finishes_meets_the_deadline(vlm, answer):
    error = refusal(vlm(answer, KEYPLAN_VLM_TIMEOUT="0.5"))
    assert error.code == "vlm_unavailable" and "within 0.5 s" in error.detail


def test_a_short_context_costs_the_examples_first_and_then_fails_with_that_cause(vlm):
    too_long = failure(400, "the request exceeds the available context size", "exceed_context_size_error")
    reading = vlm(lambda request: too_long if len(request["messages"]) > 2 else GOOD).ask()
    assert reading.specification == GOOD and reading.exchange.examples == []
    assert "does not fit the VLM's context" in refusal(vlm(too_long)).detail


@pytest.mark.parametrize(
    ("name", "value"),
    [("KEYPLAN_VLM_TIMEOUT", "soon"), ("KEYPLAN_VLM_OPTIONS", "{"), ("OPENAI_BASE_URL", "localhost:1")],
)
def test_a_bad_setting_is_named(vlm, name, value):
    with pytest.raises(KeyplanError, match=name):
        vlm(GOOD, **{name: value}).ask()


def test_the_benchmark_asks_the_configured_vlm_with_each_number_of_examples(vlm, data_dir, monkeypatch):
    fake = vlm('impossible("no")')
    cases = {"three": [["Sing.", "refuse"], ["Move it.", "move(o1, to=o4)"]]}
    monkeypatch.setattr(
        instructions, "read_data", lambda name, read=instructions.read_data: cases if name == "held-out" else read(name)
    )
    output = CliRunner().invoke(bench_language.app, ["--data-dir", str(data_dir)]).output
    assert [len(request["messages"]) for request in fake.requests[::2]] == [2, 4, 8, 12]
    assert [line.split()[3:5] for line in output.splitlines() if "fake-vlm" in line] == [[k, "1/2"] for k in "0135"]
