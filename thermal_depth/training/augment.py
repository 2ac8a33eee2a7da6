"""Turn, crop, flip and brightness, and the loss of either camera. All run on the training device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from thermal_depth.training.replay import Batch

TARGETS = ("log_depth", "rgb_log_depth")
RESTYLED_SHARE = 0.35
CAMERA_LOSS_SHARE = 0.17  # for each camera
TURNED_SHARE = 0.6
TIGHTEST_CROP = 0.6
USUAL_FOCAL = 1.1  # in frame heights; a turn needs one, and many recordings have no calibration


def _uniform(like: Tensor, low: float = 0, high: float = 1, channels: int = 1) -> Tensor:
    """One random number per sample."""
    return torch.empty((len(like), channels, 1, 1), device=like.device).uniform_(low, high)


def augment(batch: Batch, widest_turn: float = 0, overcast: float = 0) -> Batch:
    """Images become floats from 0 to 1, and targets shrink to the networks' output size."""
    images = _looking_elsewhere(batch, widest_turn)
    thermal = images["thermal"]
    if overcast:
        thermal = torch.where(_uniform(thermal) < overcast, _clouded(thermal, images["log_depth"].isinf()), thermal)
    thermal = _vary_brightness(thermal)
    # Whether a thing is warmer or colder than its background depends on the day.
    images["thermal"] = torch.where(_uniform(thermal) < 0.06, 1 - thermal, thermal)
    if "lines" in images:
        images["lines"] = (images["lines"] * _uniform(thermal, 0.8, 1.4)).clamp(0, 1)
    if "rgb" not in images:
        return images
    covered = _rgb_coverage(thermal)
    for name in ("rgb", "restyled"):
        grey = images[name].mean(1, keepdim=True)
        tinted = (grey + (images[name] - grey) * _uniform(grey, 0.3, 2.2)) * _uniform(grey, 0.85, 1.15, channels=3)
        images[name] = _vary_brightness(tinted.clamp(0, 1)) * covered
    images["rgb_log_depth"] = images["rgb_log_depth"].masked_fill(~covered[..., ::2, ::2], torch.nan)
    return images


