"""Turns a solved scene into an example for the prompt library."""

from pathlib import Path

from keyplan.core.errors import InputError, PlanError
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene
from keyplan.perception.labelling import labelled_picture
from keyplan.planners.language.description import describe
from keyplan.planners.language.parser import parse
from keyplan.prompt_library.library import Example, Library


def add_example(
    data_dir: Path, frame: Frame, scene: Scene, instruction: str, specification: str, name: str | None = None
) -> Example:
    """Loads no model: the example is embedded when it is first needed."""
    if not instruction.strip():
        raise InputError("invalid_example", "An example needs an instruction; a plan made from targets has none.")
    try:
        parse(specification, scene)
    except PlanError as fault:
        raise InputError("invalid_example", f"The specification is not a goal for that scene. {fault.detail}") from None
    example = Example(name=name or "", instruction=instruction, scene=describe(scene), specification=specification)
    return Library(data_dir).add(example, labelled_picture(frame, scene))
