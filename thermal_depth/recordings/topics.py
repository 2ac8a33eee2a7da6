"""Which of a bag's topics is which sensor."""

import re

from thermal_depth.errors import InputError
from thermal_depth.geometry.rig import THERMAL_TOPIC
from thermal_depth.readings import Attitude, Reading, SparseDepth

OWN_OUTPUTS = ("/depth/inverse", "/depth/confidence", "/depth/preview")
DERIVED = re.compile(r"depth|disparity|ground_truth|preview|(^|/)(lines|toned)/", re.IGNORECASE)


def image_topic(topic: str, colourful: dict[str, bool]) -> str:
    """`colourful` tells, for each image topic, whether its first frame is in colour."""
    return _named(topic, list(colourful), "image")


def _named(topic: str, candidates: list[str], kind: str) -> str:
    for candidate in candidates:
        if candidate.strip("/") == topic.strip("/"):
            return candidate
    raise InputError(f"it has no {kind} topic {topic}; it has {', '.join(candidates) or 'none'}")


def thermal_topic(colourful: dict[str, bool]) -> str:
    cameras = _cameras(colourful)
    grey = [topic for topic in cameras if not colourful[topic]]
    by_name = [topic for topic in cameras if THERMAL_TOPIC.search(topic)]
    candidates = [topic for topic in by_name if topic in grey] or by_name or grey or cameras or list(colourful)
    return _only(candidates, "thermal", "--thermal-topic (thermal_topic:= in a launch)")


def rgb_topic(colourful: dict[str, bool], thermal: str) -> str | None:
    candidates = [
        topic
        for topic in _cameras(colourful)
        if colourful[topic] and topic != thermal and not THERMAL_TOPIC.search(topic)
    ]
    return _only(candidates, "RGB", "--rgb (rgb_topic:= in a launch)") if candidates else None


def sensor_topic(kind: type[Reading], wanted: str, types: dict[str, str | None]) -> str | None:
    """`types` gives each topic's message type."""
    candidates = [topic for topic, name in types.items() if name == kind.message_type.replace("/", "/msg/")]
    if wanted:
        return _named(wanted, candidates, kind.message_type)
    if kind is SparseDepth:
        candidates = [topic for topic in candidates if "depth" in topic and not topic.endswith(OWN_OUTPUTS)]
    candidates = [topic for topic in candidates if topic.endswith(f"/{kind.topic}")] or candidates
    return (
        _only(candidates, kind.topic, "--imu-topic" if kind is Attitude else "--anchor-topic") if candidates else None
    )


def _cameras(colourful: dict[str, bool]) -> list[str]:
    """Without depth images and the like, and without the compressed copy of a raw topic."""
    copies = {f"{topic}/compressed" for topic in colourful}
    return [topic for topic in colourful if not DERIVED.search(topic) and topic not in copies]


def _only(candidates: list[str], role: str, option: str) -> str:
    if len(candidates) > 1:
        raise InputError(f"several topics could be {role}: {', '.join(candidates)}. Choose one with {option}")
    return candidates[0]
