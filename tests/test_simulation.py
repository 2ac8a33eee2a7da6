from random import Random

import numpy as np
import pytest

from thermal_depth import Camera
from thermal_depth.simulation.flight import LAP_FRAMES, PLACES, Flight
from thermal_depth.simulation.render import pose_at, true_depth
from thermal_depth.simulation.scene import BALL, BOX, CYLINDER, Scene

CAMERA = Camera(101, 81, 80, 80, 50, 40)


def empty_scene(flight):
    return Scene(Random(0), flight.scene.climate)


@pytest.mark.parametrize("shape", [BOX, BALL, CYLINDER])
def test_a_solid_is_at_its_true_distance(flight, shape):
    scene = empty_scene(flight)
    scene.at(5).add(shape, (0, 0, 0), (2, 2, 2), scene.material())
    depth = true_depth(scene, CAMERA, pose_at((0, 0, 1), 0))
    assert depth[40, 50] == pytest.approx(4, abs=1e-4) and depth[0, 0] > 1e6
    assert (depth[40] < 10).sum() == pytest.approx(2 * 80 / (4 if shape == BOX else 24**0.5), abs=1.5)


@pytest.mark.parametrize("yaw", [0, 0.8, 2.5])
def test_a_floor_that_passes_behind_the_camera(flight, yaw):
    scene = empty_scene(flight)
    scene.at().add(BOX, (0, 0, -1), (900, 900, 1), scene.material())
    depth = true_depth(scene, CAMERA, pose_at((3, 1, 2), yaw))
    np.testing.assert_allclose(depth[42:], np.broadcast_to(2 * 80 / np.arange(2, 41)[:, None], (39, 101)), rtol=1e-3)


def test_depth_poses_and_calibration_agree(flight, captures):
    first, rig = captures[0], flight.rig.calibration
    rows, columns = np.nonzero(first.depth < 40)
    points = (
        np.linalg.inv(rig.thermal.matrix) @ np.array([columns, rows, np.ones_like(rows)]) * first.depth[rows, columns]
    )
    for transform, camera, depth in (
        (np.linalg.inv(captures[1].pose) @ first.pose, rig.thermal, captures[1].depth),
        (rig.rgb_from_thermal, rig.rgb, first.rgb_depth),
    ):
        x, y, z = camera.matrix @ (transform[:3, :3] @ points + transform[:3, 3:])
        u, v = np.rint(x / z).astype(int), np.rint(y / z).astype(int)
        seen = (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height)
        assert seen.mean() > 0.5 and np.median(np.abs(depth[v[seen], u[seen]] / z[seen] - 1)) < 0.005


def test_a_seed_fixes_the_flight(captures):
    np.testing.assert_array_equal(Flight(3).capture(20).thermal, captures[1].thermal)
    assert (
        captures[1].thermal.dtype == np.uint16 and (Flight(4).capture(20).thermal != captures[1].thermal).mean() > 0.9
    )


@pytest.mark.parametrize("place", PLACES)
def test_a_flight_keeps_clear_of_obstacles(place):
    flight = Flight(1, place)
    assert min(true_depth(flight.scene, CAMERA, flight.pose(index)).min() for index in range(0, LAP_FRAMES, 20)) > 0.15
