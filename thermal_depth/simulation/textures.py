"""Procedural surface patterns. Each tiles, and comes with smaller copies for distant surfaces."""

from collections.abc import Callable
from functools import cache
from random import Random

import cv2
import numpy as np

SIDE = 256
LEVELS = 7
VARIANTS = 16
Canvas = np.ndarray  # float32, SIDE x SIDE, about 0 to 1


def _noise(rng: Random, falloff: float = 1.0, stretch: float = 1.0) -> Canvas:
    white = np.random.default_rng(rng.getrandbits(32)).standard_normal((SIDE, SIDE))
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE) * stretch) + 1 / SIDE
    field = np.fft.irfft2(np.fft.rfft2(white) / frequency**falloff)
    return (0.5 + 0.2 * (field - field.mean()) / field.std()).astype(np.float32)


def _fill(canvas: Canvas, x: float, y: float, width: float, height: float, value: float, thickness: int = -1) -> None:
    cv2.rectangle(canvas, (int(x), int(y)), (int(x + width), int(y + height)), (value,), thickness)


def _clouds(rng: Random) -> Canvas:
    return _noise(rng, rng.uniform(1.7, 2.4))


def _grain(rng: Random) -> Canvas:
    return _noise(rng, rng.uniform(0.5, 1.4))


def _stains(rng: Random) -> Canvas:
    blots = (_noise(rng, rng.uniform(1.4, 2.2)) - rng.uniform(0.5, 0.75)) * rng.uniform(4, 30)
    return 0.7 * np.clip(blots, 0, 1) + 0.3 * _grain(rng)


def _courses(rng: Random, rows: int, columns: int, stagger: float, canvas: Canvas) -> Canvas:
    joint, unevenness = rng.choice((0.0, 0.1, 1.0)), rng.uniform(0.02, 0.5)
    faces, height, width = np.zeros_like(canvas), SIDE / rows, SIDE / columns
    for row in range(rows):
        for column in range(-1, columns):
            x = (column + row * stagger % 1) * width
            _fill(faces, x, row * height, width, height, 0.5 + unevenness * rng.uniform(-1, 1))
            _fill(faces, x, row * height, width, height, joint, 1)
    return 0.7 * faces + 0.3 * canvas


def _planks(rng: Random) -> Canvas:
    return _courses(rng, rng.choice((8, 12, 16)), rng.choice((1, 2)), 0.37, _noise(rng, 1.0, 12))


def _tiles(rng: Random) -> Canvas:
    count = rng.choice((3, 4, 6, 8))
    return _courses(rng, count, count, 0, _grain(rng))


def _bricks(rng: Random) -> Canvas:
    return _courses(rng, 16, 6, 0.5, _grain(rng))


def _stripes(rng: Random) -> Canvas:
    wave = np.sin(
        np.arange(SIDE) * 2 * np.pi * rng.choice((4, 8, 16, 24)) / SIDE + 8 * rng.random() ** 3 * _clouds(rng)
    )
    canvas = np.clip(0.5 + (wave + rng.uniform(-0.7, 0.7)) * rng.choice((0.3, 0.5, 3)), 0, 1).astype(np.float32)
    return canvas if rng.random() < 0.7 else canvas.T


def _picture(rng: Random) -> Canvas:
    canvas = _clouds(rng) if rng.random() < 0.6 else np.full((SIDE, SIDE), rng.random(), np.float32)
    for _ in range(rng.choice((3, 10, 40, 150))):
        x, y, size = rng.randrange(SIDE), rng.randrange(SIDE), int(5 + 80 * rng.random() ** 3)
        style = rng.random()
        if style < 0.4:
            axes = (size, int(size * rng.uniform(0.2, 1)))
            cv2.ellipse(canvas, (x, y), axes, rng.uniform(0, 180), 0, 360, (rng.random(),), -1)
        elif style < 0.65:
            _fill(canvas, x, y, size, size * rng.uniform(0.2, 2), rng.random())
        elif style < 0.8:
            cv2.line(canvas, (x, y), (rng.randrange(SIDE), rng.randrange(SIDE)), (rng.random(),), rng.randint(1, 5))
        else:  # a line of print
            for letter in range(rng.randint(4, 20)):
                _fill(canvas, x + letter * 7, y, rng.randint(1, 4), rng.randint(4, 7), float(style < 0.9))
    return 0.8 * canvas + 0.2 * _grain(rng)


def _windows(rng: Random) -> Canvas:
    canvas, columns = 0.2 * _grain(rng), rng.choice((3, 4, 6, 8))
    width, height = SIDE / columns * rng.uniform(0.4, 0.95), 64 * rng.uniform(0.35, 0.85)
    for row in range(4):
        for column in range(columns):
            _fill(canvas, column * SIDE / columns, row * 64 + 6, width, height, rng.uniform(0.6, 1))
    return canvas


def _panels(rng: Random) -> Canvas:
    canvas = 0.4 * _noise(rng, 1.2, 8).T.copy()
    rows, columns, inset = rng.choice((1, 1, 2, 3, 4)), rng.choice((1, 2, 2, 3, 4)), rng.choice((0, 0, 9, 14))
    width, height = SIDE / columns, SIDE / rows
    for row in range(rows):
        for column in range(columns):
            x, y = column * width, row * height
            _fill(canvas, x, y, width, height, 1, 2)
            _fill(canvas, x + inset, y + inset, width - 2 * inset, height - 2 * inset, 0.7, 2)
            _fill(canvas, x + width * (0.45 if rows > 2 else 0.8), y + height * 0.45, 14, 6, 1)
    return canvas


def _spines(rng: Random) -> Canvas:
    canvas, x = np.zeros((SIDE, SIDE), np.float32), 0
    while x < SIDE:
        width = rng.randint(3, 14)
        _fill(canvas, x, 0, width - 2, SIDE * rng.uniform(0.6, 1), rng.random())
        x += width
    return canvas


FAMILIES: dict[str, Callable[[Random], Canvas]] = {
    paint.__name__.lstrip("_"): paint
    for paint in (_clouds, _grain, _stains, _planks, _tiles, _bricks, _stripes, _picture, _windows, _panels, _spines)
}


def pick(rng: Random, family: str) -> int:
    """The atlas index of a random member of a family."""
    return list(FAMILIES).index(family) * VARIANTS + rng.randrange(VARIANTS)


@cache
def atlas() -> np.ndarray:
    """uint8 [texture, level, row, column]; level n fills only its first SIDE >> n rows and columns."""
    rng = Random(0)
    textures = np.zeros((len(FAMILIES) * VARIANTS, LEVELS, SIDE, SIDE), np.uint8)
    for levels, paint in zip(textures, (paint for paint in FAMILIES.values() for _ in range(VARIANTS)), strict=True):
        canvas = (np.clip(paint(rng), 0, 1) * 255).astype(np.uint8)
        for level in range(LEVELS):
            side = SIDE >> level
            levels[level, :side, :side] = cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA)
    return textures
