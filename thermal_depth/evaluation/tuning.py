"""Searches the line parameters against depth error, with scipy's differential evolution."""

import time
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import differential_evolution

from thermal_depth.estimator import DepthEstimator
from thermal_depth.evaluation.protocol import Protocol
from thermal_depth.evaluation.scoring import Evaluation
from thermal_depth.lines import LineExtractor
from thermal_depth.recordings.truth import Labelled
from thermal_depth.settings import LineSettings

SEARCHED = {"edge_threshold": (0.4, 3.0), "smoothing": (0.1, 3.0), "min_length": (1, 15), "max_deviation": (0.05, 2.0)}
COVERAGE_COST = 0.5  # otherwise the best setting would be one that answers only the easy pixels


class Tuned(NamedTuple):
    settings: LineSettings
    before: float  # cost on the frames that the search did not see
    after: float
    trials: int


def tune(
    estimator: DepthEstimator, start: LineSettings, frames: list[Labelled], protocol: Protocol, minutes: float
) -> Tuned:
    """Searches on the first two thirds of `frames`, and keeps `start` unless the result is better on the rest."""
    split, deadline, trials = 2 * len(frames) // 3, time.monotonic() + 60 * minutes, list[tuple[float, LineSettings]]()

    def cost(settings: LineSettings, some: list[Labelled]) -> float:
        estimator.extractor = LineExtractor(**asdict(settings), rig=estimator.extractor.rig)
        evaluation = Evaluation("tuning")
        evaluation.add(estimator, some, "all", protocol)
        return float(np.nan_to_num(evaluation.overall.abs_rel, nan=10)) + COVERAGE_COST * (
            1 - evaluation.overall.coverage
        )

    def trial(values: np.ndarray) -> float:
        if trials and time.monotonic() > deadline:  # the optimiser stops only between generations
            return np.inf
        chosen = {
            name: type(getattr(LineSettings, name))(round(value, 3))
            for name, value in zip(SEARCHED, values.tolist(), strict=True)
        }
        settings = replace(start, **chosen)
        trials.append((cost(settings, frames[:split]), settings))
        return trials[-1][0]

    differential_evolution(
        trial,
        list(SEARCHED.values()),
        x0=[np.clip(getattr(start, name), *bounds) for name, bounds in SEARCHED.items()],
        integrality=[name == "min_length" for name in SEARCHED],
        popsize=3,
        polish=False,
        seed=0,
        callback=lambda *_, **__: time.monotonic() > deadline,
    )
    best = min(trials, key=lambda each: each[0])[1]
    before, after = cost(start, frames[split:]), cost(best, frames[split:])
    return Tuned(best if after < before else start, before, min(before, after), len(trials))
