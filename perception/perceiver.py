"""Perception's entry point: a frame to a scene, and that scene through the frames that follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from keyplan.core.arrays import Floats
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene, SceneObject
from keyplan.perception import naming
from keyplan.perception.clip import load_clip
from keyplan.perception.recognising import cues
from keyplan.perception.recognising.judge import Judge
from keyplan.perception.recognising.recognition import Recognition
from keyplan.perception.sam import load_segmenter
from keyplan.perception.seeing.blobs import Blob
from keyplan.perception.seeing.segmentation import find_blobs
from keyplan.perception.seeing.sight import Sight, look
from keyplan.perception.tracking.claims import Tracking


@dataclass(frozen=True)
class Tracked:
    scene: Scene
    changed: bool
    """Something was added or removed, or is far from anything that the push explains."""


class Perceiver:
    """Holds the models and nothing else, so one serves any number of episodes and threads."""

    def __init__(self) -> None:
        self._clip, self._segmenter = load_clip(), load_segmenter()
        cues.descriptions(self._clip)

    def perceive(self, frame: Frame) -> Scene:
        view, sight = frame.view, look(frame, frame.view)
        blobs = find_blobs(sight)
        things = self._recognise(sight, blobs, blobs)
        if not view.metric:
            factor = naming.guess_scale(things)
            view, things = view.rescaled(factor), [naming.rescaled(thing, factor) for thing in things]
        empty = Scene(view=view, objects=())
        return naming.extended(empty, things, after=empty)

    def track(self, frame: Frame, previous: Scene, predicted: Mapping[str, Floats]) -> Tracked:
        """Measures the objects of `previous` again. `predicted`, their expected points by id, only tells them apart."""
        sight = look(frame, previous.view)
        blobs = find_blobs(sight, [thing.rgb for thing in previous.objects if thing.kind == "granular"])
        tracking = Tracking(sight, blobs, previous, predicted)
        new = self._recognise(sight, blobs, tracking.unexplained) if tracking.unexplained else []
        scene, added = tracking.scene(new)
        return Tracked(naming.extended(scene, added, after=previous), bool(added) or tracking.surprised(scene))

    def _recognise(self, sight: Sight, blobs: list[Blob], wanted: Sequence[Blob]) -> list[SceneObject]:
        return Recognition(Judge(sight, blobs, self._clip, self._segmenter), wanted).things()
