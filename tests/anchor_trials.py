"""Flights with known depth, for trying the anchors. The network runs once per frame, whatever the anchor."""

import math
import time
from dataclasses import replace
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from thermal_depth import Camera, Depth, DepthEstimator, Rig
from thermal_depth.geometry.transforms import BODY_FROM_OPTICAL
from thermal_depth.message_fields import SECOND
from thermal_depth.readings import READINGS, Cloud, Odometry, Range, SparseDepth
from thermal_depth.scale.fit import NoScale
from thermal_depth.scale.scaler import Scaler
from thermal_depth.settings import ScaleSettings
from thermal_depth.simulation.flight import Flight
from thermal_depth.simulation.instruments import FRAMES, measure
from thermal_depth.simulation.render import Renderer, true_depth
from thermal_depth.simulation.scene import BOX

ANCHORS = ("depth", "points", "range", "beam", "height", "odom")  # beam is a rangefinder that looks ahead
RIG = Rig(frames=FRAMES | {"ahead": np.linalg.inv(BODY_FROM_OPTICAL)})


class Step(NamedTuple):
    stamp: int
    depth: Depth
    picture: np.ndarray
    truth: np.ndarray
    readings: dict
    height: float = 1.0


def doorway_flight(seed, rig):
    """Down a corridor and, after about 100 frames, through a door in a wall across it."""
    flight = Flight(seed, "corridor", rig)
    scene, wall = flight.scene, flight.scene.material("bricks", pattern=0.4)
    door = scene.at(flight.pose(100)[0, 3])
    door.add(BOX, (0, 0, 2.05), (0.12, 6, 2), wall)
    for side in (-1, 1):
        door.add(BOX, (0, side * 2.05, 0), (0.12, 3, 2.05), wall)
    return flight


def simulated_steps(flight, model, indices):
    estimator, camera, steps = DepthEstimator(model, rig=Rig(flight.rig.thermal)), flight.rig.thermal, []
    for index in indices:
        pose, stamp = flight.pose(index), SECOND + index * SECOND // 30
        seen = Renderer(flight.scene, pose)(camera, pose)
        fed = estimator.prepare(flight.rig.sensor(seen.kelvin, Random(index)))
        readings = {kind: measure(kind, flight.scene, camera, pose, stamp) for kind in READINGS.values()}
        ahead = float(true_depth(flight.scene, Camera(1, 1, 1, 1, 0, 0), pose)[0, 0])
        readings["beam"] = Range(stamp, ahead if ahead < 80 else math.nan, "ahead")
        steps.append(Step(stamp, estimator.predict(fed), fed.picture, seen.depth, readings, pose[2, 3]))
    return steps


def hololens_steps(folder, model):
    """Its luminance stands in for thermal. The frames have no times; they are about 0.1 m apart."""
    camera = Camera.from_matrix(540, 360, np.loadtxt(folder / "K.txt"), (), "")
    estimator, poses = DepthEstimator(model, rig=Rig(camera)), np.loadtxt(folder / "poses.txt").reshape(-1, 4, 4)
    rng, steps = np.random.default_rng(0), []
    for index, (path, pose) in enumerate(zip(sorted(folder.glob("rgb/*")), poses, strict=True)):
        fed = estimator.prepare(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.uint16) * 8 + 3000)
        truth = cv2.imread(str(folder / "depth" / path.name), cv2.IMREAD_UNCHANGED) / np.float32(1000)
        sparse, chosen, stamp = (
            np.zeros_like(truth),
            rng.choice(np.flatnonzero(truth), 200, False),
            SECOND + index * SECOND // 5,
        )
        sparse.flat[chosen] = truth.flat[chosen]
        readings = {SparseDepth: SparseDepth(stamp, sparse), Odometry: Odometry(stamp, pose)}
        steps.append(Step(stamp, estimator.predict(fed), fed.picture, np.where(truth > 0, truth, np.nan), readings))
    return steps


def spoiled(reading, share, rng):
    """With that share of its measurements 1.5 to 4 times off, or for odometry with a jump of about 0.2 m."""

    def factors(shape):
        return np.where(rng.random(shape) < share, rng.uniform(1.5, 4, shape) ** rng.choice((-1, 1, 1), shape), 1)

    match reading:
        case SparseDepth():
            metres, measured = reading.metres.copy(), reading.metres > 0
            metres[measured] *= factors(measured.sum())
            return replace(reading, metres=metres)
        case Cloud():
            return replace(reading, points=reading.points * factors((len(reading.points), 1)))
        case Range():
            return replace(reading, metres=reading.metres * float(factors(())))
        case Odometry() if rng.random() < share:
            pose = reading.pose.copy()
            pose[:3, 3] += rng.normal(0, 0.12, 3)
            return replace(reading, pose=pose)
    return reading


def trial(steps, anchor, outliers=0.0, seconds=None):
    """Per frame, (unaligned AbsRel, median-scaled AbsRel) away from the anchor's pixels, or None for no metres."""
    settings = ScaleSettings("range" if anchor == "beam" else anchor, camera_height=1.0)
    scaler, rng, results = Scaler(settings, rotate=0), np.random.default_rng(1), []
    for step in steps:
        scaler._settings = replace(settings, camera_height=step.height)  # the flight bobs, as a ground robot would not
        for key, reading in step.readings.items():
            if key != (Range if anchor == "beam" else "beam"):
                scaler.add(spoiled(reading, outliers, rng))
        try:
            start = time.perf_counter()
            inverse = scaler(step.depth, step.picture, step.stamp, RIG.locate)(step.depth.inverse)
            if seconds is not None:
                seconds.append(time.perf_counter() - start)
        except NoScale:
            results.append(None)
            continue
        metres = 1 / np.where(inverse > 0, inverse, np.nan)
        scored = np.isfinite(metres) & (step.truth < settings.max_range) & ~(step.readings[SparseDepth].metres > 0)
        ratio = metres[scored] / step.truth[scored]
        best = ratio * np.median(step.truth[scored]) / np.median(metres[scored])
        results.append((np.abs(ratio - 1).mean(), np.abs(best - 1).mean()))
    return results
