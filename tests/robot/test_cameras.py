import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from keyplan.clients.drivers.realsense import RealSense
from keyplan.clients.drivers.webcam import Webcam
from keyplan.clients.hardware import HardwareError
from keyplan.core.decode import make_frame
from keyplan.core.setup import Setup

SIZE = (160, 120)
COEFFICIENTS = [-0.055, 0.065, -0.0005, 0.0006, -0.021]


@pytest.fixture
def rs(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))  # The SDK keeps a usage report there.
    return pytest.importorskip("pyrealsense2", exc_type=ImportError)


def lens(rs, focal, coefficients):
    intrinsics = rs.intrinsics()
    intrinsics.width, intrinsics.height = SIZE
    intrinsics.fx, intrinsics.fy, intrinsics.ppx, intrinsics.ppy = focal, focal, 79.5, 59.5
    intrinsics.model, intrinsics.coeffs = rs.distortion.inverse_brown_conrady, coefficients
    return intrinsics


def record(rs, path, frames=20):
    """A D405-like camera, whose depth sensor sees more widely than its colour one, over a block on a table."""
    device, streams = rs.software_device(), []
    for uid, (name, kind, layout, depth, intrinsics) in enumerate(
        [
            ("Depth", rs.stream.depth, rs.format.z16, 2, lens(rs, 100, [0] * 5)),
            ("Color", rs.stream.color, rs.format.rgb8, 3, lens(rs, 150, COEFFICIENTS)),
        ]
    ):
        sensor, stream = device.add_sensor(name), rs.video_stream()
        stream.type, stream.uid, stream.fmt, stream.bpp, stream.fps = kind, uid, layout, depth, 30
        stream.width, stream.height, stream.intrinsics = *SIZE, intrinsics
        streams.append((sensor, sensor.add_video_stream(stream, True), depth))
    streams[0][0].add_read_only_option(rs.option.depth_units, 0.0001)
    together = rs.extrinsics()
    together.rotation, together.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
    streams[0][1].register_extrinsics_to(streams[1][1], together)
    recorder = rs.recorder(str(path), device)
    for sensor, profile, _ in streams:
        sensor.open(profile)
        sensor.start(lambda frame: None)
    for number in range(frames):
        depth, colour = np.full(SIZE[::-1], 5000, np.uint16), np.full((*SIZE[::-1], 3), number * 5, np.uint8)
        depth[50:70, 100:120], colour[45:75, 110:140] = 4700, (255, 0, 0)
        for (sensor, profile, pixel_bytes), pixels in zip(streams, (depth, colour), strict=True):
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride = pixels, pixel_bytes, SIZE[0] * pixel_bytes
            frame.timestamp, frame.domain, frame.frame_number = (
                number * 33.3,
                rs.timestamp_domain.hardware_clock,
                number,
            )
            frame.profile, frame.depth_units = profile.as_video_stream_profile(), 0.0001
            sensor.on_video_frame(frame)
        time.sleep(1 / 30)
    for sensor, _, _ in streams:
        sensor.stop()
        sensor.close()
    del recorder


def test_a_realsense_recording_gives_aligned_fresh_frames_and_its_own_lens(rs, tmp_path):
    record(rs, tmp_path / "table.db3")
    with RealSense(recording=str(tmp_path / "table.db3")) as camera:
        asked = time.monotonic()
        first, second, model = camera.capture(), camera.capture(), camera.intrinsics()
    assert asked <= first.taken_at < second.taken_at
    assert first.rgb[0, 0, 0] != second.rgb[0, 0, 0]
    block = first.rgb[..., 0].astype(int) - first.rgb[..., 2] > 200
    assert block.sum() == 900 and (first.depth[block] == 4700).mean() > 0.9
    assert model.depth_scale == 0.0001
    view = make_frame(first.rgb, first.depth, Setup(camera=model)).view
    assert view.eye[2] == pytest.approx(0.5, abs=0.001)
    for pixel in ([0, 0], [159, 119], [30, 100]):
        ray = view.rays(pixel) @ view.camera_to_world[:3, :3]
        assert ray == pytest.approx(rs.rs2_deproject_pixel_to_point(lens(rs, 150, COEFFICIENTS), pixel, 1), abs=2e-4)


def test_a_missing_recording_is_a_message(rs, tmp_path):
    with pytest.raises(HardwareError, match="did not start"):
        RealSense(recording=str(tmp_path / "none.db3")).connect()


def test_a_webcam_skips_its_buffer_and_gives_rgb(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "table.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, SIZE)
    for bgr in [(255, 0, 0)] * 6 + [(0, 0, 255)]:
        video.write(np.full((*SIZE[::-1], 3), bgr, np.uint8))
    video.release()
    with Webcam(str(tmp_path / "table.avi")) as camera:
        assert camera.capture().rgb[60, 80] == pytest.approx((255, 0, 0), abs=4)
        with pytest.raises(HardwareError, match="stopped giving frames"):
            camera.capture()
    with pytest.raises(HardwareError, match="cannot be opened"):
        Webcam(str(tmp_path / "none.avi")).connect()


def test_the_sdk_takes_the_live_configuration(rs, monkeypatch):
    def start(configuration):
        assert isinstance(configuration, rs.config)
        raise RuntimeError("No device connected")

    monkeypatch.setattr(rs, "pipeline", lambda: SimpleNamespace(start=start))
    with pytest.raises(HardwareError, match="No device connected"):
        RealSense(serial="123", width=848).connect()
