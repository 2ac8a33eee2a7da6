"""Robust fits of a network's inverse depth to measured distances."""

from typing import NamedTuple

import numpy as np

from thermal_depth.scale.overrule import overruled

AGREEMENT = np.log(1.25)
LEAST_AGREEING_SHARE = 0.6
FIRM_SHARE = 0.75
FEWEST_POINTS = {"up_to_scale": 5, "affine": 12}
# An affine fit needs distances that differ by this factor, and holds only this far beyond them.
LEAST_SPREAD = 1.5
EXTRAPOLATION = 2.0
MOST_POINTS = 2000
TRIALS = 96
OUTLINE_REACH = 0.005  # of the frame's width
BANDS, FEWEST_BANDS, FEWEST_IN_BAND = 6, 4, 3


class NoScale(Exception):
    """Why this frame gets no metres."""


class Fit(NamedTuple):
    gain: float
    shift: float = 0.0
    farthest: float = np.inf
    is_firm: bool = True  # with a bare majority of the points, the next frame may side with the others
    measured: tuple[np.ndarray, np.ndarray] | None = None  # pixels and their metres, which overrule the network

    def __call__(self, inverse: np.ndarray) -> np.ndarray:
        """Inverse depth in 1/m."""
        scaled = inverse * np.float32(self.gain) + np.float32(self.shift)
        if self.farthest < np.inf:
            scaled = np.where(scaled * self.farthest > 1, scaled, np.float32(np.nan))
        return overruled(scaled, *self.measured) if self.measured else scaled


def fit(inverse: np.ndarray, metres: np.ndarray, kind: str) -> Fit:
    """`inverse` is the network's answer at each measured point."""
    usable = np.flatnonzero((inverse > 0) & (metres > 0) & np.isfinite(metres))
    usable = usable[:: len(usable) // MOST_POINTS + 1]
    inverse, measured = inverse[usable].astype(float), 1 / metres[usable].astype(float)
    fewest = FEWEST_POINTS["affine" if kind == "affine" else "up_to_scale"]
    if len(usable) < fewest:
        raise NoScale(f"{len(usable)} measured points fall on known depth, and this model needs {fewest}")
    result = (
        _fit_affine(inverse, measured) if kind == "affine" else Fit(float(np.exp(centre(np.log(measured / inverse)))))
    )
    agreeing = measured[_errors(result.gain * inverse + result.shift, measured) < AGREEMENT]
    if len(agreeing) < LEAST_AGREEING_SHARE * len(usable):
        raise NoScale(
            f"only {len(agreeing)} of {len(usable)} measured points agree with the picture; check the extrinsics"
        )
    result = result._replace(is_firm=len(agreeing) >= FIRM_SHARE * len(usable))
    if kind != "affine":
        return result
    far, near = np.percentile(agreeing, (5, 95))
    if near < LEAST_SPREAD * far or result.gain <= 0:
        raise NoScale(f"this model needs a spread of distances, but they span only {1 / near:.1f} to {1 / far:.1f} m")
    return result._replace(farthest=float(EXTRAPOLATION / far))


def clear_of_outlines(pixels: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """Which pixels have one surface around them. A corner on an outline may be read from either side."""
    reach, (height, width) = round(OUTLINE_REACH * inverse.shape[1]), inverse.shape
    columns, rows = (
        np.clip(pixels[:, axis, None] + (-reach, reach), 0, size - 1) for axis, size in enumerate((width, height))
    )
    around = inverse[rows[:, :, None], columns[:, None]]
    return ~(np.log(around.max((1, 2)) / around.min((1, 2))) > AGREEMENT)


def representative(at_points: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """Indices, with repeats, that spread the points over near and far as the picture's own pixels are spread.

    Corners crowd on the skyline, where a network is least right, and would otherwise set the scale of the road.
    """
    known = inverse[::8, ::8][inverse[::8, ::8] > 0]
    edges = np.quantile(known, np.arange(1, BANDS) / BANDS) if known.size else np.zeros(BANDS - 1)
    bands = np.where(at_points > 0, np.searchsorted(edges, at_points), -1)
    members = [found for band in range(BANDS) if len(found := np.flatnonzero(bands == band)) >= FEWEST_IN_BAND]
    if len(members) < FEWEST_BANDS:
        raise NoScale(
            "the tracked points cover too little of the scene's depth; it needs more texture or more parallax"
        )
    return np.concatenate([np.resize(each, max(map(len, members))) for each in members])


def centre(values: np.ndarray) -> float:
    """A median that outliers all on one side do not pull."""
    middle = np.percentile(values, 50, method="lower")
    for _ in range(3):
        middle = np.percentile(values[np.abs(values - middle) < AGREEMENT], 50, method="nearest")
    return float(middle)


def _errors(fitted: np.ndarray, measured: np.ndarray) -> np.ndarray:
    return np.abs(np.log(np.maximum(fitted, 1e-9) / measured))


def _fit_affine(inverse: np.ndarray, measured: np.ndarray) -> Fit:
    """The best line through two of the points, refined on the relative error of those that agree."""
    first, second = np.random.default_rng(0).integers(len(inverse), size=(2, TRIALS))
    step = inverse[first] - inverse[second]
    gains = (measured[first] - measured[second]) / np.where(step == 0, np.inf, step)
    shifts = measured[first] - gains * inverse[first]
    best = np.minimum(_errors(gains[:, None] * inverse + shifts[:, None], measured), AGREEMENT).sum(1).argmin()
    gain, shift = gains[best], shifts[best]
    for _ in range(5):
        errors = _errors(gain * inverse + shift, measured)
        weights = (errors < AGREEMENT) / np.sqrt(errors + 0.02)
        gain, shift = np.linalg.lstsq(
            np.c_[inverse, np.ones_like(inverse)] * (weights / measured)[:, None], weights, rcond=None
        )[0]
    return Fit(float(gain), float(shift))
