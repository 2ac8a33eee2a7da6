"""What a robot's other sensors measure, and the ROS messages that carry it.

Stamps are nanoseconds. `frame` names the sensor's own frame; an empty one is the thermal camera's optical frame.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from thermal_depth.errors import FrameError
from thermal_depth.geometry.camera import Camera
from thermal_depth.geometry.transforms import matrix_from, vector_and_quaternion
from thermal_depth.imaging.decoding import decode_message, depth_in_metres
from thermal_depth.message_fields import Fields, cloud_fields, image_fields, nanoseconds, stamped

FLOAT_FIELDS = {7: "f4", 8: "f8"}  # PointField's FLOAT32 and FLOAT64


@dataclass(frozen=True, eq=False)
class Reading:
    topic: ClassVar[str]
    message_type: ClassVar[str]
    stamp: int

    @classmethod
    def from_message(cls, message: Any) -> "Reading":
        raise NotImplementedError

    def fields(self) -> Fields:
        """Its message as nested dictionaries."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class SparseDepth(Reading):
    """Metres along z, with 0 or NaN for none. Without `camera`, it lines up with the undistorted thermal picture."""

    topic, message_type = "anchor/depth", "sensor_msgs/Image"
    metres: np.ndarray
    camera: Camera | None = None
    frame: str = ""

    @classmethod
    def from_message(cls, message: Any) -> "SparseDepth":
        return cls(
            nanoseconds(message.header.stamp), depth_in_metres(decode_message(message)), None, message.header.frame_id
        )

    def fields(self) -> Fields:
        return stamped(image_fields(self.metres), self.stamp, self.frame)


@dataclass(frozen=True, eq=False)
class Cloud(Reading):
    topic, message_type = "anchor/points", "sensor_msgs/PointCloud2"
    points: np.ndarray  # Nx3
    frame: str = ""

    @classmethod
    def from_message(cls, message: Any) -> "Cloud":
        declared, order = {field.name: field for field in message.fields}, ">" if message.is_bigendian else "<"
        shape, strides = (message.height, message.width), (message.row_step, message.point_step)
        try:
            axes = [
                np.ndarray(shape, order + FLOAT_FIELDS[field.datatype], message.data, field.offset, strides).ravel()
                for field in (declared[axis] for axis in "xyz")
                if message.width * message.height
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise FrameError(
                f"the cloud needs float fields x, y and z for all its {shape} points; check the driver"
            ) from error
        return cls(
            nanoseconds(message.header.stamp), np.array(axes, np.float32).reshape(3, -1).T, message.header.frame_id
        )

    def fields(self) -> Fields:
        return stamped(cloud_fields(self.points[None], ("x", "y", "z")), self.stamp, self.frame)


@dataclass(frozen=True, eq=False)
class Range(Reading):
    """Metres along the x axis of its frame; NaN for no return."""

    topic, message_type = "anchor/range", "sensor_msgs/Range"
    metres: float
    frame: str
    field_of_view: float = 0.0

    @classmethod
    def from_message(cls, message: Any) -> "Range":
        # Drivers report no return as one of the limits.
        is_return = max(0, message.min_range) < message.range < (message.max_range or np.inf)
        metres = float(message.range) if is_return else np.nan
        return cls(nanoseconds(message.header.stamp), metres, message.header.frame_id, float(message.field_of_view))

    def fields(self) -> Fields:
        fields = {"range": self.metres, "max_range": 1e4, "field_of_view": float(self.field_of_view)}
        return stamped(fields, self.stamp, self.frame)


@dataclass(frozen=True, eq=False)
class Odometry(Reading):
    topic, message_type = "odom", "nav_msgs/Odometry"
    pose: np.ndarray  # 4x4, from `frame` to a fixed frame, in metres
    frame: str = ""

    @classmethod
    def from_message(cls, message: Any) -> "Odometry":
        pose = message.pose.pose
        return cls(
            nanoseconds(message.header.stamp), matrix_from(pose.position, pose.orientation), message.child_frame_id
        )

    def fields(self) -> Fields:
        pose = dict(zip(("position", "orientation"), vector_and_quaternion(self.pose), strict=True))
        return stamped({"child_frame_id": self.frame, "pose": {"pose": pose}}, self.stamp, "odom")


@dataclass(frozen=True, eq=False)
class Attitude(Reading):
    topic, message_type = "imu", "sensor_msgs/Imu"
    pose: np.ndarray  # 4x4, from `frame` to a frame with z up; only its rotation counts
    frame: str = ""

    @classmethod
    def from_message(cls, message: Any) -> "Attitude":
        if message.orientation_covariance[0] == -1:
            raise FrameError(
                "the IMU gives no orientation; use the autopilot's filtered topic, or an orientation filter"
            )
        return cls(nanoseconds(message.header.stamp), matrix_from(None, message.orientation), message.header.frame_id)

    def fields(self) -> Fields:
        return stamped({"orientation": vector_and_quaternion(self.pose)[1]}, self.stamp, self.frame)


# What each anchor listens to.
ANCHOR_READINGS: dict[str, tuple[type[Reading], ...]] = {
    "none": (),
    "depth": (SparseDepth,),
    "points": (Cloud,),
    "range": (Range, Attitude),
    "height": (Attitude,),
    "odom": (Odometry,),
}
READINGS = {kind.topic: kind for kinds in ANCHOR_READINGS.values() for kind in kinds}
