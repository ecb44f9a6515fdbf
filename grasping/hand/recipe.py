"""From nothing to the hand's weights. Every stage keeps its work in a folder, and resumes from it."""

from pathlib import Path

from keyplan.grasping.hand.corpus import collect
from keyplan.grasping.hand.fitting import Report
from keyplan.grasping.hand.model import load_hand
from keyplan.grasping.hand.texts import Texts
from keyplan.grasping.hand.training import train_generator, train_segmenter
from keyplan.perception.models import device

SHAPES, TOOLS = 16_000, 5_000
SEGMENTER_STEPS, GENERATOR_STEPS = 10_000, 20_000


def train_hand(work: Path, out: Path, share: float, report: Report) -> None:
    """With a `share` of the shipped weights' tools and steps."""
    load_hand()
    shapes, tools, segmenter_steps, generator_steps = (
        max(round(share * full), 1) for full in (SHAPES, TOOLS, SEGMENTER_STEPS, GENERATOR_STEPS)
    )
    texts = text_features(work)
    labelled = collect(work, "shapes", shapes, report)
    segmenter = train_segmenter(labelled, texts, segmenter_steps, work / f"segmenter-{share:g}.pt", report)
    corpus = collect(work, "grasps", tools, report)
    report(f"{len(corpus['owner'])} grasps of {len(corpus['kind'])} tools")
    generator = train_generator(corpus, segmenter, texts, generator_steps, work / f"generator-{share:g}.pt", report)
    for model in (texts, segmenter, generator):
        report(f"wrote {model.save(out)}")


def text_features(work: Path) -> Texts:
    if not (work / Texts.FILE).exists():
        from keyplan.perception.clip import load_clip

        texts = Texts()
        texts.fill(load_clip().texts)
        texts.save(work)
    return Texts.load(work).to(device())
