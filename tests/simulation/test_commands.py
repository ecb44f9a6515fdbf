import json
import subprocess
import sys

from PIL import Image

from keyplan import Client


def keyplan(*arguments, cwd):
    return subprocess.run([sys.executable, "-m", "keyplan", *arguments], cwd=cwd, capture_output=True, text=True)


def test_the_demo_starts_a_server_solves_the_table_and_leaves_an_animation(tmp_path):
    run = keyplan("demo", cwd=tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "solved after" in run.stdout
    (path,) = tmp_path.iterdir()
    with Image.open(path) as animation:
        assert animation.n_frames == run.stdout.count("  frame ") > 1


def test_the_demo_solves_every_material(server, tmp_path):
    run = keyplan("demo", "materials", "--seed", "1", "--server", server.url, cwd=tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert len(list(tmp_path.glob("*.gif"))) == 4


def test_the_benchmark_resumes_and_keeps_failures_animations(server, tmp_path):
    common = ["bench", "tasks", "avoid-zone-rope", "--first-seed", "0", "--no-prohibition", "--engine", "pymunk"]
    common += ["--server", server.url, "--out", "runs/all.jsonl", "--failures", "lost", "--jobs", "2"]
    with Client(server.url) as client:
        before = len(list(client.episodes()))
        for trials in ("1", "2"):
            run = keyplan(*common, "--trials", trials, cwd=tmp_path)
            assert run.returncode == 0, run.stderr
        assert len(list(client.episodes())) == before + 2
    results = [json.loads(line) for line in (tmp_path / "runs/all.jsonl").read_text().splitlines()]
    assert [result["case"]["seed"] for result in results] == [0, 1]
    lost = [result for result in results if result["stage"]]
    assert any(result["verdict"]["violations"] for result in lost)
    assert len(list((tmp_path / "lost").iterdir())) == len(lost)
    assert f"| {2 - len(lost)}/2 " in run.stdout


def test_an_unknown_task_is_refused_before_a_server_starts(tmp_path):
    run = keyplan("demo", "spaghetti", cwd=tmp_path)
    assert (run.returncode, run.stdout) == (1, "")
    assert "choose from" in run.stderr
