"""Scale from the camera's height above level ground that it can see."""

import numpy as np

from thermal_depth.depth import Depth
from thermal_depth.geometry.camera import Camera
from thermal_depth.geometry.points import ray_grid
from thermal_depth.scale.fit import Fit, NoScale, centre, fit

COLUMNS = 64
SPAN = 2  # grid steps to either side over which a slope is measured
LEVEL = np.cos(np.radians(12))
LEVEL_WITHOUT_ATTITUDE = np.cos(np.radians(35))
LEAST_SHARE = 0.05  # of the picture
LEAST_DIP = 0.06  # nearer the horizon, a small error in attitude is a large one in distance
SAME_LEVEL = 0.12  # in log height
NO_GROUND = "too little level ground is in view"


def fit_ground(depth: Depth, camera: Camera, height: float, down: np.ndarray, *, attitude_known: bool) -> Fit:
    """`down` is gravity in the optical frame. If it is only a guess, the picture's own ground refines it."""
    step = max(1, camera.width // COLUMNS)
    inverse, (across, below) = depth.inverse[::step, ::step], ray_grid(camera, step)
    rays = np.stack(np.broadcast_arrays(across, below, np.float32(1)), axis=2)
    # On a plane, inverse depth is linear in the ray: its slopes and its value give the normal.
    inner = np.s_[SPAN:-SPAN, SPAN:-SPAN]
    along_x = (inverse[SPAN:-SPAN, 2 * SPAN :] - inverse[SPAN:-SPAN, : -2 * SPAN]) * camera.fx / (2 * SPAN * step)
    along_y = (inverse[2 * SPAN :, SPAN:-SPAN] - inverse[: -2 * SPAN, SPAN:-SPAN]) * camera.fy / (2 * SPAN * step)
    inverse, rays = inverse[inner], rays[inner]
    least = LEAST_SHARE * inverse.size

    if depth.kind == "affine":
        # The shift hides the normal's z, so ground is where depth falls off the way that gravity says.
        if not attitude_known:
            raise NoScale("this model needs the camera's attitude; publish imu, or give the transform to base_link")
        slope = np.hypot(along_x, along_y) * np.hypot(*down[:2])
        ground = (along_x * down[0] + along_y * down[1] > LEVEL * slope) & (rays @ down > LEAST_DIP)
        if ground.sum() < least:
            raise NoScale(NO_GROUND)
        return fit(inverse[ground], height / (rays[ground] @ down), depth.kind)

    normals = np.stack([along_x, along_y, inverse - along_x * rays[..., 0] - along_y * rays[..., 1]], axis=2)
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    if not attitude_known:
        candidates = normals[normals @ down > LEVEL_WITHOUT_ATTITUDE]
        if len(candidates) < least:
            raise NoScale(NO_GROUND)
        down = np.median(candidates, axis=0)
        down /= np.linalg.norm(down)
    level = (normals @ down > LEVEL) & (rays @ down > LEAST_DIP)
    drops = np.sort(np.log((rays[level] @ down) / inverse[level]))
    # Table tops are level too. The ground is the lowest level that is well seen.
    support = np.searchsorted(drops, drops + SAME_LEVEL) - np.searchsorted(drops, drops - SAME_LEVEL)
    if not (support >= least).any():
        raise NoScale(NO_GROUND)
    lowest = drops[support >= least][-1]
    return Fit(float(np.exp(centre(drops[drops > lowest - 2 * SAME_LEVEL]))) / height)
