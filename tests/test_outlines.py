import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermal_depth.imaging.outlines import enlarged

SIZE = (640, 512)


def hanging_between(inverse, far, near):
    return ((inverse > 1.1 * far) & (inverse < near / 1.1)).sum()


@pytest.mark.parametrize("ratio", [1.5, 3, 20])
def test_a_blurred_outline_becomes_a_step_and_the_obstacle_is_no_smaller(ratio):
    disc = cv2.circle(np.zeros(SIZE[::-1], np.float32), (300, 250), 90, 1, -1)
    coarse = cv2.GaussianBlur(cv2.resize(1 + (ratio - 1) * disc, (128, 96), interpolation=cv2.INTER_AREA), (3, 3), 0.6)
    sharp = enlarged(coarse, SIZE)
    assert hanging_between(sharp, 1, ratio) < 0.3 * hanging_between(cv2.resize(coarse, SIZE), 1, ratio)
    assert (sharp[disc > 0] > ratio / 1.1).mean() > 0.995 and (sharp > 1.1).sum() < 1.2 * disc.sum()


@pytest.mark.parametrize("roll", [0, 0.3, 0.8, 1.57])
def test_a_floor_gets_no_terraces_up_to_its_horizon(roll):
    y, x = np.mgrid[-48:48, -64:64].astype(np.float32)
    floor = y * np.float32(np.cos(roll)) + x * np.float32(np.sin(roll))
    floor = np.maximum(floor, 2)  # a distant wall stands on it
    np.testing.assert_allclose(
        enlarged(floor, SIZE)[30:-30, 30:-30], cv2.resize(floor, SIZE)[30:-30, 30:-30], rtol=1e-5
    )


def test_a_pole_one_pixel_wide_stays():
    wall = np.ones((96, 128), np.float32)
    wall[:, 60] = 2
    assert (enlarged(wall, SIZE)[:, 300:305] > 1.95).all()


@given(st.integers(0, 999), st.sampled_from([(80, 60), (128, 96), (160, 120), (640, 256), (333, 777)]))
def test_no_depth_is_invented_or_lost(seed, size):
    rng = np.random.default_rng(seed)
    coarse = np.exp(rng.normal(0, 1, (12, 16))).astype(np.float32).repeat(8, 0).repeat(8, 1)
    coarse[(rng.random((12, 16)) < 0.2).repeat(8, 0).repeat(8, 1)] = np.nan
    sharp = enlarged(coarse, size)
    assert np.array_equal(np.isfinite(sharp), np.isfinite(cv2.resize(coarse, size)))
    assert 0.999 * np.nanmin(coarse) < np.nanmin(sharp) and np.nanmax(sharp) < 1.001 * np.nanmax(coarse)
