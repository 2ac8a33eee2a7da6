"""What each visible surface point sends to the camera, in the thermal band and in colour."""

import math

import numba
import numpy as np

from thermal_depth.simulation.rays import QUADRICS, kernel
from thermal_depth.simulation.scene import Climate
from thermal_depth.simulation.textures import LEVELS, SIDE, VARIANTS

FLOOR_TOP = 0.03  # surfaces that face up from below this height mirror the scene
inlined = numba.njit(inline="always", fastmath=True, error_model="numpy")


@inlined
def _sample(atlas: np.ndarray, texture: int, u: float, v: float, footprint: float) -> float:
    """Bilinear, 0 to 1, from the level whose texels are about one pixel's footprint."""
    level, texels = 0, footprint * SIDE
    while texels > 1.3 and level < LEVELS - 1:
        level, texels = level + 1, texels * 0.5
    side = SIDE >> level
    u, v = u * side, v * side
    column, row = math.floor(u), math.floor(v)
    x0, x1 = np.uint64(column & side - 1), np.uint64(column + 1 & side - 1)
    y0, y1 = np.uint64(row & side - 1), np.uint64(row + 1 & side - 1)
    across, layer, size = u - column, np.uint64(texture), np.uint64(level)
    upper = atlas[layer, size, y0, x0] * (1 - across) + atlas[layer, size, y0, x1] * across
    lower = atlas[layer, size, y1, x0] * (1 - across) + atlas[layer, size, y1, x1] * across
    return (upper + (lower - upper) * (v - row)) * (1 / 255)


@inlined
def _apply(matrix: np.ndarray, x: float, y: float, z: float, w: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3] * w,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3] * w,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3] * w,
    )


