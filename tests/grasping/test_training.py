import gzip
from pathlib import Path

import numpy as np
import pytest
import torch

from keyplan.core.decode import make_frame
from keyplan.core.errors import InputError
from keyplan.core.grasps import Gripper
from keyplan.core.wire import GraspTask
from keyplan.grasping import corpus, outliner_training
from keyplan.grasping.knowledge import GRADES, Knowledge, shipped_knowledge
from keyplan.grasping.network import FARTHEST, SHIPPED, Gater, load_gater, own_weights
from keyplan.grasping.outliner import Outliner
from keyplan.grasping.own_triplets import read_triplets, with_own
from keyplan.grasping.planner import plan_grasp
from keyplan.grasping.training import train
from keyplan.perception import masks
from tests.grasping.tabletop import photo_of, png

HEADER = "image,u,v,tool,part,action,target\n"


def test_the_shipped_embedding_holds_the_shipped_table():
    model = Gater.load(SHIPPED)
    knowledge = model.knowledge
    assert knowledge.model_dump() == shipped_knowledge().model_dump()
    holds = [(tool, part) for part in (0, 1) for tool in model.tools]
    real = torch.tensor([part < len(knowledge.kinds[tool].parts) for tool, part in holds])
    for (action, target), grades in knowledge.tasks.items():
        asked = torch.tensor([[float(action == name) for name in knowledge.actions]])
        aimed = torch.tensor([[float(target == name) for name in knowledge.targets]])
        distances = model.embeddings["target"](torch.eye(len(holds)), asked, aimed)[:, 0].where(real, 9)
        assert grades.get(holds[distances.argmin()], GRADES) == 0, (action, target)
        assert {holds[n] for n in (distances < FARTHEST).nonzero()} <= set(grades), (action, target)


@pytest.fixture
def folder(tmp_path):
    photo = photo_of("wrench", "spoon", tilt=0.3)
    (tmp_path / "bench.png").write_bytes(png(photo.rgb))
    u, v = np.median(masks.pixels((photo.ids == 1) & (photo.parts == 0)), axis=0)
    (tmp_path / "triplets.csv").write_text(f"\ufeff{HEADER}bench.png, {u}, {v}, Wrench, handle, ring, gong\n\n")
    return tmp_path


def taken(folder, instruction):
    task = GraspTask(instruction=instruction, gripper=Gripper())
    result = plan_grasp(folder, task, (folder / "bench.png").read_bytes()).result
    return {thing.id: thing.name for thing in result.objects}[result.grasps[0].object], result.grasps[0].part


def test_a_users_triplets_teach_a_new_action_and_target(folder, monkeypatch):
    shipped = shipped_knowledge()
    few = {name: shipped.kinds[name] for name in ("wrench", "spoon", "other", "soup")}
    rows = [row for row in shipped.triplets if row.tool in few and row.target == "soup"]
    knowledge, own = read_triplets(folder, Knowledge(kinds=few, actions=shipped.actions, triplets=rows))
    monkeypatch.setattr(corpus, "SHARD_SCENES", 2)
    monkeypatch.setattr(corpus, "DRAWN", ["wrench", "spoon", "other"])
    model = train(knowledge, with_own(corpus.collect(2, folder / "work", print), own), steps=200)
    model.save(own_weights(folder))
    assert "gong" in load_gater(folder).knowledge.kinds
    assert taken(folder, "ring the gong") == ("wrench", "handle")


def test_a_model_trained_by_the_first_release_still_works(folder):
    """That release's code trained this one, on four kinds. Its head for finding things was then zeroed, to pack it."""
    own_weights(folder).parent.mkdir()
    own_weights(folder).write_bytes(gzip.decompress(Path(__file__).with_name("released.safetensors.gz").read_bytes()))
    assert taken(folder, "ring the gong") == ("wrench", "handle")
    assert taken(folder, "stir the soup") == ("spoon", "handle")
    assert taken(folder, "hand me the spoon") == ("spoon", "bowl")


def test_the_outliner_learns_from_its_tiles_and_is_read_back(tmp_path, monkeypatch):
    monkeypatch.setattr(outliner_training, "SHARD_SCENES", 2)
    monkeypatch.setattr(outliner_training, "BATCH", 4)
    tiles = outliner_training.collect_tiles(tmp_path, 1, print)
    model = Outliner.load(outliner_training.train_outliner(tiles, 60, print).save(tmp_path / "outliner.safetensors"))
    photo = photo_of("wrench", "spoon", tilt=0.3)
    cover = model.look(make_frame(photo.rgb, photo.depth, photo.setup))[0]
    assert cover[photo.ids > 0].mean() > cover[photo.ids == 0].mean() + 0.2


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("", "has no rows"),
        ("bench.png,left,2,wrench,handle,knock,nail", "Row 1"),
        ("bench.png,2,2,wrench,flange,knock,nail", "handle or head"),
        ("absent.png,2,2,wrench,handle,knock,nail", "absent.png"),
        ("bench.png,2,2,wrench,handle,knock,nail", "No tool is seen at"),
    ],
)
def test_a_faulty_row_is_named(folder, row, cause):
    (folder / "triplets.csv").write_text(HEADER + row)
    with pytest.raises(InputError, match=cause):
        read_triplets(folder, shipped_knowledge())
