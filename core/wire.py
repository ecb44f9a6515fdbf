"""What travels over HTTP. Positions are world metres, `None` without a scale; pixels are the upload's, as displayed."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from keyplan.core.errors import InputError
from keyplan.core.grasps import Grasp, Gripper, Use
from keyplan.core.hands import Contact, Hand
from keyplan.core.scene import Kind
from keyplan.core.setup import ROBOT_NAME, Row, Setup, Strict, Tool

Point = tuple[float, float]
Instruction = Annotated[str, Field(min_length=1, max_length=2000)]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Failure(BaseModel):
    code: str
    detail: str


class TargetRequest(Strict):
    """Bring the point of an object that is now at `from` to `to`; or the same in pixels."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    from_: Point | None = Field(default=None, alias="from")
    to: Point | None = None
    from_pixel: Point | None = None
    to_pixel: Point | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not ((self.from_ and self.to) or (self.from_pixel and self.to_pixel)):
            raise ValueError("give from and to, or from_pixel and to_pixel")
        return self


class Task(Strict):
    """What a plan or an episode is asked to do."""

    instruction: Instruction | None = None
    targets: list[TargetRequest] | None = Field(default=None, min_length=1, max_length=256)
    avoid: list[Instruction] = Field(default=[], max_length=32, description='Not to be touched: "the blue cube".')
    tolerance: float | None = Field(default=None, ge=0.0005, le=0.5, description="Metres within which a target holds.")
    setup: Setup = Setup()
    seed: int = Field(default=0, ge=0, lt=2**63)

    def _goals(self) -> int:
        return bool(self.instruction and self.instruction.strip()) + bool(self.targets)

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if self._goals() != 1:
            raise ValueError("give either an instruction or targets")
        return self


class GraspTask(Task):
    """What a grasp is asked for. Its gripper is what tells it from a push's task."""

    gripper: Gripper


class HandTask(Task):
    """What a hand grasp is asked for. Its hand is what tells it from a push's task."""

    hand: Hand
    mass: float | None = Field(default=None, ge=0.001, le=10, description="Kilograms.")

    def check_files(self, *, shape: bool, image: bool, depth: bool) -> None:
        """Given which files came with it. Only a picture's task has a camera."""
        if shape and (image or depth or self.setup != Setup()):
            raise InputError("invalid_request", "Send a shape alone, or else an image with its depth and setup.")
        if not (shape or (image and depth and self.setup.camera)):
            detail = "Send a shape (PLY, OBJ, STL or GLB), or an image with its depth and a setup that has the camera."
            raise InputError("invalid_request", detail)


class ObjectResult(BaseModel):
    id: str
    kind: Kind
    color: str
    pixel: Point
    position: Point | None
    point_pixels: list[Point] = Field(description="Its outline, its centre line (rope) or its grains.")


class KeypointResult(BaseModel):
    label: str
    object: str
    pixel: Point
    position: Point | None


class TargetResult(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    object: str
    from_pixel: Point
    to_pixel: Point
    from_: Point | None = Field(alias="from")
    to: Point | None


class Push(BaseModel):
    """A straight stroke of the tool's centre."""

    start: Point | None
    end: Point | None
    start_pixel: Point
    end_pixel: Point


class Exchange(BaseModel):
    """What an interpreter was asked, without the pictures, and what it answered."""

    prompt: str
    reply: str
    examples: list[str] = Field(default=[], description="The names of the retrieved examples.")
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class PlanResult(BaseModel):
    interpreter: str
    objects: list[ObjectResult]
    keypoints: list[KeypointResult]
    specification: str
    exchange: Exchange | None = None
    targets: list[TargetResult]
    avoided: list[str] = Field(default=[], description="The ids of the objects that must not be touched.")
    tool: Tool
    pushes: list[Push]
    predicted: list[ObjectResult] = Field(default=[], description="The movable objects after the pushes.")
    timings: dict[str, float]


class ThingResult(ObjectResult):
    name: str = Field(description="What it is taken for, such as hammer or mug.")


class GraspResult(PlanResult):
    """It has no keypoints, targets or pushes. A question has `uses` and no grasps."""

    objects: list[ThingResult]  # type: ignore[assignment]
    tool: Gripper  # type: ignore[assignment]
    grasps: list[Grasp] = Field(description="Best first.")
    uses: list[Use] = []


class HandResult(PlanResult):
    """A closed hand, in the shape's frame, or in the world's for a picture. It has no objects, targets or pushes."""

    objects: list[ObjectResult] = Field(default_factory=list)
    keypoints: list[KeypointResult] = Field(default_factory=list)
    targets: list[TargetResult] = Field(default_factory=list)
    pushes: list[Push] = Field(default_factory=list)
    tool: Hand = Hand()  # type: ignore[assignment]
    pose: tuple[Row, Row, Row, Row] = Field(description="Palm to shape. The fingers point along z; the palm faces -y.")
    joints: dict[str, float] = Field(description="The 22 finger joints, in radians.")
    contacts: list[Contact]
    part: str | None = Field(description="The part that is held.")
    forbidden: list[str] = Field(description="The parts that were kept clear of, in the instruction's words.")
    clearance: float | None = Field(description="Metres from the hand to the nearest of them; null if there is none.")
    stable: bool = Field(description="Whether it withstood all six pulls in simulation.")
    holds: int = Field(description="How many of the six it withstood.")
    mass: float = Field(description="The kilograms that it was tested with.")


class Plan(BaseModel):
    id: str
    status: Status
    stage: str | None = None
    instruction: str | None = None
    created_at: datetime
    error: Failure | None = None
    result: PlanResult | GraspResult | HandResult | None = None

    @property
    def grasps(self) -> list[Grasp]:
        """Best first; empty unless this is a grasp that succeeded."""
        return self.result.grasps if isinstance(self.result, GraspResult) else []

    @property
    def hand(self) -> HandResult | None:
        """The result, if this is a hand grasp that succeeded."""
        return self.result if isinstance(self.result, HandResult) else None


class EpisodeRequest(Task):
    """With `robot`, that robot's daemon carries the episode out, and its setup is the default."""

    max_pushes: int = Field(default=20, ge=0, le=1000)
    model: str | None = Field(
        default=None,
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}(@[0-9]{1,6})?$",
        description="Dynamics from `keyplan adapt` or `keyplan train`: NAME for its latest version, or NAME@VERSION.",
    )
    robot: str | None = Field(default=None, pattern=ROBOT_NAME)
    explore: bool = Field(default=False, description="In place of a goal: `max_pushes` varied pushes to adapt on.")

    def _goals(self) -> int:
        return super()._goals() + self.explore


class Step(BaseModel):
    """The answer to one frame of an episode."""

    step: int
    status: Literal["planning", "push", "succeeded", "failed"]
    push: Push | None = None
    error: Failure | None = None
    timings: dict[str, float] = {}


class StepRecord(Step):
    """A step with what was seen and what its push was expected to do (`result.predicted`)."""

    result: PlanResult | None = None
    observed: list[dict[str, Any]] = Field(default=[], description="The movable objects as measured, in metres.")


class Episode(BaseModel):
    id: str
    status: Status
    request: EpisodeRequest
    created_at: datetime
    next_step: int = 0
    error: Failure | None = None
    steps: list[StepRecord] = []


class Robot(BaseModel):
    """A daemon that has registered; `episode` is the one that it should carry out now."""

    name: str
    setup: Setup
    online: bool
    episode: str | None = None
