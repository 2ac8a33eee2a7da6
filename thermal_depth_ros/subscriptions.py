"""A subscription that follows its publisher's quality of service."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


class MatchedSubscription:
    """A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses large frames."""

    def __init__(
        self, node: Node, kind: type, topic: str, callback: Callable[[Any], None], input_qos: str, kept: int = 1
    ) -> None:
        self._node, self._kind, self._name, self._callback, self._input_qos = node, kind, topic, callback, input_qos
        self.topic = node.resolve_topic_name(topic)
        self.has_publisher = False
        self._kept = kept
        self._qos = self._profile(reliable=input_qos != "best_effort", latched=False)
        self._subscription = node.create_subscription(kind, topic, callback, self._qos)

    def rematch(self) -> None:
        """Call this regularly: a driver may restart with other settings."""
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        self.has_publisher = bool(offers)
        if not offers or self._input_qos != "auto":
            return
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        # A latched calibration is worth having; a latched frame is old.
        latched = self._kind.__name__ == "CameraInfo" and all(
            offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers
        )
        if (qos := self._profile(reliable, latched)) != self._qos:
            self._node.destroy_subscription(self._subscription)
            self._qos, self._subscription = (
                qos,
                self._node.create_subscription(self._kind, self._name, self._callback, qos),
            )

    def _profile(self, reliable: bool, latched: bool) -> QoSProfile:
        return QoSProfile(
            depth=self._kept,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
