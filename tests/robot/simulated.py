"""A simulated table that outlives its daemon: it is rebuilt from the strokes in the arm's journal."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from keyplan.simulation.robot import rig_for
from keyplan.simulation.trial import Trial
from tests.robot.fakes import JournalArm, is_stroke, read_journal

TASK = "cube-collection"


def strokes(journal):
    return [(*entry["start"][:2], *entry["end"][:2]) for entry in read_journal(journal) if entry["event"] == "stroke"]


def replayed(journal):
    trial = Trial(TASK, 1)
    for stroke in strokes(Path(journal)):
        trial.push(*np.reshape(stroke, (2, 2)))
    return trial


def lasting_rig(journal):
    trial = replayed(journal)

    class PushingArm(JournalArm):
        def start_move(self, target, speed):
            if is_stroke(self.at, target):
                trial.push(np.array([self.at.x, self.at.y]), np.array([target.x, target.y]))
            super().start_move(target, speed)

    return replace(rig_for(trial), arm=PushingArm(journal))
