"""Cars, vans and lorries, each along its spot's x."""

import math

from thermal_depth.simulation.scene import BALL, BOX, CYLINDER, ROUNDED, Spot


def vehicle(spot: Spot) -> None:
    scene, rng = spot.scene, spot.scene.rng
    driven, is_lorry = rng.random() < 0.5, rng.random() < 0.13
    paint = scene.material(
        "clouds",
        "panels",
        period=(2, 4),
        warmth=rng.uniform(-1, 2) + 2 * driven,
        gloss=rng.uniform(0.05, 0.3),
        pattern=0.3 * rng.random(),
    )
    glass = scene.material(brightness=0.03, warmth=rng.gauss(0, 2), gloss=0.2)
    tyre = scene.material(brightness=0.02, warmth=driven * rng.uniform(4, 14), gloss=0.02)
    if is_lorry:
        length, width, height = rng.uniform(5.5, 11), 2.4, rng.uniform(2.4, 3.5)
        spot.add(BOX, (0, 0, 0.45), (length, width, height - 0.45), paint)
        spot.add(
            BOX, (rng.choice((0, length / 3)), 0, 1.5), (length / rng.choice((0.99, 2.9)), width + 0.02, 0.7), glass
        )
    else:
        length, width, waist, cabin = rng.uniform(3.8, 4.9), 1.8, rng.uniform(0.85, 1.1), rng.uniform(0.55, 0.75)
        spot.add(ROUNDED, (0, 0, 0.2), (length, width, waist - 0.17), paint)
        spot.add(BOX, (0, 0, 0.28), (length * 0.86, width * 0.93, waist - 0.45), paint)
        spot.add(ROUNDED, (-0.3, 0, waist - 0.45), (length * cabin, width * 0.92, 1.0), glass)
        spot.add(ROUNDED, (-0.3, 0, waist + 0.42), (length * cabin * 0.72, width * 0.74, 0.16), paint)
        for x in (-0.3, -0.3 - 0.3 * length * cabin):
            spot.add(BOX, (x, 0, waist - 0.1), (0.12, width * 0.9, 0.55), paint)
    spot.add(BOX, (0, 0, 0.16), (length * 0.85, width * 0.8, 0.2), tyre)
    hub, lights = scene.material(warmth=8 * driven), scene.material(warmth=6 * driven, glow=driven)
    for side in (-1, 1):
        for end in (-1, 1):
            spot.add(
                CYLINDER,
                (end * length * 0.31, side * (width / 2 - 0.1), 0.21),
                (0.66, 0.66, 0.24),
                tyre,
                math.pi / 2,
                math.pi / 2,
            )
            spot.add(BALL, (end * length * 0.31, side * (width / 2 + 0.02), 0.14), (0.38, 0.04, 0.38), hub)
            spot.add(BOX, (end * length * 0.465, side * width * 0.31, 0.68), (0.14, 0.34, 0.13), lights)


def van(spot: Spot) -> None:
    """A van or estate car: upright ends, with windows, a plate and bumpers."""
    scene, rng = spot.scene, spot.scene.rng
    length, width, height = rng.uniform(4.2, 5.6), rng.uniform(1.75, 2), rng.uniform(1.4, 2.2)
    paint = scene.material("clouds", "panels", period=(2, 4), warmth=rng.uniform(-1, 4), gloss=rng.uniform(0.05, 0.3))
    glass = scene.material(brightness=0.03, warmth=rng.gauss(0, 3), gloss=0.2)
    rubber = scene.material(brightness=0.02, warmth=rng.uniform(0, 12), gloss=0.02)
    fittings = scene.material("picture", warmth=rng.gauss(0, 5), pattern=0.8)
    spot.add(BOX, (0, 0, 0.3), (length, width, 0.55 * height - 0.3), paint)
    spot.add(BOX, (-0.1 * length, 0, 0.5 * height), (0.78 * length, 0.92 * width, 0.5 * height), paint)
    spot.add(BOX, (-0.1 * length, 0, 0.62 * height), (0.79 * length, 0.76 * width, 0.28 * height), glass)
    spot.add(BOX, (-0.1 * length, 0, 0.62 * height), (0.68 * length, 0.93 * width, 0.28 * height), glass)
    spot.add(ROUNDED, (0, 0, 0.25), (length + 0.3, width + 0.15, 0.3), scene.material(warmth=2))
    spot.add(BOX, (0, 0, 0.65), (length + 0.03, 0.45, 0.15), fittings)
    for side in (-1, 1):
        spot.add(BOX, (0, side * 0.4 * width, 0.7), (length + 0.04, 0.25, 0.25), fittings)
        for end in (-1, 1):
            wheel = (end * 0.31 * length, side * (width / 2 - 0.1), 0.22)
            spot.add(CYLINDER, wheel, (0.7, 0.7, 0.26), rubber, math.pi / 2, math.pi / 2)
