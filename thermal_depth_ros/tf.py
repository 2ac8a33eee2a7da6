"""Transforms from TF, where tf2_ros is installed. Without it, extrinsics come from the rig file alone."""

from importlib.util import find_spec

import numpy as np
from rclpy.node import Node
from rclpy.time import Time

from thermal_depth.geometry.transforms import matrix_from

IS_INSTALLED = find_spec("tf2_ros") is not None


class Transforms:
    def __init__(self, node: Node) -> None:
        import tf2_ros

        self._buffer, self._failure = tf2_ros.Buffer(), tf2_ros.TransformException
        self._listener = tf2_ros.TransformListener(self._buffer, node)

    def between(self, target: str, source: str) -> np.ndarray | None:
        """The latest map of points from `source` to `target`."""
        try:
            transform = self._buffer.lookup_transform(target.lstrip("/"), source.lstrip("/"), Time()).transform
        except self._failure:
            return None
        return matrix_from(transform.translation, transform.rotation)
