"""The pretrained models' files. They come from the local cache when they are there, with no network."""

from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from keyplan.core.errors import KeyplanError

CLIP = "timm/vit_base_patch32_clip_224.openai", ("open_clip_config.json", "open_clip_model.safetensors")
SAM = "facebook/sam2.1-hiera-tiny", ("config.json", "model.safetensors")
DINO = "facebook/dinov2-small", ("model.safetensors",)


def model_folder(repo: str, files: Sequence[str]) -> Path:
    """The local folder of a hub model. Files that are not yet in the cache are downloaded, with a progress bar."""
    paths = []
    for name in files:
        cached = try_to_load_from_cache(repo, name)
        try:
            paths.append(Path(cached if isinstance(cached, str) else hf_hub_download(repo, name)))
        except Exception as error:
            raise KeyplanError(
                "model_unavailable",
                f"Could not download {name} of {repo} from the Hugging Face hub ({type(error).__name__}). Check the "
                "connection and the free disk space, or copy the hub cache (HF_HOME) from a machine that has it.",
            ) from error
    return paths[0].parents[files[0].count("/")]


def download_models() -> None:
    """Fetches every model without loading it, so that the progress shows where the user is looking."""
    for repo, files in (CLIP, SAM, DINO):
        model_folder(repo, files)
