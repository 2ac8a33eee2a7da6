"""Holds back what seems to leap away, and withholds it if the leap is large and its picture stays the same.

A network can lose sight of a pole for a frame, and report the wall behind it.
"""

from typing import NamedTuple

import cv2
import numpy as np

from thermal_depth.imaging.resize import shrink_grey
from thermal_depth.message_fields import SECOND
from thermal_depth.scale.fit import NoScale

GRID = (128, 96)
LARGEST_JUMP = 0.1  # in log depth
RECEDING = 0.5  # log depth per second, at which a thing that stays away is believed
SAME_PICTURE = 12  # grey levels
LONGEST_GAP = 0.25  # seconds
WHOLE_SCENE = 0.75  # of the pixels that have a depth


class Seen(NamedTuple):
    stamp: int
    nearness: np.ndarray  # the log of inverse depth
    picture: np.ndarray
    is_firm: bool


class JumpGuard:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._earlier: Seen | None = None

    def __call__(self, inverse: np.ndarray, picture: np.ndarray, stamp: int, is_firm: bool) -> np.ndarray:
        """`inverse` as far as it can be believed. `picture` is the 8-bit frame that it lines up with.

        Between two firm fits, the whole scene may change its scale at once. Otherwise that raises NoScale.
        """
        nearness = np.log(cv2.resize(inverse, GRID, interpolation=cv2.INTER_NEAREST_EXACT))
        small = shrink_grey(picture, GRID)
        earlier, self._earlier = self._earlier, Seen(stamp, nearness, small, is_firm)
        if earlier is None or not 0 < (seconds := (stamp - earlier.stamp) / SECOND) <= LONGEST_GAP:
            return inverse
        change = (nearness - earlier.nearness)[::2, ::2]
        if not (known := np.isfinite(change)).any():
            return inverse
        rescaling = np.median(change[known]) if is_firm and earlier.is_firm else 0
        if -LARGEST_JUMP < rescaling < 0:  # so little is the fit's noise, and is spread out like any small leap
            rescaling = 0
        expected = earlier.nearness + np.float32(rescaling - RECEDING * seconds)
        was_seen_to_go = cv2.absdiff(small, earlier.picture) >= SAME_PICTURE
        expected[was_seen_to_go & ~(nearness >= expected - LARGEST_JUMP)] = np.nan
        leap, answered = np.fmax(expected - nearness, 0), np.count_nonzero(np.isfinite(nearness))
        np.fmax(nearness, expected, out=nearness)
        if np.count_nonzero(leap > LARGEST_JUMP) > WHOLE_SCENE * answered:
            raise NoScale("the whole scene leapt away, and many of the anchor's points disagree; check the extrinsics")
        leap[leap > LARGEST_JUMP] = np.nan
        return inverse * cv2.resize(np.exp(leap), inverse.shape[::-1])
