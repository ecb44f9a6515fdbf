"""What an instruction asks of a grasp. Both interpreters write it, and a result's `specification` shows it as JSON."""

from typing import Literal

from pydantic import Field

from keyplan.core.setup import Strict

Which = Literal["left", "right", "top", "bottom", "big", "small", "unclear"]


class Reference(Strict):
    """Words for something. With no `noun`, `color`, `which` or `id` it is "it"; "unclear" says that words were left."""

    noun: str = ""
    color: str = ""
    which: Which | None = None
    id: str = ""

    def __str__(self) -> str:
        which = self.which if self.which != "unclear" else None
        return " ".join(filter(None, (which, self.color, self.noun, self.id))) or "thing"


class Request(Strict):
    """`action` is None where the tool is only to be lifted or handed over, or where the `question` asks for it."""

    action: str | None = None
    target: Reference | None = None
    tool: Reference | None = None
    hand_over: bool = False
    by: str | None = None
    not_by: list[str] = Field(default_factory=list)
    avoid: list[Reference] = Field(default_factory=list)
    """Things in view that must not be touched."""
    not_with: list[Reference] = Field(default_factory=list)
    """Things that are not to be the tool, whether or not they are in view."""
    question: Literal["action", "target"] | None = None
