"""Things found indoors. Each stands on its spot, faces +x, and has its back at about x = -0.4."""

import math

from thermal_depth.simulation.scene import BALL, BOX, CYLINDER, FOLIAGE, ROUNDED, Spot

FITTED = (0.0, 0.0)  # one copy of the texture on each face


def trinket(spot: Spot, size: float) -> None:
    """A cup, bottle, book, ball or box; some are hot or cold."""
    scene, rng = spot.scene, spot.scene.rng
    warmth = rng.choice((0, 0, 0, 0, rng.uniform(-5, 0), rng.uniform(0, 25)))
    material = scene.material("grain", "picture", "clouds", "stripes", period=(size, 4 * size), warmth=warmth)
    shape = rng.choice((BOX, BOX, ROUNDED, CYLINDER, CYLINDER, BALL, BALL))
    length = size * rng.uniform(0.6, 1.6)
    width = size * rng.uniform(0.4, 1.6) if shape in (BOX, ROUNDED) else length
    height = length * rng.uniform(0.7, 1.1) if shape == BALL else size * rng.choice((0.1, 0.5, 1, 1.5, 2))
    spot.add(shape, (0, 0, 0), (length, width, height), material, yaw=rng.uniform(0, math.pi))
    if shape == CYLINDER and rng.random() < 0.4:
        spot.add(ROUNDED, (0, 0, height * 0.9), (length / 3, length / 3, height / 2), material)


def litter(surface: Spot, length: float, width: float, most: int) -> None:
    rng = surface.scene.rng
    for _ in range(rng.randint(0, most)):
        trinket(surface.at(length * rng.uniform(-0.4, 0.4), width * rng.uniform(-0.45, 0.45)), rng.uniform(0.06, 0.22))


def _legs(spot: Spot, length: float, width: float, height: float, material: int) -> None:
    thickness = spot.scene.rng.uniform(0.025, 0.07)
    for x in (-0.45 * length, 0.45 * length):
        for y in (-0.45 * width, 0.45 * width):
            spot.add(BOX, (x, y, 0), (thickness, thickness, height), material)


def chair(spot: Spot) -> None:
    scene, rng = spot.scene, spot.scene.rng
    cover, frame, shape = scene.material("grain", "stripes"), scene.material(), rng.choice((BOX, ROUNDED))
    spot.add(shape, (0, 0, 0.42), (0.48, 0.48, rng.uniform(0.03, 0.1)), cover)
    gap = rng.uniform(0, 0.25)
    spot.add(shape, (-0.24, 0, 0.45 + gap), (0.06, 0.46, rng.uniform(0.4, 0.65) - gap), cover, tilt=-0.12)
    for y in (-0.18, 0.18):
        spot.add(BOX, (-0.24, y, 0.42), (0.03, 0.03, 0.35), frame)
    _legs(spot, 0.45, 0.45, 0.42, frame)


def screen(spot: Spot) -> None:
    scene, rng = spot.scene, spot.scene.rng
    width, on = rng.uniform(0.35, 1.0), rng.random() < 0.5
    case = scene.material(brightness=0.04, warmth=3 * on)
    face = scene.material("picture", "clouds", period=FITTED, warmth=on * rng.uniform(4, 14), glow=on, gloss=0.15)
    spot.add(BOX, (0, 0, 0.1), (0.04, width, 0.62 * width), case)
    spot.add(BOX, (0.02, 0, 0.12), (0.01, width - 0.04, 0.62 * width - 0.04), face)
    spot.add(BOX, (-0.03, 0, 0), (0.04, 0.07, 0.2), case)
    spot.add(BOX, (0.3, 0, 0), (0.14, 0.42, 0.025), scene.material("bricks", period=(0.2, 0.3), pattern=0.8))


