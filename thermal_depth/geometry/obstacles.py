"""Depth in metres as the cloud and the scan that planners take."""

from typing import NamedTuple

import numpy as np

from thermal_depth.geometry.camera import Camera
from thermal_depth.geometry.points import ray_grid

SCAN_BEAMS = 160


class Scan(NamedTuple):
    """Anticlockwise from the first angle, in a frame with x forward and z up."""

    first_angle: float
    increment: float
    ranges: np.ndarray


def organised_cloud(metres: np.ndarray, intensity: np.ndarray | None, camera: Camera, step: int) -> np.ndarray:
    """[row, column, (x, y, z, intensity)] in the optical frame, NaN where there is no point."""
    z, (across, down) = metres[::step, ::step], ray_grid(camera, step)
    cloud = np.empty((*z.shape, 4), np.float32)
    cloud[..., 2] = z = np.where(np.isfinite(z), z, np.float32(np.nan))
    cloud[..., 0], cloud[..., 1] = z * across, z * down
    shade = np.zeros(z.shape) if intensity is None else intensity[::step, ::step]
    cloud[..., 3] = shade if shade.ndim == 2 else shade[..., 1]
    return cloud


def level_scan(metres: np.ndarray, camera: Camera, thickness: float, rotate: int = 0) -> Scan:
    """The nearest thing in each direction within a slab around the optical axis, with REP 117's special values."""
    for _ in range(rotate // 90):
        metres, camera = np.rot90(metres, -1), camera.turned()
    (across, down), step = ray_grid(camera, 1), 2
    z, down = metres[::step], down[::step]
    # Something too near has no position, so it counts if it is near the slab's plane in the picture.
    in_slab = np.where(
        np.isinf(z),
        np.abs(down) < np.where(z < 0, 0.5, 2 / camera.fy),
        np.abs(np.nan_to_num(z, posinf=0, neginf=0) * down) <= thickness / 2,
    )
    ahead = np.fmin.reduce(np.where(in_slab, z, np.nan), axis=0)
    # A range claims that the way up to it is free, so most of that way must have been seen.
    way = np.abs(down) <= np.maximum(thickness / 2 / np.where(ahead > 0, ahead, np.inf), step / camera.fy)
    ahead[((np.isnan(z) & way).sum(0) > 0.6 * way.sum(0)) & (ahead > 0)] = np.nan
    ranges, angles = (ahead * np.hypot(across, 1))[::-1], -np.arctan(across[::-1])
    count = min(SCAN_BEAMS, camera.width // 2)
    increment = float(angles[-1] - angles[0]) / (count - 1)
    starts = np.searchsorted(angles, angles[0] + (np.arange(count) - 0.5) * increment)
    return Scan(float(angles[0]), increment, np.fmin.reduceat(ranges, starts).astype(np.float32))
