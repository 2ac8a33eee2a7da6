"""Depth as a picture for people."""

import cv2
import numpy as np

STEADINESS = 0.9
_COLOURS = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_TURBO)[..., ::-1].copy()
_COLOURS[0] = 0


class DepthColours:
    """Red is near, blue is far, black is unknown. The middle colour follows the median slowly, so video is steady."""

    def __init__(self) -> None:
        self._middle: float | None = None

    def __call__(self, inverse: np.ndarray) -> np.ndarray:
        known = inverse[::8, ::8][inverse[::8, ::8] > 0]
        if known.size:
            median = float(np.median(known))
            self._middle = median if self._middle is None else self._middle**STEADINESS * median ** (1 - STEADINESS)
        ratio = np.nan_to_num(inverse, nan=0) * np.float32(1 / (self._middle or 1))
        curved = ratio * np.sqrt(ratio)
        levels = cv2.convertScaleAbs(curved / (1 + curved), alpha=245, beta=10) * (ratio > 0)
        return cv2.applyColorMap(levels, _COLOURS)


def panel(image: np.ndarray, size: tuple[int, int], label: str = "") -> np.ndarray:
    """An 8-bit image as an RGB tile, with a caption."""
    tile = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    tile = tile if tile.ndim == 3 else cv2.cvtColor(tile, cv2.COLOR_GRAY2RGB)
    if label:
        tile[:22] = tile[:22] // 4
        cv2.putText(tile, label, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return tile


def comparison(shown: np.ndarray, metres: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The input, the depth and the truth side by side, in one colour scale."""
    size, colours = (320, max(1, 320 * len(truth) // truth.shape[1])), DepthColours()
    inverse = np.nan_to_num(1 / truth).astype(np.float32)
    true_colours = colours(
        np.where(inverse > 0, inverse, cv2.dilate(inverse, np.ones((5, 5), np.uint8)))
    )  # LiDAR is sparse
    tiles = {"input": shown, "depth": colours((1 / metres).astype(np.float32)), "truth": true_colours}
    return np.hstack([panel(image, size, label) for label, image in tiles.items()])


def encode(image: np.ndarray, extension: str) -> bytes:
    """A grey or RGB image as the bytes of a `.png` or `.jpg` file."""
    pixels = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(extension, pixels, [cv2.IMWRITE_JPEG_QUALITY, 80] if extension == ".jpg" else [])[1].tobytes()
