"""Counting the objects that were found."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from keyplan.core.arrays import Floats


@dataclass(frozen=True)
class Tally:
    matched: int = 0
    expected: int = 0
    reported: int = 0

    def __add__(self, other: Self) -> "Tally":
        return Tally(self.matched + other.matched, self.expected + other.expected, self.reported + other.reported)

    @property
    def recall(self) -> float:
        return self.matched / max(self.expected, 1)

    @property
    def precision(self) -> float:
        return self.matched / max(self.reported, 1)

    def __str__(self) -> str:
        return f"recall {self.recall:.1%}, precision {self.precision:.1%} ({self.expected} objects)"


def pair_up(misses: Floats) -> dict[int, int]:
    """Which reported object (column) is which expected one (row), where `misses` are in units of the tolerance."""
    rows, columns = linear_sum_assignment(np.minimum(misses, 10))
    return {int(row): int(column) for row, column in zip(rows, columns, strict=True) if misses[row, column] <= 1}
