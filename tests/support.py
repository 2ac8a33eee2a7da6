"""Real frames, synthetic frames and comparisons that several test files use."""

import importlib.util
from pathlib import Path

import cv2
import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
MS2 = DATA / "ms2" / "sync_data" / "_sample"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real frames in ../shared/data are not here")


def shared_module(name):
    spec = importlib.util.spec_from_file_location(name, SHARED / f"{name}.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def read(path):
    image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def write(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), image if image.ndim == 2 else image[..., ::-1])
    return path


def real_frames(pattern, step=1):
    return [read(path) for path in sorted(DATA.glob(pattern))[::step]]


def blank_wall(kind="white", deviation=5.0, shape=(512, 640), level=8000):
    """A uniform surface through a noisy sensor."""
    rng = np.random.default_rng(0)
    noise = rng.normal(0, deviation, shape)
    y, x = np.indices(shape)
    faults = {
        "white": noise,
        "columns": noise + rng.normal(0, 0.7 * deviation, shape[1]),
        "smoothed": 3.5 * cv2.GaussianBlur(noise, (0, 0), 1),
        "vignette": noise + deviation * 30 * ((x / shape[1] - 0.5) ** 2 + (y / shape[0] - 0.5) ** 2),
        "steep vignette": noise + deviation * 600 * ((x / shape[1] - 0.5) ** 2 + (y / shape[0] - 0.5) ** 2),
        "stripes": noise + rng.normal(0, 3 * deviation, shape[1]),
        "dead pixels": np.where(rng.random(shape) < 0.001, -level, noise),
    }
    return np.rint(level + faults[kind]).astype(np.uint16)


def found(lines, among, tolerance=2):
    """The share of `lines` pixels that have a pixel of `among` nearby."""
    return (cv2.distanceTransform(255 - among, cv2.DIST_L2, 5)[lines > 0] <= tolerance).mean()


def f1(first, second):
    precision, recall = found(first, second), found(second, first)
    return 2 * precision * recall / (precision + recall)


def scaled_error(inverse, truth):
    """AbsRel after median scaling."""
    both = np.isfinite(inverse) & np.isfinite(truth)
    depth = 1 / inverse[both]
    return np.abs(depth * np.median(truth[both]) / np.median(depth) / truth[both] - 1).mean()


def assert_same_depth(first, second, tolerance=1e-4):
    assert np.isfinite(first).mean() > 0.3
    np.testing.assert_allclose(first, second, rtol=tolerance)
