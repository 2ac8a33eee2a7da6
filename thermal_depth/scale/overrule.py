"""Brings a surface nearer where the anchor's own points on it agree that the network puts it too far.

One scale cannot suit a whole frame: a pole whose foot is out of view may be at any distance in front of its wall.
Nothing is ever moved away, and one point alone, which may be an outlier, moves nothing.
"""

import numpy as np

from thermal_depth.compiled import compiled

MOST_POINTS = 400
NEIGHBOURS, AGREEING = 5, 4  # both with the point itself
AGREEMENT = 0.15  # between neighbours' errors, in log depth
LEAST_ERROR = 0.08  # smaller ones are left to the scale
SAME_SURFACE = 0.2  # in log depth; a correction fades out towards this
LONGEST_REACH = 0.4  # of the frame's width


def overruled(inverse: np.ndarray, pixels: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """`inverse` is in 1/m, and is changed in place. `metres` were measured at `pixels`."""
    at_points = inverse[pixels[:, 1], pixels[:, 0]]
    chosen = np.flatnonzero(at_points > 0)
    chosen = chosen[np.random.default_rng(0).permutation(len(chosen))[:MOST_POINTS]]  # a stride would leave stripes
    if len(chosen) < NEIGHBOURS:
        return inverse
    places, at_points, width = pixels[chosen].astype(np.float32, "C"), at_points[chosen], inverse.shape[1]
    errors = -np.log(at_points * metres[chosen], dtype=np.float32)
    errors, reaches = _confirmed(np.column_stack([places / width, np.log(at_points)]), errors)
    if (wrong := errors > 0).any():
        _pull_in(inverse, places[wrong], at_points[wrong], np.expm1(errors[wrong]), reaches[wrong] * width)
    return inverse


@compiled()
def _confirmed(places: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much too far each point's neighbours confirm it to be, if at all, and how far around they lie.

    `places` are x and y in frame widths, and log depth, so that a point's neighbours are on its own surface.
    """
    confirmed, reaches = np.zeros_like(errors), np.zeros_like(errors)
    for point in np.flatnonzero(errors > LEAST_ERROR):
        distances = ((places - places[point]) ** 2).sum(1)
        nearest = np.argpartition(distances, NEIGHBOURS - 1)[:NEIGHBOURS]
        agreeing = nearest[(np.abs(errors[nearest] - errors[point]) < AGREEMENT) & (errors[nearest] > LEAST_ERROR)]
        if len(agreeing) >= AGREEING:
            confirmed[point] = min(errors[point], np.median(errors[agreeing]))
            reaches[point] = min(LONGEST_REACH, np.sqrt(distances[nearest].max()))
    return confirmed, reaches


@compiled(error_model="numpy")
def _pull_in(
    inverse: np.ndarray, places: np.ndarray, at_points: np.ndarray, gains: np.ndarray, reaches: np.ndarray
) -> None:
    zero, one, two, fading = np.float32(0), np.float32(1), np.float32(2), np.float32(4 / SAME_SURFACE)
    strongest = np.empty(inverse.shape[1], np.float32)
    for y in range(len(inverse)):
        strongest[:] = 0
        for point in range(len(gains)):
            centre, down, reach = places[point, 0], np.float32(y) - places[point, 1], reaches[point]
            if abs(down) >= reach:
                continue
            own, gain = at_points[point], gains[point]
            half, falling = np.sqrt(reach**2 - down**2), two / (reach * reach)
            left, right = max(0, int(centre - half)), int(centre + half) + 1
            row, found = inverse[y, left:right], strongest[left:right]
            for x in range(row.size):
                across = np.float32(left + x) - centre
                nearby = min(one, two - falling * (across * across + down * down))
                alike = min(one, two - fading * abs(row[x] - own) / (row[x] + own))
                found[x] = max(found[x], gain * max(zero, nearby) * max(zero, alike))
        for x in range(strongest.size):
            inverse[y, x] *= one + strongest[x]
