"""Scores models by day, at night and in rain, on simulated flights that no training has seen.

python benchmarks/conditions.py starter-fusion starter ablations/*.onnx
"""

import argparse
from pathlib import Path

from thermal_depth import DepthEstimator, Rig
from thermal_depth.evaluation.protocol import Protocol
from thermal_depth.evaluation.scoring import Evaluation
from thermal_depth.recordings.simulated import SimulatedRecording
from thermal_depth.recordings.truth import labelled_frames
from thermal_depth.settings import PairingSettings
from thermal_depth.simulation.flight import PLACES, Flight, SimulatedRig

WEATHERS = ("day", "night", "rain")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("models", nargs="+")
parser.add_argument("--flights", type=int, default=8, help="in each kind of place")
arguments = parser.parse_args()

estimators = {Path(name).stem: DepthEstimator(name) for name in arguments.models}
evaluations = {name: Evaluation(name) for name in estimators}
for weather in WEATHERS:
    for place in PLACES:
        for seed in range(200, 200 + arguments.flights):
            recording = SimulatedRecording(Flight(seed, place, SimulatedRig().scaled(480)), 4, weather, step=120)
            frames = list(labelled_frames(recording, Rig(), PairingSettings()))
            for name, estimator in estimators.items():
                evaluations[name].add(estimator, frames, weather, Protocol({}, "median"))

print(f"{'median-scaled AbsRel (coverage)':32}", *(f"{weather:14}" for weather in WEATHERS))
for name, evaluation in evaluations.items():
    rows = [evaluation.rows()[weather, "median"] for weather in WEATHERS]
    print(f"{name:32}", *(f"{row.abs_rel:.3f} ({row.coverage:.2f})  " for row in rows))
