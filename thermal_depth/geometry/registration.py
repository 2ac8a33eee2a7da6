"""Brings the colour camera's picture into the thermal camera's view."""

import cv2
import numpy as np

from thermal_depth.geometry.camera import Camera


def register(image: np.ndarray, source: Camera, target: Camera, source_from_target: np.ndarray) -> np.ndarray:
    """`image`, from the pinhole camera `source` at any resolution, as `target` sees it; black where it does not reach.

    This is exact for distant things. Near ones keep their parallax, which no warp removes without their depth.
    """
    source = source.resized(image.shape[1], image.shape[0])
    while source.fx >= 2 * target.fx and source.fy >= 2 * target.fy and min(image.shape[:2]) > 1:  # against aliasing
        source = source.resized(source.width // 2, source.height // 2)
        image = cv2.resize(image, (source.width, source.height), interpolation=cv2.INTER_AREA)
    homography = source.matrix @ source_from_target[:3, :3] @ np.linalg.inv(target.matrix)
    return cv2.warpPerspective(
        image, homography, (target.width, target.height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
