import math
from random import Random

import cv2
import numpy as np
import pytest
from support import DATA, MS2, needs_data, read, scaled_error, shared_module

from thermal_depth import Camera, DepthEstimator, Rig, ThermalDepthError
from thermal_depth.geometry.registration import register
from thermal_depth.geometry.rig import load_rig
from thermal_depth.simulation.flight import Flight, SimulatedRig
from thermal_depth.simulation.render import pose_at
from thermal_depth.simulation.scene import BOX


@pytest.fixture(scope="module")
def fusion(flight):
    return DepthEstimator("starter-fusion", rig=flight.rig.calibration)


@needs_data
@pytest.mark.parametrize("blank", ["thermal", "rgb"])
@pytest.mark.parametrize("name", ["mm5", "nyu", "hololens"])
def test_either_camera_alone_beats_guessing_on_real_frames(name, blank):
    scorer = shared_module("score_depth")
    predict = scorer.product("starter-fusion")
    scores = scorer.score(
        lambda thermal, rgb: predict(thermal * (blank != "thermal"), rgb * (blank != "rgb")), DATA / name
    )
    assert scores["model"].coverage >= 0.5
    assert scores["model"].abs_rel <= 0.75 * scores["shuffled"].abs_rel
    if name != "mm5":
        assert scores["model"].abs_rel <= 0.9 * scores["floor"].abs_rel


def test_each_camera_alone_gives_depth_in_its_own_view(fusion, captures, flight):
    capture = captures[0]
    for thermal, rgb, cameras in (
        (capture.thermal, capture.rgb, ("thermal", "rgb")),
        (capture.thermal, None, ("thermal",)),
        (capture.thermal, capture.rgb * 0, ("thermal",)),
        (None, capture.rgb, ("rgb",)),
        (capture.thermal * 0, capture.rgb, ("rgb",)),
    ):
        depth = fusion(thermal, rgb)
        camera, truth = (
            (flight.rig.thermal, capture.depth) if "thermal" in cameras else (flight.rig.rgb, capture.rgb_depth)
        )
        assert (depth.cameras, depth.view, depth.camera) == (cameras, cameras[0], camera)
        assert scaled_error(depth.inverse, truth) < 0.6 * scaled_error(depth.inverse * 0 + 1, truth)
    assert np.isnan(fusion(capture.thermal * 0, capture.rgb * 0).inverse).all()


@pytest.mark.parametrize("weather", ["day", "dark"])
@pytest.mark.parametrize(("place", "seed"), [("street", 0), ("street", 2), ("woodland", 0)])
def test_an_obstacle_lies_where_the_thermal_camera_sees_it(place, seed, weather):
    """With the cameras 0.3 m apart it is 78 pixels from there in the colour picture."""
    rig, scene = SimulatedRig(baseline=0.3), Flight(seed, place).scene
    material = scene.material("picture", period=(1, 1), pattern=0.5, warmth=12)
    scene.at(12.2, 0).add(BOX, (0, 0, 0), (0.4, 0.7, 1.5), material)
    capture = rig.capture(scene, pose_at((10, 0, 1.0), 0, 0.15), Random(0), weather)
    inverse = DepthEstimator("starter-fusion", rig=rig.calibration)(capture.thermal, capture.rgb).inverse
    band = np.s_[120:220]
    truth = np.flatnonzero((capture.depth[band] < 2.5).mean(0) > 0.5)
    profile = np.median(np.nan_to_num(inverse[band]), axis=0)
    near = np.flatnonzero(profile > 0.6 * np.median(profile[truth]))
    near = near[(near > truth[0] - 110) & (near < truth[-1] + 110)]
    left, right = near[0] - truth[0], near[-1] - truth[-1]
    assert abs(left + right) / 2 <= 10 and max(abs(left), abs(right)) <= 25


def test_registration_puts_a_distant_point_in_its_place():
    source, target = Camera(1224, 384, 760, 760, 580, 153), Camera(320, 128, 190, 190, 150, 76)
    transform = np.eye(4)
    transform[:3, :3] = cv2.Rodrigues(np.array([math.radians(8), 0.05, 0.02]))[0]
    x, y, z = source.matrix @ transform[:3, :3] @ np.linalg.inv(target.matrix) @ (200, 90, 1)
    image = cv2.circle(np.zeros((384, 1224), np.uint8), (round(x / z), round(y / z)), 12, 255, -1)
    np.testing.assert_allclose(
        np.argwhere(register(image, source, target, transform) > 127).mean(0), (90, 200), atol=0.5
    )


@needs_data
def test_distant_ms2_edges_coincide():
    rig, name = load_rig(MS2 / "calib.npy"), "img_left/000001.png"
    warped = register(
        cv2.cvtColor(read(MS2 / "rgb" / name), cv2.COLOR_RGB2GRAY), rig.rgb, rig.thermal, rig.rgb_from_thermal
    )

    def edges(image):
        image = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1)
        return np.hypot(cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)) ** 0.5

    thermal = edges(read(MS2 / "thr" / name))[30:90, 200:300]  # the buildings at the end of the road
    match = cv2.matchTemplate(edges(warped)[20:100, 190:310], thermal, cv2.TM_CCOEFF_NORMED)
    assert np.abs(np.array(np.unravel_index(match.argmax(), match.shape)) - 10).max() <= 2


def test_pictures_that_cannot_be_registered_are_refused(captures):
    with pytest.raises(ThermalDepthError, match="not aligned"):
        DepthEstimator("starter-fusion")(captures[0].thermal, captures[0].rgb)
    with pytest.raises(ThermalDepthError, match="no intrinsics"):
        DepthEstimator("starter-fusion", rig=Rig(rgb_from_thermal=np.eye(4)))(captures[0].thermal, captures[0].rgb)