def _looking_elsewhere(batch: Batch, widest_turn: float) -> Batch:
    """The view of a camera in the same place that is turned a little, has a longer lens, and may be mirrored."""
    like = batch["thermal"]
    count, _, height, width = like.shape
    zoom = _uniform(like, TIGHTEST_CROP, 1.3).clamp(max=1)
    angles = (_uniform(like, -widest_turn, widest_turn, channels=3) * (_uniform(like) < TURNED_SHARE)).view(count, 3)
    turn = torch.linalg.matrix_exp(torch.linalg.cross(angles[:, None], torch.eye(3, device=like.device)[None]))
    scale = torch.cat([torch.where(_uniform(like) < 0.5, -zoom, zoom), zoom], 3)
    shift = _uniform(like, -1, 1, channels=2).view(count, 1, 1, 2) * (1 - zoom)
    half_view = like.new_tensor([width / height, 1], dtype=torch.float32) / (2 * USUAL_FOCAL)

    def sources(step: int) -> tuple[Tensor, Tensor]:
        """Where each new pixel was, and the ratio of its old depth to its new."""
        identity = torch.eye(2, 3, device=like.device)[None]
        places = functional.affine_grid(identity, [1, 1, height // step, width // step], False) * scale + shift
        rays = functional.pad(places * half_view, (0, 1), value=1) @ turn[:, None]
        return rays[..., :2] / (rays[..., 2:] * half_view), rays[:, None, ..., 2]

    (full, _), (half, forward) = sources(1), sources(2)
    result = {"kind": batch["kind"]}
    for name, values in batch.items():
        if name in TARGETS:  # what a crop enlarges looks nearer, and a model in metres must agree
            moved = functional.grid_sample(values.float(), half, "nearest", "border", False) + (zoom / forward).log()
            result[name] = moved.masked_fill(half.abs().amax(3)[:, None] > 1, torch.nan)
        elif name != "kind":
            result[name] = functional.grid_sample(values / 255, full, "bilinear", "border", False)
    return result


def plain(batch: Batch) -> Batch:
    """In the form that `augment` gives, but unchanged."""
    images = {name: values / 255 for name, values in batch.items() if values.dtype == torch.uint8}
    return images | {"log_depth": batch["log_depth"][..., ::2, ::2].float(), "kind": batch["kind"]}


def _clouded(thermal: Tensor, is_sky: Tensor) -> Tensor:
    """Clouds and a camera's local tone mapping leave a sky little darker than the land, and as textured."""
    count, _, height, width = thermal.shape

    def noise(rows: int, columns: int, strongest: float) -> Tensor:
        coarse = torch.randn(count, 1, rows, columns, device=thermal.device)
        return functional.interpolate(coarse, (height, width), mode="bilinear") * _uniform(thermal, 0, strongest)

    sky = functional.interpolate(is_sky.float(), (height, width), mode="bilinear")
    land_level, sky_level = (
        (thermal * part).sum((2, 3), keepdim=True) / part.sum((2, 3), keepdim=True).clamp(min=1)
        for part in (1 - sky, sky)
    )
    downwards = torch.linspace(-0.25, 0.75, height, device=thermal.device)[:, None]
    shading = land_level * _uniform(thermal, 0.45, 0.9) + downwards * _uniform(thermal, 0, 0.5)
    streaks = noise(height // 12, 5, 0.03) + noise(height // 3, 16, 0.05) * (noise(6, 4, 4) + 0.3).clamp(0, 1)
    clouds = shading + (thermal - sky_level) * _uniform(thermal, 0, 0.6) + streaks + noise(height, width, 0.012)
    return torch.lerp(thermal, clouds.clamp(0, 1), sky)


def _vary_brightness(image: Tensor) -> Tensor:
    image = image.clamp(min=1e-4) ** _uniform(image, -0.35, 0.35).exp()
    mean = image.mean((1, 2, 3), keepdim=True)
    return ((image - mean) * _uniform(image, -0.55, 0.45).exp() + mean * _uniform(image, 0.8, 1.2)).clamp(0, 1)


def _rgb_coverage(like: Tensor) -> Tensor:
    """A colour camera with a narrower view leaves black margins in the thermal one."""
    x = torch.linspace(0, 1, like.shape[3], device=like.device)
    y = torch.linspace(0, 1, like.shape[2], device=like.device)[:, None]
    left, right, top, bottom = _uniform(like, -0.25, 0.35, channels=4).chunk(4, 1)
    return ((x > left) & (x < 1 - right) & (y > top) & (y < 1 - bottom)) | (_uniform(like) < 0.75)


def feed(batch: Batch, images: tuple[str, ...]) -> tuple[list[Tensor], Tensor]:
    """One network's inputs and target. The first samples of a batch get restyled RGB."""
    if "rgb" not in images:
        return [batch[name] for name in (images[0], "encoded") if name in batch], batch["log_depth"]
    restyled = math.ceil(RESTYLED_SHARE * len(batch["rgb"]))
    rgb = torch.cat([batch["restyled"][:restyled], batch["rgb"][restyled:]])
    if images == ("rgb",):
        return [rgb], batch["rgb_log_depth"]
    draw = _uniform(rgb)
    no_rgb, no_thermal = draw < CAMERA_LOSS_SHARE, draw > 1 - CAMERA_LOSS_SHARE
    # Without the thermal camera, its branch gets the colour picture in grey, and depth is in that camera's view.
    thermal = torch.where(no_thermal, rgb.mean(1, keepdim=True), batch["thermal"])
    return [rgb * ~no_rgb, thermal], torch.where(no_thermal, batch["rgb_log_depth"], batch["log_depth"])