def table(spot: Spot) -> None:
    scene, rng = spot.scene, spot.scene.rng
    length, width, height = rng.uniform(0.6, 1.1), rng.uniform(0.7, 2.0), rng.choice((0.42, 0.72, 0.72, 0.75))
    wood = scene.material("planks", "grain", "clouds")
    if rng.random() < 0.2:
        spot.add(CYLINDER, (0, 0, height - 0.04), (1.2 * length, 1.2 * length, 0.04), wood)
        spot.add(CYLINDER, (0, 0, 0), (0.12, 0.12, height - 0.04), wood)
    else:
        spot.add(BOX, (0, 0, height - 0.05), (length, width, 0.05), wood)
        _legs(spot, length, width, height - 0.05, rng.choice((wood, scene.material())))
    litter(spot.at(z=height), length, min(width, 1.2), 7)
    if height > 0.5:
        if rng.random() < 0.4:
            screen(spot.at(-0.15, rng.uniform(-0.2, 0.2), height, rng.gauss(0, 0.2)))
        for side in rng.sample((-1, 1, 1), rng.randint(0, 2)):
            chair(
                spot.at(
                    side * (length / 2 + 0.15),
                    width * rng.uniform(-0.4, 0.4),
                    0,
                    math.pi * (side > 0) + rng.gauss(0, 0.4),
                )
            )


def sofa(spot: Spot) -> None:
    scene, rng = spot.scene, spot.scene.rng
    seats, cover = (
        rng.randint(1, 3),
        scene.material("grain", "stripes", "picture", "stains", period=(0.3, 1), gloss=0.02),
    )
    width, shape = seats * 0.62, rng.choice((ROUNDED, ROUNDED, BOX))
    spot.add(BOX, (0, 0, 0.06), (0.8, width + 0.2, 0.26), cover)
    for seat in range(seats):
        y = (seat + 0.5) * 0.62 - width / 2
        spot.add(ROUNDED, (0.08, y, 0.28), (0.72, 0.66, 0.2), cover)
        spot.add(shape, (-0.3, y, 0.3), (0.28, 0.68, 0.6), cover, tilt=-0.15)
        if rng.random() < 0.4:
            spot.add(
                ROUNDED,
                (-0.08, y, 0.45),
                (0.16, 0.42, 0.4),
                scene.material("picture", "grain"),
                rng.gauss(0, 0.3),
                -0.4,
            )
    for side in (-1, 1):
        spot.add(shape, (0, side * (width / 2 + 0.1), 0.05), (0.85, 0.24, 0.6), cover)


def bed(spot: Spot) -> None:
    scene, width = spot.scene, spot.scene.rng.uniform(0.9, 1.9)
    spot.add(BOX, (-0.4, 0, 0), (0.07, width, scene.rng.uniform(0.7, 1.3)), scene.material("planks", "panels"))
    linen = scene.material("picture", "stains", "stripes", "clouds", gloss=0.02)
    spot.add(BOX, (0.6, 0, 0.1), (1.95, width, 0.35), linen)
    spot.add(ROUNDED, (0.6, 0, 0.25), (2.1, width + 0.15, 0.36), linen)
    for y in (-width / 4, width / 4):
        spot.add(ROUNDED, (-0.15, y, 0.58), (0.45, width / 2.2, 0.16), scene.material(), tilt=0.4)


def cabinet(spot: Spot) -> None:
    scene, rng = spot.scene, spot.scene.rng
    length, width, height = rng.uniform(0.4, 0.7), rng.uniform(0.5, 2.2), rng.choice((0.6, 0.9, 0.9, 1.2, 1.9))
    front = scene.material(
        "panels", "panels", "stripes", period=FITTED, pattern=rng.uniform(0.2, 1), warmth=rng.choice((0, 0, 0, 4))
    )
    x = length / 2 - 0.4
    spot.add(BOX, (x, 0, 0.07), (length, width, height - 0.1), front)
    spot.add(BOX, (x, 0, 0), (length - 0.08, width - 0.04, 0.07), scene.material(brightness=0.05))
    spot.add(BOX, (x, 0, height - 0.03), (length + 0.04, width + 0.03, 0.04), scene.material())
    litter(spot.at(x, 0, height), length, width, 6)
    if height < 1 and rng.random() < 0.4:
        spot.add(BOX, (-0.23, 0, rng.uniform(1.35, 1.55)), (0.34, width, rng.uniform(0.5, 0.85)), front)
    elif height < 1 and rng.random() < 0.3:
        screen(spot.at(x - 0.1, 0, height))


