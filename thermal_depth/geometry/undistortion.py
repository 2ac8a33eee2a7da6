"""Straightens a frame, so that straight edges give straight lines."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from thermal_depth.errors import InputError
from thermal_depth.geometry.camera import Camera


def undistort(frame: np.ndarray, camera: Camera | None, *, nearest: bool = False) -> tuple[np.ndarray, Camera | None]:
    """The frame as a pinhole camera would see it, and that camera. Depth needs `nearest`: it must not blend."""
    if camera is None or not camera.is_distorted:
        return frame, camera
    pinhole, source_x, source_y = _maps(camera)
    interpolation = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    return cv2.remap(frame, source_x, source_y, interpolation, borderMode=cv2.BORDER_REPLICATE), pinhole


@lru_cache(maxsize=4)
def _maps(camera: Camera) -> tuple[Camera, np.ndarray, np.ndarray]:
    """Keeps K, and zooms in only if the corners would be empty: an empty border would draw lines of its own."""
    make_maps = (cv2.fisheye if camera.distortion_model == "equidistant" else cv2).initUndistortRectifyMap
    coefficients, size = np.array(camera.distortion or (0.0,) * 4), (camera.width, camera.height)
    for zoom in 1.01 ** np.arange(70):
        pinhole = replace(
            camera, fx=float(camera.fx * zoom), fy=float(camera.fy * zoom), distortion=(), distortion_model="plumb_bob"
        )
        x, y = make_maps(camera.matrix, coefficients, np.eye(3), pinhole.matrix, size, cv2.CV_32FC1)
        inside = min(x.min(), y.min()) >= -1 and x.max() <= camera.width and y.max() <= camera.height
        # Outside the area it was fitted on, a distortion polynomial can fold the picture back on itself.
        if inside and np.diff(x, axis=1).min() > 0 and np.diff(y, axis=0).min() > 0:
            return pinhole, x, y
    raise InputError(
        f"distortion {list(camera.distortion)} leaves no usable picture under the {camera.distortion_model} model; "
        "check the model's name, or calibrate again"
    )
