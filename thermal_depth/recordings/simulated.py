"""A simulated flight as a recording."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from thermal_depth.message_fields import SECOND
from thermal_depth.readings import READINGS
from thermal_depth.recordings.recording import PERIOD, Picture, Recording, Sensed
from thermal_depth.simulation.flight import Capture, Flight
from thermal_depth.simulation.instruments import FRAMES, measure


class SimulatedRecording(Recording):
    def __init__(self, flight: Flight, frames: int, weather: str = "day", step: int = 1) -> None:
        self._flight, self._weather, self._step = flight, weather, step
        self.counts, self.sensors = dict.fromkeys(("thermal", "rgb", "depth"), frames), dict.fromkeys(READINGS, frames)
        self.rig = replace(flight.rig.calibration, frames=FRAMES)

    def entries(self) -> Iterator[Picture | Sensed]:
        flight = self._flight
        for index in range(0, self.counts["thermal"] * self._step, self._step):
            capture, stamp = cache(partial(flight.capture, index, self._weather)), SECOND + index * PERIOD
            for topic, kind in READINGS.items():
                yield Sensed(
                    topic, stamp, partial(measure, kind, flight.scene, flight.rig.thermal, flight.pose(index), stamp)
                )
            for stream in self.counts:
                yield Picture(stream, f"{index:06d}", stamp, partial(_part, capture, stream))


def _part(capture: Callable[[], Capture], stream: str) -> np.ndarray:
    return getattr(capture(), stream)
