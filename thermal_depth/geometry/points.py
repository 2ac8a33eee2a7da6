"""Between pixels and points. Points are Nx3 in an optical frame; pixels are Nx2, as x and y."""

import cv2
import numpy as np

from thermal_depth.geometry.camera import Camera

OCCLUSION_MARGIN = 1.15


def moved(points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    return points @ transform[:3, :3].T + transform[:3, 3]


def rays(pixels: np.ndarray, camera: Camera) -> np.ndarray:
    """The point at z = 1 that each pixel sees."""
    if camera.is_distorted and len(pixels):
        straighten = (cv2.fisheye if camera.distortion_model == "equidistant" else cv2).undistortPoints
        flat = straighten(pixels[:, None].astype(float), camera.matrix, np.array(camera.distortion))[:, 0]
    else:
        flat = (pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
    return np.c_[flat, np.ones(len(flat))]


def ray_grid(camera: Camera, step: int) -> tuple[np.ndarray, np.ndarray]:
    """x/z of every `step`th column and y/z of every `step`th row of a pinhole camera, shaped to broadcast."""
    across = (np.arange(0, camera.width, step) - camera.cx) / camera.fx
    down = (np.arange(0, camera.height, step) - camera.cy) / camera.fy
    return across.astype(np.float32), down.astype(np.float32)[:, None]


def measured_pixels(depth: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `most` pixels of a depth image that have a distance, and those distances."""
    indices = np.flatnonzero((depth > 0) & (depth < np.inf))
    rows, columns = np.unravel_index(indices[:: len(indices) // most + 1], depth.shape)
    return np.c_[columns, rows], depth[rows, columns]


def projected(points: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """The whole pixels and the depths of those points that a pinhole camera has in view."""
    ahead = points[np.isfinite(points).all(1) & (points[:, 2] > 0.01)]
    pixels = np.rint(ahead[:, :2] / ahead[:, 2:] * (camera.fx, camera.fy) + (camera.cx, camera.cy))
    inside = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(1)
    return pixels[inside].astype(int), ahead[inside, 2]


def unoccluded(pixels: np.ndarray, depths: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """A sensor beside the camera sees round things: drop each point that has a much nearer one close by."""
    cell = max(1, camera.width // 200)
    nearest = np.full((camera.height // cell + 1, camera.width // cell + 1), np.inf, np.float32)
    cells = pixels[:, 1] // cell, pixels[:, 0] // cell
    np.minimum.at(nearest, cells, depths.astype(np.float32))
    seen = depths <= OCCLUSION_MARGIN * cv2.erode(nearest, np.ones((3, 3), np.uint8))[cells]
    return pixels[seen], depths[seen]
