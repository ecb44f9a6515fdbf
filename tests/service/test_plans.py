import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from tests.service.api import SETUP, eventually, picture, refusal


def test_a_plan_is_accepted_polled_and_drawn(api):
    accepted = api.post_plan("go left")
    assert accepted.status_code == 202
    assert accepted.json()["status"] == "queued"
    plan = api.get(accepted.headers["Location"], params={"wait": 60}).json()
    assert (plan["status"], plan["error"], plan["instruction"]) == ("succeeded", None, "go left")
    assert plan["result"]["pushes"][0]["start"] == [0.45, 0.0]
    assert Image.open(io.BytesIO(api.get(f"/v1/plans/{plan['id']}/preview.png").content)).format == "PNG"
    assert api.get(f"/v1/plans/{plan['id']}/image").content == picture()
    assert f"[plan {plan['id']}] started" in api.server.log


def test_a_failure_carries_its_code_and_no_result(api):
    plan = api.plan(api.submit("refuse rope"))
    assert (plan["status"], plan["result"]) == ("failed", None)
    assert plan["error"] == {"code": "object_not_found", "detail": "No rope is in view."}
    assert refusal(api.get(f"/v1/plans/{plan['id']}/preview.png")) == (404, "not_found")


def test_a_result_that_holds_nan_fails_alone(api):
    assert api.plan(api.submit("nan"))["error"]["code"] == "internal"
    assert api.get("/v1/plans").status_code == 200


@pytest.mark.parametrize(
    "how",
    [
        {"setup": json.dumps(SETUP)},
        {"files": {"setup": json.dumps(SETUP, indent=1).replace("\n", "\r\n").encode("utf-8-sig")}},
        {"files": {"setup": json.dumps(SETUP).encode("utf-16")}},
    ],
)
def test_the_setup_is_text_or_a_file(api, how):
    request = api.get(f"/v1/plans/{api.submit(**how)}/request").json()
    assert request["setup"]["workspace"] == SETUP["workspace"]


def test_every_field_reaches_the_task(api):
    targets = [{"from_pixel": [1, 2], "to_pixel": [3, 4]}]
    plan_id = api.submit(None, targets=json.dumps(targets), avoid=["the cup", "the pen"], tolerance=0.01, seed=7)
    request = api.get(f"/v1/plans/{plan_id}/request").json()
    assert request["targets"][0]["to_pixel"] == [3, 4]
    assert (request["avoid"], request["tolerance"], request["seed"]) == (["the cup", "the pen"], 0.01, 7)


def test_the_picture_is_served_as_displayed(api):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.new("RGB", (2000, 1000)).save(file, "JPEG", exif=exif)
    served = api.get(f"/v1/plans/{api.submit(image=file.getvalue())}/picture.jpg")
    width, height = Image.open(io.BytesIO(served.content)).size
    assert (served.headers["Upload-Size"], height / width) == ("1000x2000", 2)


def test_repeats_of_a_key_make_one_plan_even_at_once(api):
    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(lambda _: api.submit("once", key="k"), range(6)))
    assert len(ids) == 1
    assert api.plan(ids.pop())["status"] == "succeeded"
    assert api.begun().count("once") == 1
    assert refusal(api.post_plan("other", key="k")) == (422, "idempotency_mismatch")
    assert refusal(api.post_plan("once", picture(9), key="k")) == (422, "idempotency_mismatch")


def test_pages_run_newest_first_and_are_not_shifted_by_new_plans(api):
    ids = [api.submit(f"page {n}") for n in range(5)]
    first = api.get("/v1/plans?limit=3").json()
    api.plan(api.submit())
    second = api.get("/v1/plans", params={"limit": 2, "cursor": first["next"]}).json()
    assert [plan["id"] for plan in first["items"] + second["items"]] == ids[::-1]


def test_cancel_stops_running_work_and_skips_queued_work(api):
    running, queued = api.submit("hold never"), api.submit("skipped")
    api.reaches(running, "planning")
    for plan_id in (queued, running):
        plan = api.post(f"/v1/plans/{plan_id}/cancel").json()
        assert (plan["status"], plan["error"]["code"]) == ("cancelled", "cancelled")
    finished = api.submit()
    assert api.plan(finished)["status"] == "succeeded"
    assert "hold never" in dict(api.journal("end"))
    assert "skipped" not in api.begun()
    assert api.post(f"/v1/plans/{finished}/cancel").json()["status"] == "succeeded"


def test_delete_stops_the_work_and_removes_the_pictures(api):
    plan_id = api.submit("hold deleted")
    api.reaches(plan_id, "planning")
    assert api.delete(f"/v1/plans/{plan_id}").status_code == 204
    eventually(lambda: "hold deleted" in dict(api.journal("end")))
    for path in ("", "/image"):
        assert refusal(api.get(f"/v1/plans/{plan_id}{path}")) == (404, "not_found")


def test_metrics_count_stages_and_outcomes(api):
    api.plan(api.submit("refuse pen"))
    metrics = api.get("/metrics").text
    assert 'keyplan_stage_seconds_count{kind="plan",stage="perceiving"}' in metrics
    assert 'keyplan_jobs_total{kind="plan",outcome="object_not_found"}' in metrics
    assert 'keyplan_http_seconds_count{route="create_plan",status="202"}' in metrics
