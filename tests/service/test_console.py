import pytest

from tests.service.api import SETUP, Api, eventually, picture
from tests.service.browser import chromium, watched_page

expect = pytest.importorskip("playwright.sync_api").expect
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def plan_shown(page, api):
    expect(page.locator("#details pre").first).to_be_visible()
    return api.plan(page.url.rpartition("/")[2])


def replanned(page, api, action):
    before = page.url
    action()
    page.wait_for_url(lambda url: url != before)
    expect(page.locator("#title")).to_have_text("Move to the given targets")
    return plan_shown(page, api)["result"]


def test_a_sample_is_planned_drawn_and_redirected_by_pointer_and_keys(browser, server):
    with Api(server) as api, watched_page(browser, server.url) as page:
        page.get_by_label("Sample: Move all the cubes").click()
        page.get_by_label("Instruction").press("Enter")
        result = plan_shown(page, api)["result"]
        expect(page.locator("#details pre").first).to_have_text(result["specification"])
        assert page.locator(".viewer .pushes > g").count() == len(result["pushes"]) > 0
        assert page.locator(".viewer .objects > g").count() == len(result["objects"]) == 6
        page.get_by_label("Pushes", exact=True).uncheck()
        expect(page.locator(".viewer .pushes")).to_be_hidden()

        handle, frame = page.locator(".movable").first, page.locator(".viewer image").bounding_box()
        label = handle.get_attribute("data-label")
        pixel = next(keypoint["pixel"] for keypoint in result["keypoints"] if keypoint["label"] == label)
        handle.locator(".grip").hover()
        page.mouse.down()
        page.mouse.move(frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2, steps=3)
        dragged = replanned(page, api, page.mouse.up)["targets"][0]
        assert dragged["from_pixel"] == pytest.approx(pixel, abs=3)
        assert dragged["to_pixel"] == pytest.approx([319.5, 239.5], abs=4)

        page.reload()
        for key in ("ArrowLeft", "Escape", "Shift+ArrowDown"):
            page.locator(f"[data-label={label}]").press(key)
        (keyed,) = replanned(page, api, lambda: page.keyboard.press("Enter"))["targets"]
        assert keyed["to_pixel"] == pytest.approx([pixel[0], pixel[1] + 64], abs=4)
        assert keyed["to"] is not None


def test_the_simulator_runs_live_and_its_steps_can_be_scrubbed_on_a_phone(browser, server):
    phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
    with Api(server) as api, watched_page(browser, server.url, **phone) as page:
        page.get_by_label("Sample: Straighten the rope").tap()
        page.get_by_role("button", name="Try it in the simulator").tap()
        expect(page.locator("#status")).to_contain_text("Done in")
        episode = api.episode(page.url.rpartition("/")[2])
        expect(page.locator("#step-name")).to_have_text(f"Step {episode['next_step']} of {episode['next_step']}")
        page.get_by_role("slider").press("Home")
        expect(page.locator("figcaption")).to_contain_text(["Push 1 and its predicted", "cm of the prediction"])
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        with page.expect_download() as saved:
            page.get_by_role("button", name="Save animation").tap()
        assert saved.value.path().read_bytes().startswith(b"GIF")


def test_words_stay_words_and_errors_are_plain(browser, api):
    with watched_page(browser, api.server.url) as page:
        page.set_input_files("#photo", {"name": MARKUP, "mimeType": "image/png", "buffer": b"not a picture"})
        page.get_by_label("Instruction").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Send a JPEG")
        page.set_input_files("#photo", {"name": MARKUP, "mimeType": "image/png", "buffer": picture()})
        page.keyboard.press("Enter")
        for place in ("#title", "#details pre", "#history .grow", "#photo-name"):
            expect(page.locator(place).first).to_have_text(MARKUP)
        expect(page.locator("#details details pre")).to_have_text([MARKUP, MARKUP])
        example = api.get("/v1/examples").json()["items"][0]
        expect(page.locator("#details li:has(img[src])").first).to_have_text(example["instruction"])
        page.get_by_label("Instruction").fill(f"refuse {MARKUP}")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(f"is not in viewNo {MARKUP} is in view.")
        assert (page.locator("b, img[src=x]").count(), page.title()) == (0, "keyplan")


def test_a_dropped_photo_shows_its_stage_and_can_be_stopped(browser, api):
    with watched_page(browser, api.server.url) as page:
        dropped = page.evaluate_handle(
            "b => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(b)], 'a.png')); return d }",
            list(picture(7)),
        )
        page.dispatch_event("#work", "drop", {"dataTransfer": dropped})
        page.get_by_label("Instruction").fill("hold console")
        page.keyboard.press("Enter")
        expect(page.locator("#stages [aria-current]")).to_have_text("Find the pushes")
        assert api.get(f"/v1/plans/{page.url.rpartition('/')[2]}/image").content == picture(7)
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#status")).to_have_text("Stopped")
        eventually(lambda: "hold console" in dict(api.journal("end")))


def test_with_a_key_a_robot_is_run_after_confirming_and_stopped(browser, start_standin):
    with Api(start_standin(KEYPLAN_API_KEY="the-right-key")) as api, watched_page(browser, api.server.url) as page:
        api.put("/v1/robots/left-arm", json=SETUP)
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#key-note")).to_contain_text("not accepted")
        page.get_by_label("API key").fill("the-right-key")
        page.keyboard.press("Enter")
        expect(page.locator(".viewer image")).to_be_visible()

        page.get_by_label("Run on left-arm").press("Enter")
        page.keyboard.press("Enter")
        page.get_by_label("Run on left-arm").click()
        page.get_by_role("button", name="Move the arm").click()
        expect(page.locator("#status")).to_have_text("Waiting for the robot")
        (episode,) = api.get("/v1/episodes").json()["items"]
        api.step(episode["id"], 0)
        expect(page.locator("figcaption").first).to_contain_text("Push 1")
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("alert")).to_contain_text("stopped from the console")
        assert api.episode(episode["id"])["status"] == "cancelled"


def test_the_api_docs_render_with_nothing_from_outside(browser, api):
    with watched_page(browser, api.server.url, "/docs") as page:
        page.get_by_text("Create Plan").click()
        expect(page.get_by_text("Answers once the plan is stored")).to_be_visible()
