"""Runs the scenes of replies.toml closed-loop in the simulator, from camera frames, through the VLM interpreter."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from openai.types.chat import ChatCompletionMessageParam

from keyplan.benchmarks.language.instructions import read_data
from keyplan.benchmarks.language.scoring import fulfils
from keyplan.benchmarks.language.tabletops import lay_table
from keyplan.core.wire import EpisodeRequest
from keyplan.planners.language.endpoint import Endpoint, Reply, VlmSettings
from keyplan.planners.language.vlm import VlmInterpreter
from keyplan.planners.pipeline import Pipeline
from keyplan.simulation.contact import gap
from keyplan.simulation.world import World

FIRST_SEED = 600
_LISTED = re.compile(r"\b([op]\d+)(?::[a-zT ]+ at)? \[(-?[\d.]+), (-?[\d.]+)\]")


@dataclass(frozen=True)
class Run:
    """`ending` is the episode's own verdict; `solved` is measured on the true state."""

    name: str
    ending: str
    solved: bool
    pushes: int


class Replay(Endpoint):
    """Gives a stored reply, then `Done.` Its labels are matched by place, since perception numbers them."""

    def __init__(self, entry: dict[str, Any]) -> None:
        super().__init__(VlmSettings(model="stored replies"))
        self._entry = entry

    def ask(self, messages: list[ChatCompletionMessageParam], deadline: float) -> Reply:
        asked = str(messages[-1]["content"]).replace("\\n", "\n")
        if "So far:" in asked:
            return Reply("Done.")
        listed = {label: np.array([float(x), float(y)]) for label, x, y in _LISTED.findall(asked)}

        def renamed(old: re.Match[str]) -> str:
            alike: list[str] = [label for label in listed if label[0] == old[0][0]]
            return min(alike, key=lambda label: float(np.linalg.norm(listed[label] - self._entry["seen"][old[0]])))

        return Reply(re.sub(rf"\b(?:{'|'.join(self._entry['seen'])})\b", renamed, self._entry["reply"]))


def run_all(data_dir: Path, names: Sequence[str] = ()) -> Iterator[Run]:
    """With a VLM configured, it answers. Otherwise the stored replies do."""
    pipeline = Pipeline(data_dir)
    replay = not pipeline.interpreter.remote
    for seed, (name, entry) in enumerate(read_data("replies").items(), FIRST_SEED):
        if name in names or not names:
            if replay:
                pipeline.interpreter = VlmInterpreter(Replay(entry), data_dir)
            yield _run(pipeline, name, entry, seed)


def _run(pipeline: Pipeline, name: str, entry: dict[str, Any], seed: int) -> Run:
    table = lay_table(entry["objects"], seed)
    start, world = table.true_scene(), World(table.layout)
    request = EpisodeRequest(instruction=entry["instruction"], setup=table.renderer.setup)
    barred = [start[mark] for mark in re.findall(r"avoid\((o\d+)\)", entry["goal"])]
    state, pushes, gaps = None, 0, [1.0]

    def watch(_: object) -> None:
        gaps.extend(gap(thing, mark) for thing in world.objects() if thing.movable for mark in barred)

    while True:
        outcome = pipeline.step(request, state, pushes, table.frame(world.objects()))
        record, state = outcome.record, outcome.state
        if not (record.push and record.push.start and record.push.end):
            solved = fulfils(entry["goal"], start, world.objects()) and min(gaps) >= 0
            return Run(name, record.error.code if record.error else record.status, solved, pushes)
        world.push(record.push.start, record.push.end, watch if barred else None)
        pushes += 1
