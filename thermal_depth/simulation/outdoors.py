"""Streets and open country, from the ground and from the air."""

import math
from random import Random

from thermal_depth.simulation.furniture import crates, person
from thermal_depth.simulation.scene import BALL, BOX, CYLINDER, FOLIAGE, ROUNDED, Climate, Scene, Spot, Viewpoints
from thermal_depth.simulation.vehicles import van, vehicle

STREET_LENGTH = 170.0


def _outdoor_scene(rng: Random) -> Scene:
    bearing, elevation, sunny = rng.uniform(0, 2 * math.pi), rng.uniform(0.35, 1.3), rng.random() < 0.55
    climate = Climate(
        light=(math.cos(bearing) * math.cos(elevation), math.sin(bearing) * math.cos(elevation), math.sin(elevation)),
        is_sun=True,
        direct=rng.uniform(0.4, 0.85) if sunny else 0.03,
        heating=rng.uniform(2, 14) if sunny else rng.uniform(0, 0.4),
        sky=-rng.uniform(4, 45),
        rise=rng.uniform(-0.4, 0.1),
        mottle=rng.uniform(0.5, 3),
        visibility=150 * 15 ** rng.random(),
    )
    scene = Scene(rng, climate, contrast=rng.uniform(0.5, 2))
    ground = scene.material("grain", "stains", period=(3, 15), pattern=rng.uniform(0.2, 0.9), gloss=0.01)
    scene.at().add(BOX, (0, 0, -1.01), (3000, 3000, 1), ground)
    for _ in range(rng.choice((0, 6, 14))):  # a skyline
        bearing, distance = rng.uniform(-1.5, 1.5), rng.uniform(260, 500)
        far, height = scene.at(distance * math.cos(bearing), distance * math.sin(bearing)), rng.uniform(15, 70)
        if rng.random() < 0.5:
            far.add(BALL, (0, 0, -height), (120, 300, 2 * height), ground, bearing)
        else:
            far.add(BOX, (0, 0, 0), (30, rng.uniform(20, 60), height), scene.material("windows", period=(12, 14)))
    return scene


def tree(spot: Spot, leaves: int, bark: int) -> None:
    rng = spot.scene.rng
    height, girth, bare = rng.uniform(4, 14), rng.uniform(0.15, 0.55), rng.random() < 0.15
    spread, fork = height * rng.uniform(0.15, 0.3), height * rng.uniform(0.25, 0.5)
    spot.add(CYLINDER, (0, 0, -0.2), (girth, girth, 0.8 * height), bark, rng.uniform(0, 6.3), rng.gauss(0, 0.04))
    for _ in range(9 if bare else 3):
        lean, reach = rng.uniform(0.3, 1.0), height * rng.uniform(0.2, 0.4)
        bough = spot.at(0, 0, rng.uniform(fork, 0.7 * height), rng.uniform(0, 6.3))
        base = (reach / 2 * math.sin(lean), 0.0, reach / 2 * (math.cos(lean) - 1))
        bough.add(CYLINDER, base, (girth / 3, girth / 3, reach), bark, tilt=lean)
    for _ in range(0 if bare else rng.randint(6, 11)):
        size = spread * rng.uniform(0.8, 1.5)
        base = (rng.gauss(0, spread / 2), rng.gauss(0, spread / 2), rng.uniform(fork, max(fork, height - size)))
        spot.add(FOLIAGE, base, (size, size, size * rng.uniform(0.7, 1.1)), leaves, rng.uniform(0, 6.3))


def _greenery(scene: Scene) -> tuple[int, int]:
    leaves = scene.material("grain", period=(2, 6), pattern=0.9, gloss=0.01, brightness=0.15)
    return leaves, scene.material("grain", warmth=1.5, gloss=0.01, brightness=0.12)


def _bush(spot: Spot, leaves: int) -> None:
    size = spot.scene.rng.uniform(0.8, 2.6)
    spot.add(BALL, (0, 0, -0.2 * size), (size, size, 0.8 * size), leaves)
    spot.add(FOLIAGE, (0, 0, -0.2 * size), (1.3 * size, 1.3 * size, size), leaves)


