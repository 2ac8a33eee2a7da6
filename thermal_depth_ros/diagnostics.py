"""A node's state on /diagnostics (REP 107), and in the log when it changes."""

import time
from collections import deque
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from thermal_depth.errors import without_figures

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
PERIOD = 1.0
RATE_WINDOW = 2.0


class Problem(NamedTuple):
    level: bytes
    text: str


class Rate:
    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=1024)
        self.total = 0

    def count(self) -> None:
        self.total += 1
        self._times.append(time.monotonic())

    def __str__(self) -> str:
        since = time.monotonic() - RATE_WINDOW
        return f"{sum(each > since for each in self._times.copy()) / RATE_WINDOW:.1f}"


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node, self._publisher = node, node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._state: set[str] = set()
        self._due = 0.0

    def report(self, problems: list[Problem], values: dict[str, object]) -> None:
        """Publishes once a second, and at once when the problems change."""
        current = {without_figures(problem.text): problem for problem in problems}
        changed = current.keys() != self._state
        for key in current.keys() - self._state:
            self._node.get_logger().warning(current[key].text)
        if changed and not problems:
            self._node.get_logger().info("working normally")
        self._state = set(current)
        if not changed and time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.9 * PERIOD  # a little early, so as not to miss the caller's tick
        status = DiagnosticStatus(
            name=self._node.get_fully_qualified_name(),
            hardware_id="thermal_depth",
            level=max((problem.level for problem in problems), default=OK),
            message=" | ".join(problem.text for problem in problems) or "OK",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
