"""A robot's TOML file, and the hardware that it names."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field, model_validator

from keyplan.clients.calibration_files import read_camera, read_text
from keyplan.clients.client import DEFAULT_URL
from keyplan.clients.drivers.registry import CODE, Made, make
from keyplan.clients.faults import FaultLatch
from keyplan.clients.hardware import Arm, Camera, Rig
from keyplan.clients.strokes import Motion
from keyplan.core.errors import InputError
from keyplan.core.paths import default_data_dir
from keyplan.core.setup import ROBOT_NAME, Setup, Strict, Workspace, at_most_metres
from keyplan.core.setup import Camera as CameraModel
from keyplan.core.validation import parse_json, validate

Size = Annotated[float, Field(gt=0), at_most_metres(1)]


class DriverSettings(BaseModel):
    """Its other keys go to the driver."""

    model_config = ConfigDict(extra="allow", frozen=True)

    driver: str


class CameraSettings(DriverSettings):
    intrinsics: Path | None = None
    pose: Path | None = None


class MountedBoard(Strict):
    kind: Literal["board"]
    width: Size
    thickness: Size
    length: Size


class MountedStick(Strict):
    kind: Literal["stick"]
    radius: Size
    length: Size


class RobotSettings(Strict):
    """Either `rig` gives a whole robot, as the simulator does, or its parts are listed one by one."""

    name: str = Field(pattern=ROBOT_NAME)
    server: str = DEFAULT_URL
    table_z: float | None = None
    rig: DriverSettings | None = None
    camera: CameraSettings | None = None
    arm: DriverSettings | None = None
    tool: Annotated[MountedBoard | MountedStick, Field(discriminator="kind")] | None = None
    workspace: Workspace | None = None
    motion: Motion = Motion()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        parts = {name: getattr(self, name) for name in ("camera", "arm", "tool", "workspace", "table_z")}
        if self.rig and (given := [name for name, value in parts.items() if value is not None]):
            raise ValueError(f"[rig] gives the whole robot; remove either it or {', '.join(given)}")
        parts |= {"motion.home": self.motion.home, "motion.reach": self.motion.reach}
        if not self.rig and (missing := [name for name, value in parts.items() if value is None]):
            raise ValueError(f"an arm has no default for {', '.join(missing)}")
        return self


@dataclass(frozen=True)
class RobotFile:
    """Paths in the file are relative to its folder. A robot's fault and lock go by its name, in the data folder."""

    path: Path
    settings: RobotSettings

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            remedy = "Text needs straight quotes, a Windows path single ones, and a number a decimal point"
            raise InputError(CODE, f"{path} is not TOML: {error}. {remedy}.") from None
        return cls(path, validate(RobotSettings, fields, str(path), CODE))

    @property
    def latch(self) -> FaultLatch:
        return FaultLatch(self._state("fault"))

    @property
    def pose_file(self) -> Path:
        named = self.settings.camera and self.settings.camera.pose
        return self._beside(named or Path(f"{self.path.stem}-pose.json"))

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keeps a second daemon on this machine away from the arm."""
        try:
            held = FileLock(self._state("lock")).acquire(blocking=False)
        except Timeout:
            raise InputError("robot_busy", f"Another daemon is driving {self.settings.name}; stop it first.") from None
        with held:
            yield

    def camera(self) -> Camera:
        return self._whole.camera if self._whole else self._make(Camera, "camera")  # type: ignore[type-abstract]

    def arm(self) -> Arm:
        return self._whole.arm if self._whole else self._make(Arm, "arm")  # type: ignore[type-abstract]

    def setup(self, camera: Camera) -> Setup:
        """The camera must be connected, since it may hold the calibration."""
        if self._whole:
            return self._whole.setup
        assert self.settings.tool
        fields = self.settings.model_dump(include={"table_z", "workspace"})
        fields |= {"camera": self._posed(self.lens(camera)), "tool": self.settings.tool.model_dump(exclude={"length"})}
        return validate(Setup, fields, str(self.path), CODE)

    @property
    def tool_length(self) -> float:
        if self._whole:
            return self._whole.tool_length
        assert self.settings.tool
        return self.settings.tool.length

    @contextmanager
    def connected(self) -> Iterator[Rig]:
        camera, arm = self.camera(), self.arm()
        with camera, arm:
            yield Rig(camera, arm, self.setup(camera), self.tool_length)

    def lens(self, camera: Camera) -> CameraModel:
        """From the calibration file, or else from the device; the depth scale is always the device's."""
        own, file = camera.intrinsics(), self.settings.camera and self.settings.camera.intrinsics
        if file:
            return read_camera(self._beside(file)).model_copy(update={"depth_scale": own.depth_scale} if own else {})
        if own is None:
            raise InputError(CODE, "This camera holds no calibration. Name its file as `intrinsics` under [camera].")
        return own

    @cached_property
    def _whole(self) -> Rig | None:
        return self._make(Rig, "rig") if self.settings.rig else None

    def _posed(self, lens: CameraModel) -> CameraModel:
        if not self.pose_file.exists():
            if lens.camera_to_world and not (self.settings.camera and self.settings.camera.pose):
                return lens
            detail = f"The camera's pose, {self.pose_file}, is missing. Run `keyplan robot calibrate {self.path}`."
            raise InputError("not_calibrated", detail)
        what = f"The pose {self.pose_file}"
        stored = parse_json(read_text(self.pose_file), what, CODE)
        if not (isinstance(stored, dict) and stored.get("camera_to_world")):
            raise InputError(CODE, f'{what} must hold {{"camera_to_world": four rows of four numbers}}.')
        return validate(CameraModel, lens.model_dump() | {"camera_to_world": stored["camera_to_world"]}, what, CODE)

    def _make(self, kind: type[Made], section: str) -> Made:
        settings: DriverSettings = getattr(self.settings, section)
        return make(kind, section, settings.driver, settings.model_extra or {}, self.path.resolve().parent)

    def _beside(self, path: Path) -> Path:
        return self.path.parent / path.expanduser()

    def _state(self, suffix: str) -> Path:
        return default_data_dir() / "robots" / f"{self.settings.name}.{suffix}"
