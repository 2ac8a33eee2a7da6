from functools import partial
from random import Random

import cv2
import numpy as np
import pytest
from approaches import approach, largest_jump_away
from support import assert_same_depth, needs_data, real_frames

from thermal_depth import DepthEstimator
from thermal_depth.inference.catalogue import STARTERS
from thermal_depth.message_fields import SECOND
from thermal_depth.readings import SparseDepth
from thermal_depth.scale.fit import NoScale
from thermal_depth.scale.jumps import JumpGuard
from thermal_depth.simulation.flight import Flight, SimulatedRig
from thermal_depth.simulation.scene import BOX


def answer(estimator, thermal, rgb=None):
    return estimator(thermal, rgb if estimator.model.card.is_fusion else None).inverse


def flicker(depths):
    return max(np.nanmean(np.abs(later / earlier - 1)) for earlier, later in zip(depths[4:], depths[5:], strict=False))


@pytest.fixture(scope="module", params=["street", "corridor"])
def still(request):
    """Ten frames of one view, and then one with a box in it."""
    flight = Flight(3, request.param)
    pose = flight.pose(0)
    captures = [flight.rig.capture(flight.scene, pose, Random(index)) for index in range(10)]
    x, y = pose[:2, 3] + 2.5 * pose[:2, 2]
    flight.scene.at(x, y).add(BOX, (0, 0, 0), (0.4, 0.5, pose[2, 3] + 0.3), flight.scene.material(warmth=8))
    flight.scene.changed()
    return captures, flight.rig.capture(flight.scene, pose, Random(10))


@pytest.mark.parametrize("model", STARTERS)
def test_a_still_view_is_steady_and_an_obstacle_shows_at_once(model, still):
    captures, obstructed = still
    estimator, fresh = (DepthEstimator(model, rig=SimulatedRig().calibration) for _ in range(2))
    assert flicker([answer(estimator, each.thermal, each.rgb) for each in captures]) < 0.01
    box = obstructed.depth < 0.9 * captures[0].depth
    steadied, alone = (answer(each, *obstructed[:2]) for each in (estimator, fresh))
    # An outline is a step, and may lie one of the network's pixels, five of these, from the newest frame's.
    farthest_nearby = cv2.erode(np.nan_to_num(alone, nan=np.inf), np.ones((11, 11), np.uint8))[box]
    steadied, alone = steadied[box] / np.nanmedian(steadied / alone), alone[box]  # the scale is free
    assert box.mean() > 0.02 and np.nanmin((steadied / farthest_nearby)[np.isfinite(alone)]) > 0.94
    assert np.mean(steadied < 0.94 * alone) < 0.02
    assert np.isfinite(steadied).mean() > 0.9 * np.isfinite(alone).mean()


@needs_data
@pytest.mark.parametrize(
    ("model", "pattern"),
    [
        ("starter", "drive16/000000.png"),
        ("starter-lines", "drive16/000000.png"),
        ("starter-lines", "indoor16/000000.png"),
        ("starter", "indoor16/000000.png"),
    ],
)
def test_a_real_frame_under_noise_is_steady(model, pattern):
    (frame,), rng = real_frames(pattern), np.random.default_rng(0)
    frames = [np.rint(frame + rng.normal(0, 4, frame.shape)).clip(0).astype(np.uint16) for _ in range(12)]
    steady, raw = (DepthEstimator(model, steadiness=weight) for weight in (0.9, 0))
    assert flicker([answer(steady, each) for each in frames]) < min(
        0.01, flicker([answer(raw, each) for each in frames])
    )


@pytest.mark.parametrize("model", STARTERS[:2])
def test_a_moving_camera_gets_each_frames_own_depth(model, captures):
    estimator = DepthEstimator(model)
    estimator(captures[0].thermal)
    assert_same_depth(estimator(captures[1].thermal).inverse, DepthEstimator(model)(captures[1].thermal).inverse)


