"""Scores an interpreter on a set of model-labelled instructions."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from time import process_time
from typing import Any

from keyplan.benchmarks.language.scoring import Verdict, judge
from keyplan.benchmarks.language.tabletops import Tabletop, lay_table
from keyplan.core.errors import PlanError
from keyplan.planners.language.endpoint import Endpoint
from keyplan.planners.language.interpreter import Interpreter, load_interpreter
from keyplan.planners.language.vlm import VlmInterpreter, read_settings


@dataclass(frozen=True)
class Outcome:
    """`answer` is the specification or the refusal. `tokens` is prompt and completion together, where reported."""

    instruction: str
    label: str
    answer: str
    verdict: Verdict
    tokens: int
    cpu_seconds: float


def read_data(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


def tabletop(name: str) -> Tabletop:
    return lay_table(read_data("tabletops")[name])


def configured(data_dir: Path, example_counts: Sequence[int]) -> list[tuple[str, Interpreter]]:
    """The interpreter that the settings select; a VLM once for each number of examples."""
    interpreter = load_interpreter(data_dir)
    if not interpreter.remote:
        return [(interpreter.name, interpreter)]
    endpoints = {count: Endpoint(read_settings().model_copy(update={"examples": count})) for count in example_counts}
    return [(f"{interpreter.name}, K = {k}", VlmInterpreter(endpoint, data_dir)) for k, endpoint in endpoints.items()]


def score(interpreter: Interpreter, set_name: str, every: int = 1) -> Iterator[Outcome]:
    """`every` takes each nth instruction of a scene. A VLM that cannot be reached ends the run: it is not a refusal."""
    for scene_name, cases in read_data(set_name).items():
        table = tabletop(scene_name)
        frame, scene = table.frame(), table.true_scene()
        for instruction, label in cases[::every]:
            began, goal, tokens = process_time(), None, 0
            try:
                reading = interpreter.interpret(frame, scene, instruction)
                goal, answer = reading.goal, reading.specification
                if reading.exchange:
                    tokens = (reading.exchange.prompt_tokens or 0) + (reading.exchange.completion_tokens or 0)
            except PlanError as error:
                if error.code == "vlm_unavailable":
                    raise
                answer = f"{error.code}: {error.detail}"
            seconds = process_time() - began
            yield Outcome(instruction, label, answer, judge(goal, label, scene), tokens, seconds)
