"""A scene: convex solids with materials, in metres, z up, standing on z = 0."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np

from thermal_depth.simulation import textures

BOX, ROUNDED, CYLINDER, BALL, FOLIAGE = range(5)
Triple = tuple[float, float, float]
Span = tuple[float, float]

SOLID = np.dtype(
    [("shape", "i4"), ("material", "i4"), ("centre", "f4", 3), ("half", "f4", 3), ("yaw", "f4"), ("tilt", "f4")]
)
MATERIAL = np.dtype(
    [
        ("warmth", "f4"),  # kelvin above the air
        ("warmth_pattern", "f4"),  # kelvin between the texture's darkest and brightest
        ("absorption", "f4"),  # share of the sun's heating
        ("gloss", "f4"),  # reflectivity face on; in the thermal band, one minus the emissivity
        ("glow", "f4"),
        ("colour", "f4", 3),
        ("accent", "f4", 3),
        ("texture", "i4"),
        ("period", "f4"),  # metres; 0 stretches the texture over each face
    ]
)


class Climate(NamedTuple):
    """The light and heat that fall on a scene."""

    light: Triple  # where the sun or the lamp is, from the camera
    is_sun: bool
    direct: float  # share of the visible light that casts shadows
    heating: float  # kelvin gained by a black surface that faces the light
    sky: float  # kelvin at the zenith, or of the ceiling, above the air
    rise: float  # kelvin per metre of height
    mottle: float  # kelvin of slow variation over each surface
    visibility: float  # metres
    sky_family: int = 0  # of the sky's texture, by its place in textures.FAMILIES


class Viewpoints(NamedTuple):
    """Where a camera may be, and where it looks. Pitch is in radians, positive down."""

    x: Span
    y: Span
    z: Span
    yaw: Span
    pitch: Span


@dataclass
class Scene:
    rng: Random
    climate: Climate
    contrast: float = 1.0  # kelvin between unheated objects
    viewpoints: list[Viewpoints] = field(default_factory=list)
    lane: Triple = (0, 0, 0)  # length along x, half width and height of a path that is free to fly
    walls: list[tuple["Spot", float, float]] = field(default_factory=list)  # each one's start, length and height
    solids: list[tuple] = field(default_factory=list)
    materials: list[tuple] = field(default_factory=list)

    def material(
        self,
        *families: str,
        period: Span = (0.3, 2.0),
        pattern: float | None = None,
        warmth: float = 0.0,
        gloss: float | None = None,
        glow: float = 0.0,
        brightness: float | None = None,
    ) -> int:
        """A random material with a texture from one of `families`; `pattern` is its strength, from 0 to 1."""
        rng = self.rng
        pattern = rng.random() ** 2 if pattern is None else pattern
        colour, other = self._colour(brightness), self._colour(None)
        self.materials.append(
            (
                warmth + rng.gauss(0, self.contrast),
                pattern * rng.gauss(0, 1.5 * self.contrast) + 0.15 * warmth * rng.uniform(-1, 1),
                rng.uniform(0.3, 1),
                0.02 + 0.4 * rng.random() ** 6 if gloss is None else gloss,
                glow,
                colour,
                [own + pattern * (new - own) for own, new in zip(colour, other, strict=True)],
                textures.pick(rng, rng.choice(families or ("grain", "clouds"))),
                rng.uniform(*period),
            )
        )
        return len(self.materials) - 1

    def _colour(self, brightness: float | None) -> list[float]:
        grey = 0.01 + 0.9 * self.rng.random() ** 2 if brightness is None else brightness
        saturation = self.rng.random() ** 2
        return [grey * (1 - saturation * self.rng.random()) for _ in range(3)]

    def at(self, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> "Spot":
        return Spot(self, x, y, z, yaw)

    def changed(self) -> None:
        """Call after adding to a scene that has been rendered."""
        self.__dict__.pop("tables", None)

    @cached_property
    def tables(self) -> tuple[np.ndarray, np.ndarray]:
        """The finished scene's solids and materials, as the renderer reads them."""
        return np.array(self.solids, SOLID), np.array(self.materials, MATERIAL)


class Spot(NamedTuple):
    """A place and heading in a scene, so that an object is built in its own coordinates."""

    scene: Scene
    x: float
    y: float
    z: float
    yaw: float

    def at(self, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> "Spot":
        return Spot(self.scene, *self._world(x, y, z), self.yaw + yaw)

    def add(self, shape: int, base: Triple, size: Triple, material: int, yaw: float = 0, tilt: float = 0) -> None:
        """A solid whose underside's middle is at `base`. `tilt` then turns it about its centre and its own y axis."""
        centre = self._world(base[0], base[1], base[2] + size[2] / 2)
        self.scene.solids.append(
            (shape, material, centre, (size[0] / 2, size[1] / 2, size[2] / 2), self.yaw + yaw, tilt)
        )

    def _world(self, x: float, y: float, z: float) -> Triple:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return self.x + cos * x - sin * y, self.y + sin * x + cos * y, self.z + z
