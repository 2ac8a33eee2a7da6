"""How right are the metres? Each anchor on simulated flights, clean and with a fifth of its readings wrong.

A frame passes if its unaligned AbsRel is at most 1.2 times what the best scale, the true median's, gives.

python benchmarks/anchors.py [--model starter] [--hololens ../shared/data/hololens]
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from anchor_trials import ANCHORS, doorway_flight, hololens_steps, simulated_steps, trial

from thermal_depth.simulation.flight import Flight, SimulatedRig

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="starter")
parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
parser.add_argument("--hololens", type=Path)
arguments = parser.parse_args()

rig = SimulatedRig()
courses = {
    place: [Flight(seed, place, rig) for seed in arguments.seeds] for place in ("street", "corridor", "woodland")
}
courses["doorway"] = [doorway_flight(seed, rig) for seed in arguments.seeds]
results, seconds = defaultdict(list), defaultdict(list)
for place, flights in courses.items():
    for flight in flights:
        steps = simulated_steps(flight, arguments.model, range(0, 150, 3))
        for anchor in ANCHORS:
            for outliers in (0, 0.2):
                results[anchor, place, outliers] += trial(steps, anchor, outliers, seconds[anchor])
if arguments.hololens:
    steps = hololens_steps(arguments.hololens, arguments.model)
    for anchor in ("depth", "odom"):
        for outliers in (0, 0.2):
            results[anchor, "hololens (real)", outliers] = trial(steps, anchor, outliers)

print(f"{'anchor':9}{'course':17}outliers  metres  pass  AbsRel  best")
for (anchor, place, outliers), frames in sorted(results.items()):
    errors = np.array([each for each in frames if each]).reshape(-1, 2)
    print(f"{anchor:9}{place:17}{outliers:8.0%}{len(errors) / len(frames):8.0%}", end="")
    print(
        f"{(errors[:, 0] <= 1.2 * errors[:, 1]).mean():6.0%}{errors[:, 0].mean():8.3f}{errors[:, 1].mean():6.3f}"
        if len(errors)
        else ""
    )
print("milliseconds a frame:", *(f"{anchor} {1e3 * np.median(each):.1f}" for anchor, each in seconds.items() if each))