def pole(spot: Spot) -> None:
    """A lamp post or sign that reaches out along +y."""
    scene, rng = spot.scene, spot.scene.rng
    height, girth, metal = rng.uniform(2.5, 9), rng.uniform(0.07, 0.3), scene.material(warmth=1)
    spot.add(CYLINDER, (0, 0, 0), (girth, girth, height), metal)
    if height > 5:
        spot.add(BOX, (0, 1, height - 0.1), (0.1, 2.2, 0.1), metal)
    if rng.random() < 0.5:
        sign = scene.material("picture", pattern=0.8, gloss=rng.uniform(0.1, 0.7))
        spot.add(BOX, (-girth, 0, min(height, 4) - 0.7), (0.03, rng.uniform(0.4, 1.1), rng.uniform(0.4, 0.9)), sign)


def _building(spot: Spot, length: float) -> None:
    """Its front runs along x, and it extends to +y."""
    scene, rng = spot.scene, spot.scene.rng
    height, depth = 3 + 30 * rng.random() ** 2.5, rng.uniform(7, 16)
    front = scene.material(
        "windows", "windows", "windows", "bricks", "panels", period=(9, 14), pattern=rng.uniform(0.4, 1), warmth=1.5
    )
    trim = scene.material("grain", "stripes", period=(2, 6))
    spot.add(BOX, (0, depth / 2, 0), (length, depth, height), front)
    spot.add(BOX, (0, depth / 2, height), (length + 0.5, depth + 0.5, 0.3), trim)
    if height < 9 and rng.random() < 0.6:  # a pitched roof
        spot.add(
            BOX,
            (0, depth / 2, height - 0.35 * depth),
            (0.7 * depth, length - 0.1, 0.7 * depth),
            trim,
            math.pi / 2,
            math.pi / 4,
        )
    elif rng.random() < 0.5:
        for level in range(3, int(height), 3):
            spot.add(BOX, (0, -0.4, level), (length * 0.8, 0.9, 0.6), trim)
    if rng.random() < 0.4:
        spot.add(
            BOX, (0, 0, 0), (length * 0.9, 0.2, 3), scene.material("picture", "panels", period=(3, 7), pattern=0.9)
        )


def _roadside(kerb: Spot, is_wide: bool) -> None:
    """Everything beside a road that runs along x on the spot's -y side, centred on the spot."""
    scene, rng = kerb.scene, kerb.scene.rng
    half, walk = STREET_LENGTH / 2 + 15, rng.uniform(4, 22) if is_wide else rng.uniform(1.5, 6)
    leaves, bark = _greenery(scene)
    kerb.add(
        BOX,
        (0, walk / 2, 0),
        (2 * half, walk, 0.13),
        scene.material("tiles", "grain", "bricks", period=(2, 5), warmth=1),
    )
    built, wooded, parked = (rng.choice(shares) for shares in ((0, 0.5, 0.9, 1), (0, 0.3, 0.9), (0, 0.3, 0.85)))
    if is_wide:  # a verge, and no parking
        verge, parked = rng.uniform(1, 0.6 * walk), 0
        kerb.add(BOX, (0, 0.3 + verge / 2, 0), (2 * half, verge, rng.choice((0.15, 0.15, 0.6))), leaves)
    x = -half
    while x < half:
        length = rng.uniform(8, 26)
        if rng.random() < built:
            _building(kerb.at(x + length / 2, walk + rng.choice((0, 0, 2, 8))), length - rng.choice((0, 0, 4)))
        else:
            for _ in range(2):
                tree(kerb.at(x + length * rng.random(), walk + rng.uniform(1, 14)), leaves, bark)
                _bush(kerb.at(x + length * rng.random(), walk + rng.uniform(1, 4)), leaves)
        x += length
    for slot in range(int(-half), int(half), 6):
        if rng.random() < parked:
            vehicle(kerb.at(slot + rng.uniform(-0.4, 0.4), -1.0, 0, rng.gauss(0, 0.03)))
        if rng.random() < wooded * 0.6:
            tree(kerb.at(slot + rng.uniform(0, 2), walk * 0.5), leaves, bark)
        if rng.random() < 0.25:
            pole(kerb.at(slot + 3, 0.4, 0, math.pi))
        if rng.random() < 0.2:
            rng.choice((person, person, crates))(
                kerb.at(slot + rng.uniform(0, 6), walk * rng.random(), 0.13, rng.uniform(0, 6.3))
            )
    if rng.random() < 0.4:  # a wall, hedge or railing
        height, metal, y = (
            rng.uniform(0.7, 2),
            scene.material("bricks", "stripes", "grain", period=(1, 3)),
            rng.choice((0.2, walk)),
        )
        rail = rng.choice((height, 0.3, 0.06))
        kerb.add(BOX, (0, y, height - rail), (2 * half, 0.12, rail), metal)
        for post in range(int(-half), int(half), 3):
            kerb.add(BOX, (post, y, 0), (0.1, 0.16, height), metal)


