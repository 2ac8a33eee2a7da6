"""Rooms, corridors, and work surfaces seen from close by."""

import math
from random import Random

from thermal_depth.simulation import furniture
from thermal_depth.simulation.furniture import FITTED
from thermal_depth.simulation.scene import BOX, CYLINDER, Climate, Scene, Spot, Viewpoints

ANY_HEADING = (-math.pi, math.pi)


def _indoor_scene(rng: Random, lamp_height: float = 0.7) -> Scene:
    contrast = 0.15 * 10 ** rng.random()
    climate = Climate(
        light=(rng.uniform(-0.8, 0.8), rng.uniform(-0.6, 0.6), lamp_height * rng.uniform(0.3, 1)),
        is_sun=False,
        direct=rng.uniform(0.05, 0.6),
        heating=contrast * rng.uniform(-0.3, 1.0),
        sky=contrast * rng.gauss(0.5, 2),
        rise=contrast * rng.uniform(-0.1, 0.7),
        mottle=contrast * rng.uniform(0.2, 2),
        visibility=5000.0,
    )
    return Scene(rng, climate, contrast)


def _shell(scene: Scene, length: float, width: float, height: float) -> None:
    """Floor, ceiling and lights, with outer walls to be seen through the doorways."""
    rng, middle, margin = scene.rng, scene.at(length / 2), scene.rng.uniform(1.2, 4)
    outer = (length + 2 * margin, width + 2 * margin)
    floor = scene.material(
        "planks", "tiles", "grain", "grain", "stains", period=(1, 3), gloss=0.01 + 0.2 * rng.random() ** 3
    )
    middle.add(BOX, (0, 0, -0.1), (*outer, 0.1), floor)
    middle.add(BOX, (0, 0, height), (*outer, 0.1), scene.material("tiles", "clouds", period=(2.4, 4), brightness=0.8))
    for side in (-1, 1):
        middle.add(
            BOX, (side * outer[0] / 2, 0, 0), (0.1, outer[1], height), scene.material("panels", "clouds", period=(2, 3))
        )
        middle.add(
            BOX, (0, side * outer[1] / 2, 0), (outer[0], 0.1, height), scene.material("panels", "clouds", period=(2, 3))
        )
    fitting, size = scene.material(warmth=rng.uniform(0, 15), glow=4, brightness=0.9), rng.uniform(0.2, 1.2)
    beams = scene.material() if rng.random() < 0.2 else None
    for x in range(1, int(length), rng.randint(2, 4)):
        for y in (0,) if width < 4 else (-width / 4, width / 4):
            scene.at(x, y).add(BOX, (0, 0, height - 0.05), (size, 0.35, 0.05), fitting)
        if beams is not None:
            scene.at(x + 1).add(BOX, (0, 0, height - 0.3), (0.25, width, 0.3), beams)


def _hanging(wall: Spot, height: float) -> None:
    """A picture, notice, window, curtain, radiator or switch. Mostly flat: its outline is not an edge in depth."""
    scene, rng = wall.scene, wall.scene.rng
    kind = rng.random()
    if kind < 0.55:
        width, tall, bottom = rng.uniform(0.2, 1.3), rng.uniform(0.25, 1.0), rng.uniform(0.9, 1.6)
        wall.add(BOX, (0, 0, bottom), (0.03, width, tall), scene.material())
        border = rng.choice((0, 0.03, 0.08))
        wall.add(
            BOX,
            (0.005, 0, bottom + border),
            (0.03, width - 2 * border, tall - 2 * border),
            scene.material("picture", period=FITTED, pattern=rng.random()),
        )
    elif kind < 0.72:
        width, tall = rng.uniform(0.7, 1.8), rng.uniform(0.8, height - 1.1)
        glass = scene.material(
            "picture",
            "stripes",
            "clouds",
            "panels",
            period=FITTED,
            warmth=rng.gauss(0, 4),
            glow=3 * rng.random(),
            gloss=0.15,
        )
        frame = scene.material()
        wall.add(BOX, (0, 0, 0.9), (0.02, width, tall), glass)
        for y in (-width / 2, 0, width / 2):
            wall.add(BOX, (0, y, 0.9), (0.07, 0.06, tall), frame)
        wall.add(BOX, (0, 0, 0.86), (0.2, width + 0.1, 0.04), frame)
    elif kind < 0.8:
        wall.add(
            BOX,
            (0.08, 0, 0.1),
            (0.05, rng.uniform(0.5, 2), height - 0.3),
            scene.material("stripes", period=(1, 2.5), pattern=0.6),
        )
    elif kind < 0.88:
        wall.add(
            BOX,
            (0.08, 0, 0.15),
            (0.1, rng.uniform(0.6, 1.3), 0.6),
            scene.material("stripes", pattern=0.7, warmth=rng.uniform(0, 25)),
        )
    else:
        furniture.trinket(wall.at(0.02, 0, rng.uniform(0.3, 1.9)), rng.uniform(0.06, 0.25))


