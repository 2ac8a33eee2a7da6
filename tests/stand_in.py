"""Depth Anything V2 in transformers, with weights that anyone can have."""

import torch
from transformers import (
    DepthAnythingConfig,
    DepthAnythingForDepthEstimation,
    Dinov2Config,
    Dinov2Model,
    DPTImageProcessorPil,
)

# Small's preprocessor_config.json.
PROCESSOR = DPTImageProcessorPil(
    size={"height": 518, "width": 518},
    keep_aspect_ratio=True,
    ensure_multiple_of=14,
    resample=3,
    image_mean=[0.485, 0.456, 0.406],
    image_std=[0.229, 0.224, 0.225],
)
# Width, heads, layers, tapped layers, neck widths and fusion width.
SIZES = {
    "toy": (48, 3, 5, [1, 2, 4, 5], [8, 16, 24, 48], 16),
    "small": (384, 6, 12, [3, 6, 9, 12], [48, 96, 192, 384], 64),
    "base": (768, 12, 12, [3, 6, 9, 12], [96, 192, 384, 768], 128),
    "large": (1024, 16, 24, [5, 12, 18, 24], [256, 512, 1024, 1024], 256),
}


def depth_anything(size, max_depth=None, backbone=None):
    """The real architecture with a random head, scaled so that its output is positive and follows the image."""
    torch.manual_seed(0)
    width, heads, layers, taps, neck, fusion = SIZES[size]
    encoder = Dinov2Config(
        hidden_size=width,
        num_attention_heads=heads,
        num_hidden_layers=layers,
        image_size=518,
        out_indices=taps,
        reshape_hidden_states=False,
    )
    config = DepthAnythingConfig(
        backbone_config=encoder,
        reassemble_hidden_size=width,
        neck_hidden_sizes=neck,
        fusion_hidden_size=fusion,
        depth_estimation_type="metric" if max_depth else "relative",
        max_depth=max_depth or 1,
    )
    model = DepthAnythingForDepthEstimation(config).eval()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if weight.ndim == 1:  # transformers starts these at 0 or 1, which would hide a missing one
                weight += 0.05 * torch.randn_like(weight)
            elif not name.startswith("backbone"):
                torch.nn.init.kaiming_normal_(weight, nonlinearity="linear")
        if backbone:
            model.backbone.load_state_dict(Dinov2Model.from_pretrained(backbone).state_dict())
        raw = []
        hook = model.head.conv3.register_forward_hook(lambda module, inputs, output: raw.append(output))
        model(torch.randn(1, 3, 8, 8).repeat_interleave(28, 2).repeat_interleave(28, 3))
        hook.remove()
        gain = 0.5 / raw[0].std()
        model.head.conv3.weight *= gain
        model.head.conv3.bias.copy_((model.head.conv3.bias - raw[0].mean()) * gain + (0 if max_depth else 4))
    return model


def reference_output(model, image):
    """What transformers gives for an 8-bit grey or RGB image, at the network's size."""
    rgb = image if image.ndim == 3 else image[..., None].repeat(3, 2)
    with torch.no_grad():
        return model(**PROCESSOR(rgb, return_tensors="pt")).predicted_depth[0].numpy()
