"""The other sensors of a simulated robot, with their noise."""

import numpy as np

from thermal_depth.geometry.camera import Camera
from thermal_depth.geometry.points import moved, ray_grid
from thermal_depth.geometry.rig import load_rig
from thermal_depth.geometry.transforms import BODY_FROM_OPTICAL
from thermal_depth.message_fields import BODY_FRAME, THERMAL_FRAME
from thermal_depth.readings import Attitude, Cloud, Odometry, Range, Reading, SparseDepth
from thermal_depth.simulation.render import true_depth
from thermal_depth.simulation.scene import Scene

SPARSE_POINTS = 200
NOISE = 0.01
REACH = 80.0
_LIDAR = Camera(120, 16, 60, 28, 59.5, 7.5)
_BEAM = Camera(1, 1, 1, 1, 0, 0)
FRAMES = load_rig("simulated").frames


def measure(kind: type[Reading], scene: Scene, camera: Camera, pose: np.ndarray, stamp: int) -> Reading:
    """`pose` is that of the thermal `camera`."""
    rng = np.random.default_rng(stamp)

    def distances(sensor: Camera, mount: np.ndarray) -> np.ndarray:
        depth = true_depth(scene, sensor, pose @ mount)
        return np.where(depth < REACH, depth * rng.normal(1, NOISE, depth.shape), np.nan).astype(np.float32)

    if kind is SparseDepth:
        depth = distances(camera, np.eye(4))
        depth[rng.random(depth.shape) > SPARSE_POINTS / depth.size] = np.nan
        return SparseDepth(stamp, depth, camera, THERMAL_FRAME)
    if kind is Cloud:
        z, (across, down) = distances(_LIDAR, FRAMES["lidar"] @ BODY_FROM_OPTICAL), ray_grid(_LIDAR, 1)
        return Cloud(stamp, moved(np.dstack([z * across, z * down, z])[np.isfinite(z)], BODY_FROM_OPTICAL), "lidar")
    if kind is Range:
        return Range(stamp, float(distances(_BEAM, FRAMES["rangefinder"] @ BODY_FROM_OPTICAL)[0, 0]), "rangefinder")
    body = pose @ FRAMES[BODY_FRAME]
    body[:3, 3] += rng.normal(0, 0.002, 3)
    return (Odometry if kind is Odometry else Attitude)(stamp, body, BODY_FRAME)
