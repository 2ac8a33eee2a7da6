"""A calibrated camera."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thermal_depth.errors import InputError

COEFFICIENT_COUNTS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics in pixels, with distortion under its sensor_msgs name."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    distortion_model: str = "plumb_bob"

    def __post_init__(self) -> None:
        numbers = (self.fx, self.fy, self.cx, self.cy, *self.distortion)
        if not all(map(math.isfinite, numbers)) or min(self.fx, self.fy, self.width, self.height) <= 0:
            raise InputError(
                f"the calibration is empty or not finite ({self.width}x{self.height}, fx {self.fx}, fy {self.fy}, "
                f"cx {self.cx}, cy {self.cy}, distortion {list(self.distortion)}); calibrate the camera"
            )
        if self.is_distorted and len(self.distortion) not in COEFFICIENT_COUNTS.get(self.distortion_model, ()):
            raise InputError(
                f"distortion model {self.distortion_model!r} with {len(self.distortion)} coefficients is not "
                "supported; use plumb_bob (5), rational_polynomial (8) or equidistant (4)"
            )

    @classmethod
    def from_matrix(cls, width: int, height: int, matrix: Any, distortion: Any, distortion_model: str) -> "Camera":
        """From a row-major K, as CameraInfo and calibration files hold it."""
        fx, _, cx, _, fy, cy, *_ = np.asarray(matrix, float).reshape(9).tolist()
        coefficients = tuple(np.asarray(distortion, float).ravel().tolist())
        return cls(int(width), int(height), fx, fy, cx, cy, coefficients, distortion_model or "plumb_bob")

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def is_distorted(self) -> bool:
        # An equidistant lens bends lines even when all its coefficients are zero.
        return any(self.distortion) or self.distortion_model == "equidistant"

    def resized(self, width: int, height: int) -> "Camera":
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self, width=width, height=height, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy)

    def turned(self) -> "Camera":
        """The pinhole camera of this one's picture, turned a quarter clockwise."""
        return Camera(self.height, self.width, self.fy, self.fx, self.height - 1 - self.cy, self.cx)

    def fitted(self, frame_shape: tuple[int, ...], rows: slice) -> "Camera":
        """The calibration of the picture `rows` of a frame, whether or not it was made with the telemetry rows."""
        width, height = frame_shape[1], rows.stop - rows.start
        if (self.height, self.width) == frame_shape[:2]:
            return replace(self, height=height, cy=self.cy - rows.start)
        if self.width * height != self.height * width:
            raise InputError(
                f"the calibration is for {self.width}x{self.height} but the frame is {width}x{height}; "
                "calibrate the camera in the mode that it runs in"
            )
        return self.resized(width, height)