def street(rng: Random, is_wide: bool = False) -> Scene:
    scene = _outdoor_scene(rng)
    right, left = (rng.uniform(2, 9), rng.uniform(9, 26)) if is_wide else (rng.uniform(3.9, 7), rng.uniform(3.9, 13))
    road = scene.at(STREET_LENGTH / 2)
    asphalt = scene.material(
        "grain",
        "stains",
        period=(4, 16),
        warmth=rng.uniform(0, 6),
        pattern=0.5 * rng.random(),
        brightness=0.15,
        gloss=0.01 + 0.1 * rng.random() ** 4,
    )
    road.add(BOX, (0, (left - right) / 2, -0.1), (600, left + right, 0.1), asphalt)
    _roadside(road.at(0, left), is_wide)
    _roadside(road.at(0, -right, 0, math.pi), is_wide)
    marking = scene.material(brightness=0.85, warmth=rng.uniform(-1, 4), pattern=0.1)
    for y in (-1.8, 1.8, 5.3, 8.8):
        if y < left and rng.random() < 0.7:
            dash = rng.choice((3, 3, 9))
            for x in range(0, int(STREET_LENGTH), 9):
                scene.at(x, y).add(BOX, (0, 0, 0), (dash, 0.14, 0.004), marking)
    for _ in range(rng.randint(0, 3)):
        crossing = scene.at(rng.uniform(10, 100))
        for y in range(int(-right), int(left)):
            crossing.add(BOX, (0, y + 0.5, 0), (3.5, 0.5, 0.004), marking)
    for _ in range(rng.randint(0, 9)):
        vehicle(
            scene.at(
                rng.uniform(5, STREET_LENGTH), rng.choice((0, 0, 3.5, min(7, left - 1))), 0, rng.choice((0, math.pi))
            )
        )
    for _ in range(rng.choice((0, 0, 3))):
        person(scene.at(rng.uniform(10, 90), rng.uniform(-right, left), 0, rng.uniform(0, 6.3)))
    if rng.random() < 0.5:
        _building(scene.at(STREET_LENGTH * rng.uniform(0.8, 1.1), 0, 0, -math.pi / 2), 50)
    scene.viewpoints = [
        Viewpoints((0, 90), (-1, 2), (1.2, 2.2), (-0.12, 0.12), (-0.08, 0.1)),
        Viewpoints((0, 90), (-1, 2), (1.2, 2.2), (-0.3, 0.3), (-0.1, 0.12)),
        Viewpoints((10, 110), (-right, left), (0.4, 5), (-1.6, 1.6), (-0.15, 0.35)),
        Viewpoints((10, 110), (-right, left), (5, 40), (-1.6, 1.6), (0.2, 1.5)),
    ]
    if rng.random() < 0.12:  # seen over a car's own bonnet
        along, bonnet = rng.uniform(0, 90), scene.material(warmth=rng.uniform(0, 15), gloss=0.2, pattern=0.2)
        scene.at(along + 0.6, rng.uniform(-0.7, 0.7)).add(BALL, (0, 0, 0.55), (2.6, 2.6, 0.5), bonnet)
        scene.viewpoints = [Viewpoints((along, along + 0.2), (0, 0), (1.45, 1.8), (-0.1, 0.1), (-0.05, 0.1))]
    scene.lane = (STREET_LENGTH * 0.7, 0.3, 3.8)
    return scene


