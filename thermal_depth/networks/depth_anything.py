"""transformers' Depth Anything V2, with the outputs that the trainer expects."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from thermal_depth.errors import ModelError
from thermal_depth.imaging.resize import Size
from thermal_depth.inference.depth_anything import MEAN, STD, whole_patches
from thermal_depth.networks.decoder import Prediction


class DepthAnything(nn.Module):
    def __init__(self, folder: Path, input_size: Size) -> None:
        from transformers import DepthAnythingForDepthEstimation  # a slow import that the other networks do not need

        super().__init__()
        self.model = DepthAnythingForDepthEstimation.from_pretrained(folder, use_safetensors=True).train()
        if self.model.config.depth_estimation_type != "relative":
            raise ModelError(
                f"{folder} is a metric variant; start from a relative one, which learns metres from your labels"
            )
        self.model.head.activation2 = nn.Softplus()  # type: ignore[assignment]  # a ReLU's zeros have no logarithm
        self._patched = whole_patches(input_size)[::-1]
        self.register_buffer("statistics", torch.tensor([MEAN, STD]).view(2, 3, 1, 1), persistent=False)
        # Depth Anything has no confidence, so spread and sky are learnt from its depth alone.
        self.direct = nn.Conv2d(1, 3, 1)
        assert self.direct.bias is not None
        self.direct.weight.data = torch.tensor([1.0, 0, 0]).view(3, 1, 1, 1)
        self.direct.bias.data = torch.tensor([0.0, -2, -4])

    def forward(self, image: Tensor) -> Prediction:
        mean, std = self.get_buffer("statistics")
        pixels = (functional.interpolate(image, self._patched, mode="bilinear") - mean) / std
        inverse = self.model(pixels).predicted_depth[:, None].float()
        inverse = functional.interpolate(inverse, (image.shape[2] // 2, image.shape[3] // 2), mode="bilinear")
        with torch.autocast(image.device.type, enabled=False):
            return Prediction(*self.direct(-torch.log(inverse + 1e-3)).chunk(3, 1))