def test_a_less_confident_pixel_is_unknown(frame):
    loose, strict = (DepthEstimator(min_confidence=least)(frame) for least in (0, 0.6))
    assert 0.05 < strict.coverage < loose.coverage and (strict.confidence[np.isnan(strict.inverse)] == 0).all()
    assert strict.confidence[np.isfinite(strict.inverse)].min() >= 0.599


def test_what_leaps_away_unseen_is_withheld_until_it_could_have_got_there():
    guard = partial(JumpGuard(), is_firm=True)
    picture, wall = np.full((96, 128), 100, np.uint8), np.full((96, 128), 0.2, np.float32)
    pole = wall.copy()
    pole[:, 60:64] = 0.4
    assert np.array_equal(guard(pole, picture, 0), pole)
    assert np.array_equal(guard(pole / 3, picture, SECOND // 30), pole / 3)  # a change of scale
    answers = [guard(wall, picture, index * SECOND // 30) for index in range(2, 60)]
    assert all((np.isnan(each) == (pole > wall)).all() for each in answers[:30]) and np.array_equal(answers[-1], wall)
    assert np.array_equal(guard(pole, picture, 2 * SECOND), pole)  # what comes nearer shows at once
    picture[:, 60:64] = 200
    assert np.array_equal(guard(wall, picture, 2 * SECOND + SECOND // 30), wall)  # it was seen to go


def test_a_small_leap_away_is_spread_over_frames():
    guard, picture = JumpGuard(), np.full((96, 128), 100, np.uint8)
    near, far = np.full((2, 96, 128), 0.2, np.float32)
    near[:, 60:64] *= 1.09
    metres = [1 / guard(far if index else near, picture, index * SECOND // 30, True)[0, 61] for index in range(8)]
    assert largest_jump_away(np.array(metres)) < 0.02 and metres[-1] == pytest.approx(5)


def test_a_small_change_of_scale_is_spread_over_frames_too():
    guard, picture, wall = JumpGuard(), np.full((96, 128), 100, np.uint8), np.full((96, 128), 0.2, np.float32)
    metres = [1 / guard(wall / (1.08 if index else 1), picture, index * SECOND // 30, True)[0, 0] for index in range(8)]
    assert largest_jump_away(np.array(metres)) < 0.02 and metres[-1] == pytest.approx(5.4)


@pytest.mark.parametrize("firmness", [(True, False), (False, True)])
def test_only_firm_fits_may_move_the_whole_scene_away(firmness):
    guard, picture, wall = JumpGuard(), np.full((96, 128), 100, np.uint8), np.full((96, 128), 0.2, np.float32)
    guard(wall, picture, 0, firmness[0])
    with pytest.raises(NoScale, match="leapt"):
        guard(wall / 2, picture, SECOND // 30, firmness[1])


@pytest.mark.parametrize(("share_moved", "is_followed"), [(1, True), (0.6, False)])
def test_a_new_scale_is_followed_at_once_or_explained(frame, share_moved, is_followed):
    estimator, metres = DepthEstimator(anchor="depth"), 5 / DepthEstimator()(frame).inverse
    estimator.add(SparseDepth(0, metres))
    estimator(frame)
    moved = np.random.default_rng(0).random(frame.shape) < share_moved
    estimator.add(SparseDepth(SECOND // 30, np.where(moved, 2 * metres, metres)))
    depth = estimator(frame, stamp=SECOND // 30)
    if is_followed:
        assert np.nanmedian(depth.metres / metres) == pytest.approx(2, rel=0.01)
    else:
        assert depth.metres is None and "leapt" in depth.why_no_metres


@pytest.mark.parametrize("obstacle", ["wall", "pole"])
def test_an_obstacle_does_not_leap_away_when_the_anchors_points_disagree(obstacle):
    _, reported = approach("starter", obstacle, "street", 33)
    assert np.isfinite(reported).any() and largest_jump_away(reported) < 0.1