def avenue(rng: Random) -> Scene:
    """Many lanes, with traffic, between verges."""
    scene = street(rng, is_wide=True)
    for along in range(4, int(STREET_LENGTH), 7):
        for lane in (3.5, 7):
            if rng.random() < 0.15:
                vehicle(scene.at(along + rng.random(), lane))
    return scene


def open_ground(rng: Random) -> Scene:
    """A country road or a car park: a wide sky, and vehicles and people that stand clear of what is behind them."""
    scene = _outdoor_scene(rng)
    (leaves, bark), width = _greenery(scene), rng.choice((7, 11, 50))
    paving = scene.material("grain", "stains", period=(4, 16), warmth=rng.uniform(0, 6), pattern=0.5 * rng.random())
    scene.at(100).add(BOX, (0, 0, -0.1), (600, width, 0.1), paving)

    def ahead(nearest: float, farthest: float) -> Spot:
        distance, bearing = nearest * (farthest / nearest) ** rng.random(), rng.uniform(-0.7, 0.7)
        turn = rng.choice((0, math.pi, rng.uniform(0, math.tau)))
        return scene.at(distance * math.cos(bearing), distance * math.sin(bearing), 0, turn)

    for _ in range(rng.randint(1, 9)):
        rng.choice((van, van, vehicle))(ahead(9, 55))
    for _ in range(rng.randint(0, 8)):
        rng.choice((person, person, person, pole))(ahead(6, 40))
    for _ in range(rng.choice((3, 15, 50))):
        tree(ahead(30, 130), leaves, bark)
        _bush(ahead(25, 90), leaves)
    for _ in range(rng.choice((0, 2, 7))):
        _building(ahead(45, 140), rng.uniform(8, 30))
    scene.viewpoints = [Viewpoints((-2, 1), (-2, 2), (0.8, 2.6), (-0.3, 0.3), (-0.18, 0.12))]
    return scene


def woodland(rng: Random) -> Scene:
    scene = _outdoor_scene(rng)
    greenery = [_greenery(scene) for _ in range(3)]
    soil = scene.material("grain", "stains", period=(2, 8), pattern=0.6, gloss=0.01)
    scene.at(40).add(BOX, (0, 0, -0.1), (300, rng.uniform(1.5, 4), 0.1), soil)

    def off_the_track(clearance: float) -> Spot:
        return scene.at(
            rng.uniform(-10, 100), rng.choice((-1, 1)) * (clearance + 40 * rng.random() ** 1.7), 0, rng.uniform(0, 6.3)
        )

    for _ in range(rng.choice((15, 50, 110))):
        tree(off_the_track(3), *rng.choice(greenery))
    for _ in range(rng.randint(5, 50)):
        _bush(off_the_track(2.5), rng.choice(greenery)[0])
    for _ in range(rng.randint(0, 25)):  # rocks and mounds
        size = 0.3 + 9 * rng.random() ** 3
        off_the_track(1 + size).add(
            rng.choice((BALL, ROUNDED)), (0, 0, -0.25 * size), (2 * size, 1.4 * size, 0.7 * size), soil
        )
    for _ in range(rng.randint(0, 8)):
        rng.choice((person, person, pole, vehicle, crates))(off_the_track(3.5))
    if rng.random() < 0.4:
        _building(off_the_track(18), rng.uniform(6, 15))
    scene.viewpoints = [
        Viewpoints((0, 50), (-6, 6), (0.5, 3), (-1.2, 1.2), (-0.1, 0.3)),
        Viewpoints((0, 50), (-6, 6), (0.5, 3), (-0.4, 0.4), (-0.1, 0.2)),
        Viewpoints((0, 60), (-15, 15), (3, 35), (-1.5, 1.5), (0.2, 1.55)),
    ]
    scene.lane = (80, 0.2, 1.6)
    return scene
