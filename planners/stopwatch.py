"""Announces the pipeline's stages, and times them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str], None]
"""Called with a stage's name before it starts, and now and then while planning. Raising from it cancels the work."""


class Stopwatch:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.timings: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str, timing: str) -> Iterator[None]:
        self.progress(name)
        began = time.perf_counter()
        try:
            yield
        finally:
            self.timings[timing] = round(self.timings.get(timing, 0.0) + time.perf_counter() - began, 4)

    def pause(self) -> None:
        self.progress("planning")
