"""Restyles a colour picture as night, rain, fog or glare. Nothing moves, so its depth stays true."""

from collections.abc import Callable
from random import Random

import cv2
import numpy as np

Restyle = Callable[[np.ndarray, np.ndarray, Random], np.ndarray]  # float RGB from 0 to 255, relative depth


def _glow(shape: tuple[int, ...], x: float, y: float, radius: float) -> np.ndarray:
    """A soft spot of light; its place and size are shares of the picture."""
    across = np.exp(-(((np.linspace(0, 1, shape[1]) - x) / radius) ** 2))
    down = np.exp(-(((np.linspace(0, 1, shape[0]) - y) * shape[0] / shape[1] / radius) ** 2))
    return np.outer(down, across).astype(np.float32)[..., None]


def _night(picture: np.ndarray, depth: np.ndarray, rng: Random) -> np.ndarray:
    headlamp = rng.choice((0, 0.3, 0.8)) * _glow(picture.shape, 0.5, 0.65, rng.uniform(0.15, 0.4)) / (1 + depth**2)
    picture = picture * (0.25 * rng.random() ** 2 + headlamp)
    for _ in range(rng.randint(0, 3)):
        picture += 300 * _glow(picture.shape, rng.random(), 0.6 * rng.random(), rng.uniform(0.005, 0.03))
    grain = np.random.default_rng(rng.getrandbits(32)).standard_normal((*picture.shape[:2], 1), np.float32)
    return picture + rng.uniform(1, 6) * grain


def _fog(picture: np.ndarray, depth: np.ndarray, rng: Random, density: float = 1.0) -> np.ndarray:
    clearness = np.exp(-depth * np.float32(density * rng.uniform(0.4, 2.5)))
    return picture * clearness + rng.uniform(120, 225) * (1 - clearness)


def _rain(picture: np.ndarray, depth: np.ndarray, rng: Random) -> np.ndarray:
    height, width = picture.shape[:2]
    picture = _fog(picture * rng.uniform(0.6, 0.9), depth, rng, density=0.2)
    streaks, drops, slant = (
        np.zeros((height, width), np.float32),
        np.zeros((height, width), np.float32),
        rng.gauss(0, 0.25),
    )
    for _ in range(rng.randint(40, 200)):
        x, y, length = rng.randrange(width), rng.randrange(height), height * rng.uniform(0.03, 0.12)
        cv2.line(streaks, (x, y), (int(x + slant * length), int(y + length)), (rng.uniform(15, 70),))
    for _ in range(rng.randint(0, 14)):  # on the lens
        cv2.circle(drops, (rng.randrange(width), rng.randrange(height)), int(width * rng.uniform(0.01, 0.07)), (1,), -1)
    wet = cv2.blur(drops, (5, 5))
    return cv2.blendLinear(picture, cv2.blur(picture, (width // 12 | 1,) * 2), 1 - wet, wet) + streaks[..., None]


def _glare(picture: np.ndarray, depth: np.ndarray, rng: Random) -> np.ndarray:
    x, y, radius = rng.random(), 0.6 * rng.random(), rng.uniform(0.05, 0.3)
    veil = 400 * _glow(picture.shape, x, y, radius) + rng.uniform(30, 130) * _glow(picture.shape, x, y, 3 * radius)
    return picture * rng.uniform(0.4, 1) + veil


STYLES: dict[str, Restyle] = {"night": _night, "rain": _rain, "fog": _fog, "glare": _glare}


def restyle(rgb: np.ndarray, depth: np.ndarray, style: str, rng: Random) -> np.ndarray:
    """`depth` sets how fog and lamplight fall off. It may be sparse (NaN), and infinite for the sky."""
    measured = depth[::4, ::4][np.isfinite(depth[::4, ::4])]
    relative = depth / (np.median(measured) if measured.size else 1)
    relative = np.nan_to_num(relative, nan=1, posinf=50).astype(np.float32)[..., None]
    return np.clip(STYLES[style](rgb.astype(np.float32), relative, rng), 0, 255).astype(np.uint8)
