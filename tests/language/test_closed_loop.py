from keyplan.benchmarks.language.closed_loop import run_all


def test_stored_replies_solve_their_scenes_from_camera_frames(tmp_path, monkeypatch):
    monkeypatch.delenv("KEYPLAN_VLM_MODEL", raising=False)
    runs = list(run_all(tmp_path, ["robot-word", "sticker-that-says-pink", "fraction-bar"]))
    assert [(run.ending, run.solved) for run in runs] == [("succeeded", True)] * 3