def shelves(spot: Spot) -> None:
    scene, rng = spot.scene, spot.scene.rng
    width, count, pitch, wood = rng.uniform(0.7, 1.8), rng.randint(3, 6), rng.uniform(0.3, 0.42), scene.material()
    for y in (-width / 2, width / 2):
        spot.add(BOX, (-0.22, y, 0), (0.36, 0.03, count * pitch), wood)
    for level in range(count + 1):
        spot.add(BOX, (-0.22, 0, level * pitch), (0.36, width, 0.025), wood)
        if rng.random() < 0.6:
            books, filled = scene.material("spines", period=FITTED, pattern=1), width * rng.uniform(0.3, 0.95)
            spot.add(
                BOX,
                (-0.22, (width - filled) * rng.uniform(-0.5, 0.5), level * pitch),
                (0.24, filled, 0.75 * pitch),
                books,
            )
        else:
            litter(spot.at(-0.22, 0, level * pitch), 0.2, width, 3)


def crates(spot: Spot) -> None:
    scene, rng, top = spot.scene, spot.scene.rng, 0.0
    for _ in range(rng.randint(1, 3)):
        size = (rng.uniform(0.25, 0.8), rng.uniform(0.25, 0.9), rng.uniform(0.2, 0.7))
        material = scene.material("picture", "grain", "planks")
        spot.add(rng.choice((BOX, BOX, BOX, CYLINDER, ROUNDED)), (0, 0, top), size, material, rng.gauss(0, 0.3))
        top += size[2]


def plant(spot: Spot) -> None:
    scene, rng = spot.scene, spot.scene.rng
    height, leaves = rng.uniform(0.3, 1.4), scene.material("grain", pattern=0.6, warmth=-1, brightness=0.15)
    spot.add(CYLINDER, (0, 0, 0), (0.32, 0.32, 0.35), scene.material())
    spot.add(CYLINDER, (0, 0, 0), (0.03, 0.03, height + 0.2), leaves)
    for _ in range(4):
        spot.add(FOLIAGE, (rng.gauss(0, 0.12), rng.gauss(0, 0.12), rng.uniform(0.3, height)), (0.5, 0.5, 0.5), leaves)


def lamp(spot: Spot) -> None:
    scene, height, on = spot.scene, spot.scene.rng.uniform(1.1, 1.6), spot.scene.rng.random() < 0.6
    spot.add(CYLINDER, (0, 0, 0), (0.03, 0.03, height), scene.material())
    spot.add(CYLINDER, (0, 0, height), (0.35, 0.35, 0.28), scene.material(warmth=15 * on, glow=3 * on))


def person(spot: Spot) -> None:
    scene, rng = spot.scene, spot.scene.rng
    scale, stride, body_heat = rng.uniform(0.85, 1.08), rng.uniform(0, 0.35), rng.uniform(5, 18)
    skin = scene.material(warmth=body_heat, gloss=0.02)
    top, trousers = (
        scene.material("clouds", "stains", warmth=body_heat * rng.uniform(0.3, 0.8), gloss=0.02) for _ in range(2)
    )
    spot.add(BALL, (0, 0, 1.5 * scale), (0.2, 0.17, 0.25), skin)
    spot.add(ROUNDED, (0, 0, 0.82 * scale), (0.26, 0.42, 0.7 * scale), top)
    for side in (-1, 1):
        spot.add(
            ROUNDED, (-side * stride * 0.42, side * 0.1, 0), (0.16, 0.16, 0.92 * scale), trousers, tilt=side * stride
        )
        spot.add(ROUNDED, (side * stride * 0.3, side * 0.25, 0.8 * scale), (0.1, 0.1, 0.65), top, tilt=-side * stride)


def stairs(spot: Spot) -> None:
    scene, rng = spot.scene, spot.scene.rng
    treads, rail, width, count = (
        scene.material("grain", "planks"),
        scene.material(),
        rng.uniform(0.9, 1.6),
        rng.randint(5, 14),
    )
    for step in range(count):
        y = (step - count / 2) * 0.28
        spot.add(BOX, (width / 2 - 0.4, y, 0), (width, 0.28, 0.18 * (step + 1)), treads)
        spot.add(BOX, (width - 0.43, y, 0.18 * step), (0.03, 0.03, 1.05), rail)
    handrail = (count * 0.333, 0.05, 0.05)
    spot.add(BOX, (width - 0.43, -0.14, 0.09 * count + 0.94), handrail, rail, math.pi / 2, -math.atan2(0.18, 0.28))


AGAINST_WALLS = (
    cabinet,
    cabinet,
    cabinet,
    cabinet,
    shelves,
    shelves,
    sofa,
    table,
    table,
    chair,
    crates,
    plant,
    lamp,
    bed,
)
FREE_STANDING = (table, table, table, table, chair, chair, sofa, crates, crates, person, plant)
