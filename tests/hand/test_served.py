"""Through a real server, with the real hand and weights."""

import io
import json

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from keyplan import Client
from keyplan.cli.main import app
from keyplan.core.errors import KeyplanError
from keyplan.core.ply import ply_bytes
from keyplan.simulation.tools.parts import PARTS, labelled_tool
from tests.grasping.tabletop import millimetres, photo_of, png
from tests.language.fake_vlm import FakeVlm
from tests.service.api import Api, refusal
from tests.service.browser import chromium, watched_page

WORDS = "Hold the hammer by the handle, keep off the head"
TOOL = labelled_tool("hammer", np.random.default_rng(3), 20_000)
TURN, FAR = Rotation.random(rng=1), np.array([4e5, -5e6, 30])
PLY = ply_bytes(TURN.apply(TOOL.mesh.vertices) + FAR, TOOL.mesh.faces)


def gap(hand_ply, part):
    """Metres from the hand's vertices to the part as the generator labels it."""
    hand = TURN.inv().apply(trimesh.load(io.BytesIO(hand_ply), "ply").vertices - FAR)
    return KDTree(TOOL.points[TOOL.parts[:, PARTS.index(part)]]).query(hand)[0].min()


def post(api, key=None, files=None, **fields):
    headers = {"Idempotency-Key": key} if key else {}
    return api.post(
        "/v1/hand-grasps", data={"instruction": WORDS} | fields, files=files or {"shape": PLY}, headers=headers
    )


def test_a_hand_grasp_is_a_plan_in_the_shapes_own_frame(server):
    with Client(server.url) as client:
        plan = client.hand_grasp(PLY, WORDS, mass=0.3)
        held, mesh = plan.hand, client.hand_mesh(plan.id)
        assert (held.part, held.forbidden, held.mass, len(held.joints)) == ("handle", ["head"], 0.3, 22)
        assert held.stable and held.clearance > 0.004
        assert gap(mesh, "handle") < 0.004 < gap(mesh, "head")
        assert np.linalg.norm(np.array(held.pose)[:3, 3] - FAR) < 0.4
        pixels = np.asarray(Image.open(io.BytesIO(client.preview(plan.id))), int)[:640]
        assert (pixels[..., 0] > 2 * pixels[..., 1]).mean() > 0.005
        assert next(client.plans()) == plan
        assert client.hand_grasp(TOOL.points, "hold it, not by the spout").error.code == "part_not_found"
        assert client.hand_grasp(TOOL.points, "hold it", avoid=["handle", "head"]).error.code == "no_compliant_grasp"
        client.delete_plan(plan.id)
        with pytest.raises(KeyplanError, match="no such plan"):
            client.hand_mesh(plan.id)


def test_from_a_view_the_hand_stays_above_the_table(server):
    photo = photo_of("mug", "hammer", tilt=0.3)
    with Client(server.url) as client:
        plan = client.hand_grasp(
            photo.rgb, "take the mug, not by the handle", depth=millimetres(photo), setup=photo.setup
        )
        assert plan.hand, plan.error
        assert trimesh.load(io.BytesIO(client.hand_mesh(plan.id)), "ply").vertices[:, 2].min() > 0


def test_the_command_gives_the_same_grasp_here_and_on_a_server(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tool.ply").write_bytes(PLY)
    served = CliRunner().invoke(app, ["grasp", "--hand", "tool.ply", WORDS, "--json", "--server", server.url])
    here = CliRunner().invoke(app, ["grasp", "--hand", "tool.ply", WORDS, "--out", "here.png"])
    assert json.loads(served.stdout)["result"]["forbidden"] == ["head"] and "mm from the head" in here.stdout
    one, other = (trimesh.load(f"{name}-hand.ply", process=False).vertices for name in ("here", "keyplan-tool"))
    assert np.abs(one - other).max() < 0.001 and (tmp_path / "here.png").exists()


def test_the_console_takes_a_shape_and_gives_the_hand(server):
    expect = pytest.importorskip("playwright.sync_api").expect
    with chromium() as browser, watched_page(browser, server.url) as page:
        page.locator("#photo").set_input_files({"name": "tool.PLY", "mimeType": "", "buffer": PLY})
        page.get_by_label("Instruction").fill(WORDS)
        page.keyboard.press("Enter")
        expect(page.locator("#details")).to_contain_text("Keeps offhead")
        expect(page.locator(".viewer image")).to_be_visible()
        with page.expect_download() as saved:
            page.get_by_role("button", name="Save hand").click()
        assert gap(saved.value.path().read_bytes(), "head") > 0.004
        page.reload()
        expect(page.get_by_label("Instruction")).to_have_value(WORDS)
        page.get_by_label("Instruction").fill("hold it by the spout")
        page.get_by_role("button", name="Hold").click()
        expect(page.get_by_role("alert")).to_contain_text("cannot be found")


def test_an_accepted_grasp_outlives_a_crash_and_a_vlm_restates_it(start_standin, tmp_path):
    (tmp_path / "loading").touch()
    words = "Nimm den Hammer, aber nicht am Kopf"
    with FakeVlm('{"thing": "hammer", "not_by": ["head"]}') as vlm, Api(start_standin(**vlm.env)) as api:
        kept, dropped = (post(api, key, instruction=words).json()["id"] for key in ("kept", "dropped"))
        assert api.post(f"/v1/plans/{dropped}/cancel").json()["status"] == "cancelled"
        api.server.kill()
        (tmp_path / "loading").unlink()
        api.server.start()
        assert post(api, "kept", instruction=words).json()["id"] == kept
        assert refusal(post(api, "kept", instruction=words, mass=1)) == (422, "idempotency_mismatch")
        assert api.plan(kept)["result"]["interpreter"] == "fake-vlm" and len(vlm.requests) == 1
        assert gap(api.get(f"/v1/plans/{kept}/hand.ply").content, "head") > 0.004
        assert refusal(api.get(f"/v1/plans/{dropped}/hand.ply")) == (404, "not_found")


def test_what_cannot_be_right_is_refused_before_a_plan_is_stored(server):
    picture = png(np.zeros((48, 64, 3), np.uint8))
    with Api(server) as api:
        before = api.get("/v1/plans").json()
        in_millimetres = post(api, files={"shape": ply_bytes(TOOL.points * 1000)})
        assert refusal(in_millimetres) == (422, "invalid_scale") and "millimetres" in in_millimetres.text
        assert refusal(post(api, files={"shape": b""})) == (422, "invalid_shape")
        assert refusal(post(api, files={"shape": picture})) == (415, "unsupported_format")
        for files in ({"image": picture}, {"shape": PLY, "image": picture}, {"model": PLY}):
            assert refusal(post(api, files=files)) == (422, "invalid_request")
        for fields in ({"mass": 300}, {"instruction": " "}, {"setup": '{"table_z": 1}'}):
            assert refusal(post(api, **fields)) == (422, "invalid_request")
        assert api.get("/v1/plans").json() == before


@pytest.mark.parametrize("package", ["trimesh", "gymnasium_robotics"])
def test_a_missing_package_is_named(start_standin, tmp_path, package):
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.modules[{package!r}] = None\n")
    with Api(start_standin(PYTHONPATH=f"{tmp_path}:.")) as api:
        answer = post(api).json()
        error = api.plan(answer["id"])["error"] if "id" in answer else answer
        assert error["code"] == "missing_extra" and "[server]" in error["detail"]
