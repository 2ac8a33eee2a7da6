"""Scores the starter models beyond AbsRel: stereo depth on real thermal, confidence, and approaches.

python benchmarks/starters.py [--folder DIR]    # DIR holds newly trained starter*.onnx
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import cv2
import numpy as np
from approaches import approach, largest_jump_away
from support import DATA, MS2, read, shared_module

from thermal_depth import DepthEstimator
from thermal_depth.inference.catalogue import STARTER_FOLDER, STARTERS

scorer = shared_module("score_depth")
LEAST_DISPARITY = 2.5  # pixels; under it, depth is mostly the matcher's error


def stereo_frames():
    """MS2's left thermal frames, with depth up to scale where matching from the left and the right agrees."""
    matcher = cv2.StereoSGBM.create(
        0, 96, 7, P1=400, P2=1600, uniquenessRatio=15, speckleWindowSize=150, speckleRange=2
    )

    def disparity(first, second):
        padded = (np.pad(each, ((0, 0), (96, 0))) for each in (first, second))
        return matcher.compute(*padded)[:, 96:] / 16

    for path in sorted((MS2 / "thr" / "img_left").iterdir()):
        frames = read(path), read(MS2 / "thr" / "img_right" / path.name)
        details = (each - cv2.GaussianBlur(each.astype(np.float32), (0, 0), 8) for each in frames)
        left, right = (np.clip(128 + 12 * each / np.median(np.abs(each)), 0, 255).astype(np.uint8) for each in details)
        found, back = disparity(left, right), disparity(right[:, ::-1], left[:, ::-1])[:, ::-1]
        columns = np.rint(np.arange(left.shape[1]) - found).astype(int)
        agrees = (columns >= 0) & (np.abs(np.take_along_axis(back, columns.clip(0, 639), 1) - found) < 1)
        texture = cv2.blur(np.abs(cv2.Sobel(frames[0].astype(np.float32), cv2.CV_32F, 1, 0, ksize=5)), (7, 7))
        agrees &= texture > np.median(texture)  # the matcher finds false matches in the sky's noise
        yield scorer.Sample(frames[0], None, (agrees & (found > LEAST_DISPARITY)) / np.maximum(found, 1))


def confident_halfs_error(estimator, name):
    """As a share of the error over all the pixels that are answered: the half of each frame, and of the whole set."""
    frames = []
    for frame in scorer.samples(DATA / name):
        estimator.reset()
        depth = estimator(frame.thermal, frame.rgb if estimator.model.card.is_fusion else None)
        if (both := (frame.truth > 0) & np.isfinite(depth.inverse)).any():
            distance, truth = 1 / depth.inverse[both], frame.truth[both]
            error = np.abs(distance * np.median(truth) / np.median(distance) / truth - 1)
            frames.append(np.stack([error, depth.confidence[both]]))

    def share(groups):
        halves = [error[confidence >= np.median(confidence)].mean() for error, confidence in groups]
        return np.mean(halves) / np.mean([error.mean() for error, _ in groups])

    return share(frames), share([np.hstack(frames)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=STARTERS)
    parser.add_argument("--folder", type=Path, default=STARTER_FOLDER)
    arguments, stereo = parser.parse_args(), list(stereo_frames())
    floor = np.mean([scorer.score_frame(scorer.floor(stereo), each.truth) for each in stereo], axis=0)
    print(f"MS2 stereo: {np.mean([each.truth > 0 for each in stereo]):.0%} of pixels; per-row median {floor[0]:.3f}")
    for name in arguments.models:
        path = arguments.folder / f"{name}.onnx"
        predict, show = scorer.product(str(path)), "{:.3f} ({:.2f}, {:.2f})".format
        scores = [scorer.score(predict, DATA / each)["model"] for each in scorer.SETS]
        scores.append(np.mean([scorer.score_frame(predict(each.thermal, None), each.truth) for each in stereo], axis=0))
        print(f"{name}\n  {', '.join(scorer.SETS)}, stereo:", " | ".join(show(*each) for each in scores))
        ratios = (confident_halfs_error(DepthEstimator(path), each) for each in scorer.SETS)
        print(
            "  the confident half's error, by frame (by set):",
            " | ".join("{:.2f} ({:.2f})".format(*each) for each in ratios),
        )
        for obstacle in ("wall", "pole"):
            flights = [
                approach(path, obstacle, place, seed) for place in ("corridor", "street") for seed in (21, 22, 23)
            ]
            truth, reported = np.hstack(flights)
            jumps = " ".join(f"{largest_jump_away(each[1]):.0%}" for each in flights)
            answered, too_far = np.isfinite(reported).mean(), (reported > 1.25 * truth).mean()
            print(
                f"  {obstacle}: {answered:.0%} answered, {too_far:.0%} too far; largest jumps away {jumps}", flush=True
            )
