"""The setup: the camera, the workspace and the tool. Metres, in the robot's frame with z up."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from keyplan.core.arrays import Floats

Row = tuple[float, float, float, float]


class Strict(BaseModel):
    """A value that users write: a misspelt key or a NaN is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Camera(Strict):
    """A pinhole camera in OpenCV's convention, describing the picture as stored."""

    width: int = Field(gt=0)
    height: int = Field(gt=0)
    fx: float = Field(gt=0)
    fy: float = Field(gt=0)
    cx: float
    cy: float
    distortion: tuple[float, ...] = Field(default=(), max_length=8)
    depth_scale: float = Field(default=0.001, gt=0)
    camera_to_world: tuple[Row, Row, Row, Row] | None = None

    @field_validator("camera_to_world")
    @classmethod
    def _rigid(cls, rows: tuple[Row, Row, Row, Row] | None) -> tuple[Row, Row, Row, Row] | None:
        if rows is None:
            return None
        pose = np.array(rows)
        rotation = pose[:3, :3]
        if not np.allclose(pose[3], [0, 0, 0, 1], atol=1e-6):
            raise ValueError("its last row is not [0, 0, 0, 1]; if the matrix is column-major, transpose it")
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02):
            raise ValueError("its upper 3x3 is not a rotation; remove any scale from it")
        if np.linalg.det(rotation) < 0:
            raise ValueError("its rotation is mirrored; one axis probably has the wrong sign")
        if np.linalg.norm(pose[:3, 3]) > 20:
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
    width: float = Field(default=0.10, gt=0, le=0.5)
    thickness: float = Field(default=0.005, gt=0, le=0.1)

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
    radius: float = Field(default=0.005, gt=0, le=0.1)

    @property
    def half_width(self) -> float:
        return 0.0


Tool = Annotated[Board | Stick, Field(discriminator="kind")]


class Setup(Strict):
    """What is known about the picture and the robot. A plan needs none of it."""

    camera: Camera | None = None
    image_width_m: float | None = Field(default=None, ge=0.05, le=10)
    workspace: Workspace | None = None
    table_z: float = Field(default=0.0, ge=-10, le=10)
    tool: Tool | None = None
