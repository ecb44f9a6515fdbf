"""What travels over HTTP for a grasp, beside what every plan has."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from keyplan.core.setup import Row, Strict, at_most_metres


class Gripper(Strict):
    """Two parallel jaws, in metres: the widest `opening` between them, a `jaw`'s width, and a `finger`'s thickness."""

    kind: Literal["gripper"] = "gripper"
    opening: Annotated[float, at_most_metres(0.5)] = Field(default=0.085, ge=0.01)
    jaw: Annotated[float, at_most_metres(0.1)] = Field(default=0.02, ge=0.002)
    finger: Annotated[float, at_most_metres(0.1)] = Field(default=0.008, ge=0.001)

    @property
    def half_width(self) -> float:
        return self.opening / 2


class Grasp(BaseModel):
    """A rectangle in the picture, and a pose where the setup gives a scale."""

    object: str
    part: str
    pixel: tuple[float, float]
    angle: float = Field(description="The direction in which the jaws close, from +u toward +v.")
    opening_pixels: float
    jaw_pixels: float
    suitability: float = Field(description="For the task, in 0..1.")
    stability: float = Field(description="Whatever the task, in 0..1.")
    pose: tuple[Row, Row, Row, Row] | None = Field(
        description="Gripper-to-world. The origin is between the fingertips, z points down and the jaws close along x."
    )
    opening: float | None = Field(description="Metres between the jaws as they come down.")


class Use(BaseModel):
    """An answer to a question such as "what can I do with the hammer?"."""

    object: str
    part: str
    action: str
    target: str | None
    suitability: float
