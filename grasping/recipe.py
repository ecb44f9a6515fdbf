"""`keyplan train grasp`."""

from collections.abc import Callable
from pathlib import Path

from keyplan.core.paths import default_data_dir
from keyplan.grasping import network, outliner, outliner_training
from keyplan.grasping.corpus import SCENES, collect
from keyplan.grasping.knowledge import shipped_knowledge
from keyplan.grasping.own_triplets import read_triplets, with_own
from keyplan.grasping.training import train


def train_grasp(
    scenes: int | None, triplets: Path | None, work: Path, out: Path | None, report: Callable[[str], None]
) -> None:
    """The outliner knows no kinds, so there is nothing to teach it: only the shipped recipe into `out` trains it."""
    knowledge, own = read_triplets(triplets, shipped_knowledge()) if triplets else (shipped_knowledge(), None)
    corpus = collect(scenes or SCENES, work / "tools", report)
    model = train(knowledge, with_own(corpus, own) if own else corpus, report=report)
    report(f"wrote {model.save(out / network.SHIPPED.name if out else network.own_weights(default_data_dir()))}")
    if out and not (triplets or scenes):
        tiles = outliner_training.collect_tiles(work / "tiles", outliner_training.SHARDS, report)
        trained = outliner_training.train_outliner(tiles, outliner_training.STEPS, report)
        report(f"wrote {trained.save(out / outliner.SHIPPED.name)}")