@inlined
def _normal(frame: np.ndarray, shape: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """The unit normal, in camera coordinates, at a point of the unit solid."""
    weight = QUADRICS[shape, 0]
    if x * x + y * y + weight * z * z > 0.998 * QUADRICS[shape, 1]:
        z = z * weight
    elif abs(x) > max(abs(y), abs(z)):
        y = z = 0.0
    elif abs(y) > abs(z):
        x = z = 0.0
    else:
        x = y = 0.0
    nx = frame[0, 0] * x + frame[1, 0] * y + frame[2, 0] * z
    ny = frame[0, 1] * x + frame[1, 1] * y + frame[2, 1] * z
    nz = frame[0, 2] * x + frame[1, 2] * y + frame[2, 2] * z
    scale = 1 / math.sqrt(nx * nx + ny * ny + nz * nz + 1e-20)
    return nx * scale, ny * scale, nz * scale


@inlined
def _unshadowed(shadow_depth: np.ndarray, column: float, row: float, distance: float) -> float:
    if distance <= 0 or not (0 <= column < shadow_depth.shape[1] - 1 and 0 <= row < shadow_depth.shape[0] - 1):
        return 1.0
    x, y = int(column), int(row)
    across, down = column - x, row - y
    upper = (shadow_depth[y, x] > distance) * (1 - across) + (shadow_depth[y, x + 1] > distance) * across
    lower = (shadow_depth[y + 1, x] > distance) * (1 - across) + (shadow_depth[y + 1, x + 1] > distance) * across
    return upper + (lower - upper) * down


@kernel
def shade(
    tables: tuple[np.ndarray, np.ndarray],
    frames: np.ndarray,
    rays: tuple[np.ndarray, np.ndarray],
    hits: tuple[np.ndarray, np.ndarray],
    pose: np.ndarray,
    climate: Climate,
    light: tuple[np.ndarray, np.ndarray, np.ndarray, float],
    atlas: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """[row, column, (red, green, blue, kelvin above the air)], and the share of each pixel that the floor mirrors.

    `light` is its position in camera coordinates, the projection into its depth map, that map, and its focal length.
    """
    (solids, materials), (across, down), (depth, seen) = tables, rays, hits
    lamp, to_shadow, shadow_depth, shadow_focal = light
    radiance, mirror = np.empty((down.size, across.size, 4), np.float32), np.zeros(depth.shape, np.float32)
    pixel, clouds = across[1] - across[0], climate.sky_family * VARIANTS + len(solids) % VARIANTS
    lamp_distance = math.sqrt(lamp[0] ** 2 + lamp[1] ** 2 + lamp[2] ** 2)
    for row in range(down.size):
        for column in range(across.size):
            shortening = 1 / math.sqrt(across[column] ** 2 + down[row] ** 2 + 1)
            vx, vy, vz = across[column] * shortening, down[row] * shortening, shortening
            east, north, up = _apply(pose, vx, vy, vz, 0.0)
            index = seen[row, column]
            if index < 0:
                height = max(up, 0.0)
                cloud = _sample(atlas, clouds, 0.2 * east / (height + 0.2), 0.2 * north / (height + 0.2), 0.0)
                clear = math.sqrt(height) * min(1.0, max(0.3, 2.2 - 2.4 * cloud))
                for channel, fade in enumerate((0.9, 0.6, 0.1)):
                    radiance[row, column, channel] = 1.1 - fade * clear
                radiance[row, column, 3] = climate.sky * (0.25 + 0.75 * clear)
                continue

            solid, frame, distance = solids[index], frames[index], depth[row, column] / shortening
            material = materials[solid.material]
            px, py, pz = vx * distance, vy * distance, vz * distance
            x, y, z = _apply(frame, px, py, pz, 1.0)
            nx, ny, nz = _normal(frame, solid.shape, x, y, z)
            facing = max(abs(nx * vx + ny * vy + nz * vz), 0.02)
            footprint = distance * pixel / facing**0.5

            if abs(z) > max(abs(x), abs(y)):
                u, v, half_u, half_v = x, y, solid.half[0], solid.half[1]
            elif abs(x) > abs(y):
                u, v, half_u, half_v = y, z, solid.half[1], solid.half[2]
            else:
                u, v, half_u, half_v = x, z, solid.half[0], solid.half[2]
            if material.period > 0:
                per_u, per_v = half_u / material.period, half_v / material.period
            else:
                per_u = per_v = 0.5
            density = max(per_u / half_u, per_v / half_v)
            pattern = _sample(atlas, material.texture, (u + 1) * per_u, (v + 1) * per_v, footprint * density)
            slow = 0.25 / min(max(half_u, half_v) + 0.05, 8.0)
            mottle = _sample(atlas, index % VARIANTS, u * half_u * slow, v * half_v * slow, footprint * slow) - 0.5

            lx, ly, lz = lamp[0] - px, lamp[1] - py, lamp[2] - pz
            to_lamp = math.sqrt(lx * lx + ly * ly + lz * lz)
            incidence = (nx * lx + ny * ly + nz * lz) / to_lamp
            lit = 0.0
            if incidence > 0:
                lift = 2.5 * to_lamp / shadow_focal  # clear of the surface's own texels
                sx, sy, sz = _apply(to_shadow, px + nx * lift, py + ny * lift, pz + nz * lift, 1.0)
                lit = incidence * _unshadowed(shadow_depth, sx / sz, sy / sz, sz - lift)
            falloff = 1.0 if climate.is_sun else 2.5 / (1 + (to_lamp / (lamp_distance + 1.5)) ** 2)

            slope, altitude = _apply(pose, nx, ny, nz, 0.0)[2], pose[2, 3] + up * distance
            grazing = (1 - facing) ** 2
            reflectivity = material.gloss + (1 - material.gloss) * grazing * grazing * min(
                1.0, 0.15 + 4 * material.gloss
            )
            bounce = up + 2 * facing * slope
            if slope > 0.99 and altitude < FLOOR_TOP:
                mirror[row, column], reflectivity = reflectivity, 0.0

            warmth = material.warmth + material.warmth_pattern * (pattern - 0.5) + climate.mottle * mottle
            warmth += climate.heating * material.absorption * (lit * falloff + 0.25 * incidence)
            warmth += climate.rise * min(altitude, 6.0) + 0.02 * climate.sky * slope
            warmth += reflectivity * (climate.sky * min(1.0, max(0.0, 0.1 + 1.5 * bounce)) - warmth)
            clearness = 1 / (1 + distance / climate.visibility)
            radiance[row, column, 3] = warmth * clearness + 0.2 * climate.sky * (1 - clearness)

            diffuse = (0.6 + 0.25 * incidence + 0.12 * slope) * (0.5 + 0.5 * falloff)
            brightness = (climate.direct * lit * falloff + (1 - climate.direct) * diffuse) * (1 + 0.5 * mottle)
            glint = max(0.0, (vx * lx + vy * ly + vz * lz) / to_lamp + 2 * facing * incidence) ** 16
            sheen = 0.15 * reflectivity * (0.4 + max(bounce, 0.0)) + 3 * material.gloss * glint * lit
            for channel in range(3):
                albedo = material.colour[channel] + (material.accent[channel] - material.colour[channel]) * pattern
                shaded = albedo * (brightness + material.glow) + sheen
                radiance[row, column, channel] = shaded * clearness + 0.5 * (1 - clearness)
    return radiance, mirror