def _wall(start: Spot, length: float, height: float, paint: int, furnished: float) -> None:
    """A wall along the spot's y axis that faces +x, with doors, hangings and furniture."""
    scene, rng = start.scene, start.scene.rng
    scene.walls.append((start, length, height))
    trim, skirting, bare = scene.material(), rng.choice((0.01, 0.08, 0.12, 0.12, 0.9)), rng.random() ** 2
    paint = (
        paint
        if rng.random() < 0.75
        else scene.material("clouds", "bricks", "tiles", "planks", "stripes", period=(1, 3))
    )

    def stretch(begin: float, end: float) -> None:
        start.add(BOX, (-0.06, (begin + end) / 2, 0), (0.12, end - begin, height), paint)
        start.add(BOX, (0, (begin + end) / 2, 0), (0.025, end - begin, skirting), trim)

    solid_from, y = -0.1, 0.0
    while y < length - 0.5:
        span = rng.uniform(0.9, 1.7)
        bay = start.at(0, y + span / 2)
        if rng.random() < 0.18 and y + span < length:
            stretch(solid_from, y)
            bay.add(BOX, (-0.06, 0, 2.05), (0.12, span, height - 2.05), paint)
            bay.add(BOX, (-0.05, 0, 2.03), (0.16, span + 0.07, 0.08), trim)
            for side in (-1, 1):
                bay.add(BOX, (-0.05, side * span / 2, 0), (0.16, 0.07, 2.05), trim)
            if rng.random() < 0.7:
                door = bay.at(-0.04, -span / 2, 0, rng.choice((0, 0, 0, rng.uniform(0, 1.6))))
                door.add(
                    BOX, (0, span / 2, 0.01), (0.04, span, 2.03), scene.material("panels", "clouds", period=FITTED)
                )
                door.add(BOX, (0.04, span - 0.15, 1), (0.05, 0.13, 0.03), scene.material(gloss=0.6))
            solid_from = y + span
        else:
            for _ in range(2):
                if rng.random() > 0.35 + 0.65 * bare:
                    _hanging(bay.at(0, rng.uniform(-0.3, 0.3)), height)
            if rng.random() < furnished:
                rng.choice(furniture.AGAINST_WALLS)(bay.at(0.42))
            elif rng.random() < 0.12:
                bay.add(BOX, (0, 0, 0), (rng.uniform(0.2, 0.7), rng.uniform(0.3, 1), height), paint)
        y += span
    stretch(solid_from, length + 0.1)


def _enclose(scene: Scene, length: float, width: float, height: float, furnished: float) -> int:
    rng = scene.rng
    _shell(scene, length, width, height)
    paint = scene.material(
        "clouds", "grain", period=(2, 5), pattern=0.15 * rng.random(), brightness=rng.uniform(0.3, 0.9), gloss=0.03
    )
    corners = ((0, -width / 2), (length, -width / 2), (length, width / 2), (0, width / 2))
    for turn, (x, y) in enumerate(corners):
        _wall(scene.at(x, y, 0, turn * math.pi / 2), length if turn % 2 else width, height, paint, furnished)
    return paint


def room(rng: Random) -> Scene:
    scene, is_hall = _indoor_scene(rng), rng.random() < 0.15
    length, width = (rng.uniform(8, 20), rng.uniform(7, 14)) if is_hall else (rng.uniform(3, 8), rng.uniform(2.8, 6))
    height = rng.uniform(3, 6) if is_hall else rng.uniform(2.4, 3.1)
    paint = _enclose(scene, length, width, height, rng.uniform(0.3, 1))

    def somewhere(yaw: float) -> Spot:
        return scene.at(rng.uniform(0.8, length - 0.8), (width / 2 - 0.8) * rng.uniform(-1, 1), 0, yaw)

    for _ in range(int(min(length * width, 110) * rng.uniform(0, 0.22))):
        rng.choice(furniture.FREE_STANDING)(
            somewhere(rng.randrange(4) * math.pi / 2 + rng.choice((0, 0, rng.random())))
        )
    for _ in range(rng.choice((0, 0, 0, 0, 1, 3 if is_hall else 1))):  # pillars and partitions
        somewhere(0).add(
            rng.choice((BOX, BOX, CYLINDER)), (0, 0, 0), (rng.uniform(0.15, 0.5), rng.uniform(0.2, 1.6), height), paint
        )
    if rng.random() < 0.3:
        rug = scene.material("picture", "grain", "stripes", period=(0.7, 3), gloss=0.01)
        somewhere(0).add(BOX, (0, 0, 0), (rng.uniform(1, 3), rng.uniform(1, 2.5), 0.01), rug)
    if rng.random() < 0.12:
        furniture.stairs(scene.at(length / 2, 0.42 - width / 2, 0, math.pi / 2))
    for _ in range(rng.randint(0, 5)):
        furniture.trinket(somewhere(0), rng.uniform(0.1, 0.35))

    across = (0.7 - width / 2, width / 2 - 0.7)
    scene.viewpoints = [
        Viewpoints((0.5, 0.55 * length), across, (1.0, 1.7), (-0.9, 0.9), (0.0, 0.35)),
        Viewpoints((0.45 * length, length - 0.5), across, (1.0, 1.7), (math.pi - 0.9, math.pi + 0.9), (0.0, 0.45)),
        Viewpoints((0.5, length - 0.5), across, (0.25, height - 0.75), ANY_HEADING, (-0.2, 0.7)),
    ]
    return scene


