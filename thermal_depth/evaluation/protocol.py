"""Which frames a data set scores, and how."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from pathlib import Path

from thermal_depth.errors import InputError
from thermal_depth.geometry.rig import Rig
from thermal_depth.recordings.datasets import is_ms2, is_vivid, ms2_split
from thermal_depth.recordings.truth import Labelled, has_truth, labelled_frames, open_labelled
from thermal_depth.settings import PairingSettings, TopicSettings, TruthSettings

MS2_CONDITIONS = {"day": "test_day", "night": "test_night", "rain": "test_rainy"}
MS2_STRIDE = 10


@dataclass(frozen=True)
class Sources:
    """How to read recordings that have depth."""

    topics: TopicSettings = TopicSettings()
    truth: TruthSettings = TruthSettings()
    pairing: PairingSettings = PairingSettings()
    rig: Rig = Rig()


@dataclass(frozen=True)
class Protocol:
    conditions: dict[str, list[Path]]
    alignment: str | None = None  # None leaves it to the model's kind
    farthest: float = 80.0
    stride: int = 1
    drops_last: bool = False
    is_forced: bool = False  # the user chose the alignment

    def frames(self, condition: str, sources: Sources, with_rgb: bool) -> Iterator[Labelled]:
        def of(path: Path) -> Iterator[Labelled]:
            recording = open_labelled(path, sources.topics, sources.truth, with_rgb)
            if not has_truth(recording):
                raise InputError(f"{path} has no depth to score against: no ground truth, depth camera or LiDAR")
            if with_rgb and "rgb" not in recording.counts:
                raise InputError(f"{path} has no colour frames, which this model needs")
            return labelled_frames(recording, sources.rig, sources.pairing)

        frames: Iterator[Labelled] = chain.from_iterable(map(of, self.conditions[condition]))
        if self.drops_last:
            frames = (frame for frame, _ in pairwise(frames))
        return islice(
            (each for each in frames if each.source and (not with_rgb or "rgb" in each.frame.others)),
            0,
            None,
            self.stride,
        )


def protocol_for(paths: list[Path], alignment: str | None = None, stride: int | None = None) -> Protocol:
    """MS2's and ViViD++'s own, for their folders. The arguments override it."""
    first, protocol = paths[0], Protocol({"all": paths})
    if len(paths) == 1 and (first / "test_day_list.txt").exists():
        conditions = {name: ms2_split(first, split) for name, split in MS2_CONDITIONS.items()}
        protocol = Protocol(conditions, "median", stride=MS2_STRIDE, drops_last=True)
    elif all(map(is_ms2, paths)):
        protocol = replace(protocol, alignment="median")
    elif all(map(is_vivid, paths)):
        protocol = replace(protocol, alignment="median", farthest=10.0 if "indoor" in first.absolute().name else 80.0)
    return replace(
        protocol, alignment=alignment or protocol.alignment, stride=stride or protocol.stride, is_forced=bool(alignment)
    )
