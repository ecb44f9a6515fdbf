"""Any camera that OpenCV opens. It has no depth, and needs a calibration file."""

import time
from typing import Any

from pydantic import PositiveInt, validate_call

from keyplan.clients.hardware import Camera, Capture, HardwareError, import_sdk


class Webcam(Camera):
    """`device` is an index or a path. `buffered` frames are thrown away before each one that is used."""

    @validate_call
    def __init__(
        self, device: int | str = 0, width: PositiveInt = 640, height: PositiveInt = 480, buffered: PositiveInt = 6
    ) -> None:
        self._device = int(device) if str(device).isdecimal() else device
        self._size, self._buffered = (width, height), buffered
        self._video: Any = None

    def connect(self) -> None:
        cv2 = import_sdk("cv2", "camera")
        self._video = cv2.VideoCapture(self._device)
        if not self._video.isOpened():
            raise HardwareError("The webcam cannot be opened. Check `device`, and that no other program is using it.")
        self._video.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
        self._video.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
        self._video.set(cv2.CAP_PROP_AUTOFOCUS, 0)  # Focusing changes the focal length.

    def close(self) -> None:
        self._video.release()

    def capture(self) -> Capture:
        asked = time.monotonic()
        flushed = all(self._video.grab() for _ in range(self._buffered))
        got, bgr = self._video.read()
        if not (flushed and got):
            raise HardwareError("The webcam has stopped giving frames. Check its cable.")
        return Capture(bgr[..., ::-1].copy(), None, asked)
