"""Through a real server."""

import json

import httpx
import pytest
from typer.testing import CliRunner

from keyplan import Client
from keyplan.benchmarks.grasps.scoring import held
from keyplan.cli.main import app
from keyplan.core.grasps import Grasp
from tests.grasping.tabletop import millimetres, photo_of, png
from tests.service.browser import chromium, watched_page

KINDS = ("hammer", "wrench", "knife", "screwdriver")


def test_a_grasp_is_a_plan(server):
    photo = photo_of(*KINDS, tilt=0.3)
    with Client(server.url) as client:
        plan = client.grasp(photo.rgb, "knock in the nail", depth=millimetres(photo), setup=photo.setup)
        assert held(photo, plan.grasps[0]) == (0, 0)
        assert plan.grasps[0].part == "handle"
        assert plan.grasps[0].pose[2][2] == -1
        assert client.preview(plan.id).startswith(b"\x89PNG")
        assert next(client.plans()) == plan
        assert client.grasp(photo.rgb, "stir the soup").error.code == "no_suitable_tool"


def test_the_command(server, tmp_path):
    photo = photo_of(*KINDS, tilt=0.3)
    (tmp_path / "tools.png").write_bytes(png(photo.rgb))
    words = ["grasp", str(tmp_path / "tools.png"), "hand me the knife", "--avoid", "the blade", "--json"]
    run = CliRunner().invoke(app, [*words, "--server", server.url, "--out", str(tmp_path / "out.png")])
    assert held(photo, Grasp(**json.loads(run.stdout)["result"]["grasps"][0])) == (2, 0)
    assert (tmp_path / "out.png").exists()


def test_the_console(server):
    expect = pytest.importorskip("playwright.sync_api").expect
    upload = {"name": "tools.png", "mimeType": "image/png", "buffer": png(photo_of(*KINDS, tilt=0.3).rgb)}
    with chromium() as browser, watched_page(browser, server.url) as page:
        page.locator("#photo").set_input_files(upload)
        page.get_by_label("Instruction").fill("hand me the hammer")
        page.get_by_role("button", name="Grasp").click()
        expect(page.locator("#details ol li").first).to_contain_text("hammer, by the head", timeout=30_000)
        expect(page.locator(".viewer .grasps .best")).to_be_visible()
        expect(page.get_by_label("Pushes", exact=True)).to_be_hidden()


@pytest.mark.parametrize("fields", [{"instruction": " "}, {"gripper": '{"opening": 85}'}, {"targets": "[]"}])
def test_bad_fields_are_refused_at_once(server, fields):
    files = {"image": png(photo_of(*KINDS, tilt=0.3).rgb)}
    assert (
        httpx.post(f"{server.url}/v1/grasps", data={"instruction": "pick it up"} | fields, files=files).status_code
        == 422
    )
