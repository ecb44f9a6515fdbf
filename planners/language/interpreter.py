"""The interpreters' one interface, and the choice between them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from keyplan.core.errors import PlanError
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene
from keyplan.core.wire import Exchange
from keyplan.planners.goal import Goal
from keyplan.planners.language.builtin.reader import specify
from keyplan.planners.language.builtin.refusals import not_understood
from keyplan.planners.language.choice import vlm_is_on
from keyplan.planners.language.parser import parse
from keyplan.planners.language.statements import SpecificationError


@dataclass(frozen=True)
class Interpretation:
    goal: Goal
    specification: str
    exchange: Exchange | None = None


class Interpreter(Protocol):
    """`remote` says that the work is done elsewhere, so that the caller only waits."""

    name: str
    remote: bool

    def interpret(self, frame: Frame, scene: Scene, instruction: str, note: str = "") -> Interpretation:
        """`note` tells what has been done so far. Raises `PlanError` rather than guess."""


class BuiltinInterpreter:
    """Offline, by a grammar. It keeps no state, and takes no account of `note`."""

    name = "builtin"
    remote = False

    def interpret(self, frame: Frame, scene: Scene, instruction: str, note: str = "") -> Interpretation:
        specification = specify(frame, scene, instruction)
        try:
            return Interpretation(parse(specification, scene), specification)
        except SpecificationError as fault:
            if fault.code == "unreachable":
                raise PlanError("unreachable", f"The goal lies off the table. {fault.detail}") from None
            raise not_understood(instruction, fault.detail.rstrip(".")) from None


def load_interpreter(data_dir: Path) -> Interpreter:
    if not vlm_is_on():
        return BuiltinInterpreter()
    from keyplan.planners.language.endpoint import Endpoint
    from keyplan.planners.language.vlm import VlmInterpreter, read_settings

    return VlmInterpreter(Endpoint(read_settings()), data_dir)