def corridor(rng: Random) -> Scene:
    scene = _indoor_scene(rng)
    length, width, height = rng.uniform(8, 30), rng.uniform(1.6, 4), rng.uniform(2.4, 3.4)
    _enclose(scene, length, width, height, furnished=0.3 * rng.random() * (width > 2.6))
    for _ in range(rng.choice((0, 0, 1, 3))):
        size, pipe = rng.uniform(0.04, 0.3), scene.material(warmth=rng.uniform(-3, 15))
        base = (length / 2, width * rng.uniform(-0.45, 0.45), height - 0.25 - length / 2)
        scene.at().add(CYLINDER, base, (size, size, length), pipe, tilt=math.pi / 2)
    for _ in range(rng.randint(0, 4)):
        beside = scene.at(rng.uniform(1, length - 1), rng.choice((-1, 1)) * (width / 2 - 0.25), 0, rng.uniform(0, 6.3))
        rng.choice((furniture.person, furniture.person, furniture.crates, furniture.plant))(beside)
    along, across = (0.6, length - 2), (0.5 - width / 2, width / 2 - 0.5)
    scene.viewpoints = [
        Viewpoints(along, across, (0.3, 1.7), (-0.35, 0.35), (-0.1, 0.25)),
        Viewpoints(along, across, (1.0, 1.7), (-1.2, 1.2), (0.0, 0.5)),
    ]
    scene.lane = (length, 0.08, 1.3)
    return scene


def workbench(rng: Random) -> Scene:
    """Small things on a surface with a wall behind, from arm's length."""
    scene, wall_at = _indoor_scene(rng, 1.0), rng.uniform(0.2, 1.3)
    surface = scene.material("grain", "planks", "clouds", "clouds", gloss=0.02 + 0.2 * rng.random() ** 2)
    scene.at().add(BOX, (0, 0, -0.05), (6, 8, 0.05), surface)
    wall = scene.at(wall_at, 0, 0, math.pi + rng.gauss(0, 0.15))
    wall.add(
        BOX,
        (-0.05, 0, 0),
        (0.1, 9, 4),
        scene.material("clouds", "clouds", "stripes", "tiles", period=(1, 4), pattern=rng.random() ** 4),
    )
    for _ in range(rng.choice((0, 0, 1, 2))):
        _hanging(wall.at(0, rng.uniform(-1, 1), -0.8), 2.5)
    if rng.random() < 0.3:
        furniture.screen(wall.at(0.12, rng.uniform(-0.4, 0.4), 0, rng.gauss(0, 0.3)))
    top, spread = 0.0, rng.uniform(0.1, 0.45)
    if rng.random() < 0.5:  # a tray, board or stand
        top, size = rng.uniform(0.01, 0.1), rng.uniform(0.25, 0.7)
        scene.at().add(
            rng.choice((BOX, CYLINDER)), (0, 0, top / 3), (size, size, top * 2 / 3), scene.material(), rng.random()
        )
        spread = size / 3
    for _ in range(rng.randint(1, 9)):
        furniture.trinket(
            scene.at(spread * rng.uniform(-1, 1), spread * rng.uniform(-1, 1), top), rng.uniform(0.03, 0.1)
        )
    for _ in range(rng.choice((0, 0, 2, 6))):
        furniture.trinket(
            scene.at(rng.uniform(-0.1, wall_at), rng.choice((-1, 1)) * rng.uniform(0.3, 0.9)), rng.uniform(0.05, 0.2)
        )
    scene.viewpoints = [
        Viewpoints((-1.2, -0.55), (-0.15, 0.15), (0.15, 0.5), (-0.25, 0.25), (0.0, 0.45)),
        Viewpoints((-0.75, -0.35), (-0.15, 0.15), (0.35, 0.8), (-0.3, 0.3), (0.45, 1.0)),
    ]
    return scene
