"""What the shipped weights must reach."""

import pytest
from support import DATA, needs_data, shared_module

from thermal_depth.inference.catalogue import STARTER_FOLDER, STARTERS

WORST_ABS_REL = {
    "starter": {"mm5": 0.11, "nyu": 0.18, "hololens": 0.11, "kitti": 0.12},
    "starter-lines": {"mm5": 0.14, "nyu": 0.23, "hololens": 0.16, "kitti": 0.18},
    "starter-fusion": {"mm5": 0.10, "nyu": 0.17, "hololens": 0.10, "kitti": 0.12},
}
MOST_TOO_FAR = {"mm5": 0.1, "nyu": 0.35, "hololens": 0.35, "kitti": 0.1}


@needs_data
@pytest.mark.parametrize("name", MOST_TOO_FAR)
@pytest.mark.parametrize("model", STARTERS)
def test_scores_on_real_frames(model, name):
    scorer = shared_module("score_depth")
    scores = scorer.score(scorer.product(model), DATA / name)
    ours = scores["model"]
    assert ours.abs_rel <= min(WORST_ABS_REL[model][name], 0.9 * scores["floor"].abs_rel)
    assert ours.coverage >= 0.8 and ours.too_far <= MOST_TOO_FAR[name]
    if name != "kitti":  # its three roads are much alike
        assert ours.abs_rel <= 0.75 * scores["shuffled"].abs_rel


def test_the_three_take_under_40_mb():
    assert sum((STARTER_FOLDER / f"{name}.onnx").stat().st_size for name in STARTERS) < 40e6
