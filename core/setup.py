"""The setup: the camera, the workspace and the tool. Metres, in the robot's frame with z up."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from keyplan.core.arrays import Floats

Row = tuple[float, float, float, float]
MILLIMETRE = 0.001
ROBOT_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"


def at_most_metres(limit: float) -> AfterValidator:
    def check(length: float) -> float:
        if length > limit:
            raise ValueError(f"is over {limit:g} m; give it in metres, not millimetres or centimetres")
        return length

    return AfterValidator(check)


class Strict(BaseModel):
    """A value that users write: a misspelt key or a NaN is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Camera(Strict):
    """A pinhole camera in OpenCV's convention, describing the picture as stored."""

    width: int = Field(gt=0, le=100_000)
    height: int = Field(gt=0, le=100_000)
    fx: float = Field(gt=0)
    fy: float = Field(gt=0)
    cx: float
    cy: float
    distortion: tuple[Annotated[float, Field(ge=-1e4, le=1e4)], ...] = ()
    depth_scale: float = Field(default=MILLIMETRE, gt=0)
    camera_to_world: tuple[Row, Row, Row, Row] | None = None

    @field_validator("distortion")
    @classmethod
    def _known_lens(cls, coefficients: tuple[float, ...]) -> tuple[float, ...]:
        if any(coefficients[8:]):
            raise ValueError("thin-prism and tilt terms are not supported; calibrate with at most 8 coefficients")
        return coefficients[:8]

    @field_validator("depth_scale")
    @classmethod
    def _metres_a_unit(cls, scale: float) -> float:
        if scale > 1:
            raise ValueError("the depth scale is metres a unit, not units a metre: 0.001 for millimetres")
        return scale

    @model_validator(mode="after")
    def _in_pixels(self) -> Self:
        if not all(0.1 <= focal / max(self.width, self.height) <= 1000 for focal in (self.fx, self.fy)):
            raise ValueError("fx and fy must be in pixels, about as large as the width, not in millimetres")
        if not (0 <= self.cx <= self.width and 0 <= self.cy <= self.height):
            raise ValueError(
                f"cx and cy lie outside {self.width}x{self.height}; the intrinsics are probably for another size, "
                f"about {2 * self.cx + 1:.4g}x{2 * self.cy + 1:.4g}"
            )
        return self

    @field_validator("camera_to_world", mode="before")
    @classmethod
    def _nested(cls, rows: object) -> object:
        if isinstance(rows, list) and len(rows) != 4:
            raise ValueError("give it as four rows of four numbers, the last being [0, 0, 0, 1]")
        return rows

    @field_validator("camera_to_world")
    @classmethod
    def _rigid(cls, rows: tuple[Row, Row, Row, Row] | None) -> tuple[Row, Row, Row, Row] | None:
        if rows is None:
            return None
        pose = np.array(rows)
        rotation = pose[:3, :3]
        if not np.allclose(pose[3], [0, 0, 0, 1], atol=1e-6):
            raise ValueError("its last row is not [0, 0, 0, 1]; if the matrix is column-major, transpose it")
        if abs(rotation).max() > 2 or not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02):
            raise ValueError("its upper 3x3 is not a rotation; remove any scale from it")
        if np.linalg.det(rotation) < 0:
            raise ValueError("its rotation is mirrored; one axis probably has the wrong sign")
        if abs(pose[:3, 3]).max() > 20:
            raise ValueError("its translation is over 20 m; it is probably in millimetres, so divide it by 1000")
        return rows


class Workspace(Strict):
    """The rectangle that bounds the tool's centre, and in which perception looks."""

    x: tuple[float, float]
    y: tuple[float, float]

    @model_validator(mode="after")
    def _sized(self) -> Self:
        if not all(0.02 <= high - low <= 10 for low, high in (self.x, self.y)):
            raise ValueError("give x and y as [low, high] in metres, each spanning 0.02 to 10")
        if max(map(abs, self.x + self.y)) > 100:
            raise ValueError("it lies over 100 m from the origin; give it in metres")
        return self

    @property
    def low(self) -> Floats:
        return np.array([self.x[0], self.y[0]])

    @property
    def high(self) -> Floats:
        return np.array([self.x[1], self.y[1]])

    @property
    def corners(self) -> Floats:
        """The four corners, anticlockwise."""
        (x0, x1), (y0, y1) = self.x, self.y
        return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])


class Board(Strict):
    """A flat pusher, held across the direction of travel."""

    kind: Literal["board"] = "board"
    width: Annotated[float, at_most_metres(0.5)] = Field(default=0.10, gt=0)
    thickness: Annotated[float, at_most_metres(0.1)] = Field(default=0.005, gt=0)

    @property
    def half_width(self) -> float:
        """Half the length of the segment that, grown by `radius`, is the tool's footprint."""
        return max(self.width - self.thickness, 0.0) / 2

    @property
    def radius(self) -> float:
        return self.thickness / 2


class Stick(Strict):
    """A round pusher: a board of no width."""

    kind: Literal["stick"] = "stick"
    radius: Annotated[float, at_most_metres(0.1)] = Field(default=0.005, gt=0)

    @property
    def half_width(self) -> float:
        return 0.0


Tool = Annotated[Board | Stick, Field(discriminator="kind")]


class Setup(Strict):
    """What is known about the picture and the robot. A plan needs none of it."""

    camera: Camera | None = None
    image_width_m: Annotated[float, Field(ge=0.05), at_most_metres(10)] | None = None
    workspace: Workspace | None = None
    table_z: float = Field(default=0.0, ge=-10, le=10)
    tool: Tool | None = None

    @property
    def depth_scale(self) -> float:
        return self.camera.depth_scale if self.camera else MILLIMETRE
