import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermal_depth import Depth, DepthEstimator
from thermal_depth.readings import SparseDepth
from thermal_depth.scale import overrule

POLE = np.s_[:, 140:185]


def anchored(guess, truth, count, outliers=0.0):
    """Metres from a network's guess at them, and `count` points, of which some are at half their distance."""
    rng, points = np.random.default_rng(0), np.zeros_like(truth)
    chosen = rng.choice(truth.size, count, replace=False)
    points.flat[chosen] = truth.flat[chosen] / np.where(rng.random(count) < outliers, 2, 1)
    estimator = DepthEstimator(anchor="depth")
    estimator.add(SparseDepth(0, points))
    return estimator.anchored(Depth(7 / guess, "up_to_scale"), None, 0, lambda *_: np.eye(4)).metres


def scene(pole):
    metres = np.full((256, 320), 5, np.float32)
    metres[POLE] = pole
    return metres


@pytest.mark.parametrize("count", [100, 2000, 256 * 320])
def test_a_pole_is_where_its_points_put_it_and_the_wall_stays(count):
    metres = anchored(scene(2), scene(1.1), count)
    assert np.mean(np.abs(metres[POLE] / 1.1 - 1) < 0.1) > 0.9
    assert np.delete(metres, POLE[1], 1) == pytest.approx(5)


def test_nothing_is_moved_away():
    assert anchored(scene(1.1), scene(2), 500)[POLE] == pytest.approx(1.1)


def test_scattered_outliers_move_next_to_nothing():
    assert np.mean(anchored(scene(2), scene(2), 500, outliers=0.1) < 0.9 * scene(2)) < 0.02


@given(st.integers(0, 999), st.integers(0, 600))
def test_unknown_stays_unknown_and_nothing_comes_nearer_than_the_points_ask(seed, count):
    rng = np.random.default_rng(seed)
    guess = np.exp(rng.normal(0, 0.2, (6, 8))).astype(np.float32).repeat(10, 0).repeat(10, 1)
    guess[:20, :30] = np.nan
    pixels = rng.integers((80, 60), size=(count, 2))
    gain = (
        overrule.overruled(guess.copy(), pixels, 0.5 / np.nan_to_num(guess, nan=1)[pixels[:, 1], pixels[:, 0]]) / guess
    )
    assert np.array_equal(np.isnan(gain), np.isnan(guess)) and 1 <= np.nanmin(gain) <= np.nanmax(gain) < 2.001


def test_warming_up_compiles_what_a_frame_needs():
    DepthEstimator(anchor="depth").warm_up()
    anchored(scene(2), scene(1.1), 100)
    assert len(overrule._confirmed.signatures) == len(overrule._pull_in.signatures) == 1
