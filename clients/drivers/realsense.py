"""A RealSense depth camera, or a recording of one, with depth aligned to colour."""

import time
from typing import Any

import numpy as np
from pydantic import PositiveInt, validate_call

from keyplan.clients.hardware import Camera, Capture, HardwareError, import_sdk
from keyplan.core.setup import Camera as CameraModel

WARM_UP_FRAMES = 30
"""Auto-exposure settles over about this many."""
FLUSHED_FRAMES = 3
"""Each stream must advance this often before a frame counts as new: a set can repeat one stream's old frame."""
PATIENCE_S = 5.0


class RealSense(Camera):
    """`serial` picks one of several cameras; `recording` plays a .db3 file in place of a camera."""

    @validate_call
    def __init__(
        self,
        serial: str | None = None,
        width: PositiveInt = 640,
        height: PositiveInt = 480,
        fps: PositiveInt = 30,
        recording: str | None = None,
    ) -> None:
        self._serial, self._size, self._fps, self._recording = serial, (width, height), fps, recording

    def connect(self) -> None:
        rs = self._rs = import_sdk("pyrealsense2", "realsense")
        self._pipeline, self._align = rs.pipeline(), rs.align(rs.stream.color)
        try:
            self._profile = self._pipeline.start(self._configuration())
        except RuntimeError as error:
            remedy = "Check its USB 3 cable, its serial, and that it offers this width, height and fps"
            raise HardwareError(f"The RealSense did not start ({error}). {remedy}.") from None
        self._advance(0 if self._recording else WARM_UP_FRAMES)

    def close(self) -> None:
        self._pipeline.stop()

    def capture(self) -> Capture:
        asked = time.monotonic()
        frames = self._align.process(self._advance(FLUSHED_FRAMES))
        colour, depth = frames.get_color_frame(), frames.get_depth_frame()
        pixels = np.asarray(colour.get_data())
        rgb = pixels[..., ::-1] if colour.profile.format() == self._rs.format.bgr8 else pixels
        return Capture(rgb.copy(), np.array(depth.get_data()), asked)

    def intrinsics(self) -> CameraModel:
        lens = self._profile.get_stream(self._rs.stream.color).as_video_stream_profile().get_intrinsics()
        scale = self._profile.get_device().first_depth_sensor().get_depth_scale()
        return CameraModel(
            width=lens.width,
            height=lens.height,
            fx=lens.fx,
            fy=lens.fy,
            cx=lens.ppx,
            cy=lens.ppy,
            distortion=self._distortion(lens),
            depth_scale=float(f"{scale:.6g}"),
        )

    def _configuration(self) -> Any:
        rs = self._rs
        configuration = rs.config()
        if self._recording:
            configuration.enable_device_from_file(self._recording)
            return configuration
        if self._serial:
            configuration.enable_device(self._serial)
        configuration.enable_stream(rs.stream.color, *self._size, rs.format.rgb8, self._fps)
        configuration.enable_stream(rs.stream.depth, rs.format.z16, self._fps)
        return configuration

    def _advance(self, count: int) -> Any:
        """The first set in which both streams have changed `count` times since the call."""
        deadline = time.monotonic() + PATIENCE_S + count / self._fps
        colours, depths = set(), set()
        while (left := deadline - time.monotonic()) > 0:
            try:
                frames = self._pipeline.wait_for_frames(int(left * 1000) + 1)
            except RuntimeError:
                break
            colour, depth = frames.get_color_frame(), frames.get_depth_frame()
            if colour and depth:
                colours.add(colour.get_frame_number())
                depths.add(depth.get_frame_number())
                if min(len(colours), len(depths)) > count:
                    return frames
        raise HardwareError("The RealSense has stopped giving new colour and depth frames. Check its USB 3 cable.")

    def _distortion(self, lens: Any) -> tuple[float, ...]:
        """OpenCV's five coefficients, fitted to the SDK's own rays, since most of its lens models are not OpenCV's."""
        if not any(lens.coeffs):
            return ()
        rs, focal, principal = self._rs, np.array([lens.fx, lens.fy]), np.array([lens.ppx, lens.ppy])
        pixels = np.stack(np.meshgrid(np.linspace(0, lens.width, 13), np.linspace(0, lens.height, 11)), -1)
        pixels = pixels.reshape(-1, 2)
        rays = (pixels - principal) / focal
        if lens.model == rs.distortion.modified_brown_conrady:
            pixels = np.array([rs.rs2_project_point_to_pixel(lens, [x, y, 1]) for x, y in rays])
        else:
            rays = np.array([rs.rs2_deproject_pixel_to_point(lens, list(pixel), 1)[:2] for pixel in pixels])
        x, y = rays.T
        r2 = x * x + y * y
        along_x = np.column_stack([x * r2, x * r2**2, 2 * x * y, r2 + 2 * x * x, x * r2**3])
        along_y = np.column_stack([y * r2, y * r2**2, r2 + 2 * y * y, 2 * x * y, y * r2**3])
        shift = ((pixels - principal) / focal - rays).T.ravel()
        return tuple(np.linalg.lstsq(np.vstack([along_x, along_y]), shift)[0].round(7).tolist())
