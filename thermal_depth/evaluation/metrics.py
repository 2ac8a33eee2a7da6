"""The standard depth metrics (Eigen et al., 2014), and the ways to align a prediction before them."""

from typing import NamedTuple

import numpy as np

ALIGNMENT_BY_KIND = {"metric": "none", "up_to_scale": "median", "affine": "scale-shift"}
NEAREST = 1e-3
HEADINGS = ("AbsRel", "SqRel", "RMSE", "RMSE log", "log10", "δ1", "δ2", "δ3", "coverage")


class Metrics(NamedTuple):
    abs_rel: float
    sq_rel: float
    rmse: float
    rmse_log: float
    log10: float
    delta1: float
    delta2: float
    delta3: float
    coverage: float  # the share of measured pixels that got an answer; the other figures are over those


def aligned(inverse: np.ndarray, truth: np.ndarray, alignment: str, farthest: float) -> np.ndarray:
    """Depth from inverse depth, fitted to `truth` where both are known and clamped to the scored range."""
    both = np.isfinite(inverse) & np.isfinite(truth)
    if alignment == "median" and both.any():
        inverse = inverse * (np.median(1 / inverse[both]) / np.median(truth[both]))
    elif alignment == "scale-shift" and both.any():
        design = np.c_[inverse[both], np.ones(both.sum())]
        gain, shift = np.linalg.lstsq(design, 1 / truth[both], rcond=None)[0]
        inverse = gain * inverse + shift
    return 1 / np.clip(inverse, 1 / farthest, 1 / NEAREST)


def score(depth: np.ndarray, truth: np.ndarray) -> Metrics:
    measured = np.isfinite(truth)
    answered = measured & np.isfinite(depth)
    if not answered.any():
        return Metrics._make([np.nan] * 8 + [0.0])
    depth, truth = depth[answered].astype(float), truth[answered].astype(float)
    error, log_error = depth - truth, np.log(depth / truth)
    figures = [
        np.mean(np.abs(error) / truth),
        np.mean(error**2 / truth),
        np.sqrt(np.mean(error**2)),
        np.sqrt(np.mean(log_error**2)),
        np.mean(np.abs(log_error)) / np.log(10),
        *(np.mean(np.abs(log_error) < power * np.log(1.25)) for power in (1, 2, 3)),
        answered.sum() / measured.sum(),
    ]
    return Metrics._make(map(float, figures))
