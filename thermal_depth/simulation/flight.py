"""A simulated flight of a rig with a thermal and a colour camera."""

import math
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

import numpy as np

from thermal_depth.geometry.camera import Camera
from thermal_depth.geometry.rig import Rig
from thermal_depth.imaging.weather import restyle
from thermal_depth.settings import FlightSettings
from thermal_depth.simulation.indoors import corridor
from thermal_depth.simulation.outdoors import street, woodland
from thermal_depth.simulation.render import Renderer, pose_at
from thermal_depth.simulation.scene import Scene
from thermal_depth.simulation.sensors import Microbolometer, photograph

PLACES = {"street": street, "corridor": corridor, "woodland": woodland}
RATE = 30.0
LAP_FRAMES = 1800


class Capture(NamedTuple):
    thermal: np.ndarray  # uint16
    rgb: np.ndarray
    depth: np.ndarray  # the thermal camera's, in metres; infinite for the sky
    rgb_depth: np.ndarray
    pose: np.ndarray  # the thermal camera's optical frame to the world


@dataclass(frozen=True)
class SimulatedRig:
    thermal: Camera = Camera(640, 512, 520.0, 520.0, 319.5, 255.5)
    rgb: Camera = Camera(640, 480, 470.0, 470.0, 319.5, 239.5)
    baseline: float = 0.1  # metres from the thermal camera to the colour one, on its right
    sensor: Microbolometer = Microbolometer()

    def scaled(self, width: int) -> "SimulatedRig":
        """The same lenses on sensors that are `width` pixels wide."""
        thermal, rgb = (each.resized(width, each.height * width // each.width) for each in (self.thermal, self.rgb))
        return replace(self, thermal=thermal, rgb=rgb)

    @property
    def calibration(self) -> Rig:
        return Rig(self.thermal, self.rgb, np.linalg.inv(self._thermal_from_rgb))

    @property
    def _thermal_from_rgb(self) -> np.ndarray:
        transform = np.eye(4)
        transform[0, 3] = self.baseline
        return transform

    def capture(self, scene: Scene, pose: np.ndarray, rng: Random, weather: str = "day") -> Capture:
        """`weather` is day, dark (no light at all), or a style of `imaging.weather`."""
        render = Renderer(scene, pose)
        seen, beside = render(self.thermal, pose), render(self.rgb, pose @ self._thermal_from_rgb)
        rgb = photograph(beside.colour, rng, exposure=0 if weather == "dark" else 0.22)
        if weather not in ("day", "dark"):
            rgb = restyle(rgb, beside.depth, weather, rng)
        return Capture(self.sensor(seen.kelvin, rng), rgb, seen.depth, beside.depth, pose)


class Flight:
    """Flies up and down a scene's free lane. A frame depends only on the seed and its index."""

    def __init__(self, seed: int, place: str = "street", rig: SimulatedRig | None = None) -> None:
        self.rig, self._seed = rig or SimulatedRig(), seed
        self.scene = PLACES[place](Random(f"flight {seed}"))

    @classmethod
    def from_settings(cls, settings: FlightSettings) -> "Flight":
        return cls(settings.seed, settings.place, SimulatedRig().scaled(settings.width))

    def pose(self, index: int) -> np.ndarray:
        length, half_width, height = self.scene.lane
        angle, seconds = 0.5 + 2 * math.pi * index / LAP_FRAMES, index / RATE
        x = length / 2 - (length / 2 - 1.5) * math.cos(angle)
        position = (x, -half_width * math.sin(angle), height * (1 + 0.06 * math.sin(0.9 * seconds)))
        heading = math.atan2(-0.08 * math.cos(angle), math.sin(angle)) + 0.12 * math.sin(0.7 * seconds)
        return pose_at(position, heading, 0.08 + 0.04 * math.sin(1.1 * seconds), 0.04 * math.sin(1.3 * seconds))

    def capture(self, index: int, weather: str = "day") -> Capture:
        return self.rig.capture(self.scene, self.pose(index), Random(f"{self._seed} {index}"), weather)
