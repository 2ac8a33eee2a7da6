"""Puts the pretrained weights that some tests use in the cache, since the tests themselves run offline."""

from huggingface_hub import hf_hub_download

REPOSITORIES = {
    "facebook/dinov2-small": ("config.json", "model.safetensors"),
    "timm/convnext_atto.d2_in1k": ("model.safetensors",),
    "depth-anything/Depth-Anything-V2-Small-hf": ("config.json", "model.safetensors"),
}

for repository, files in REPOSITORIES.items():
    try:
        for file in files:
            hf_hub_download(repository, file)
    except Exception as error:
        print(f"{repository} is not available ({type(error).__name__}); its tests will skip")
