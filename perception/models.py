"""Pretrained models: where their files come from, and what they run on."""

from collections.abc import Sequence
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from keyplan.core.errors import KeyplanError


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


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def precision() -> torch.dtype:
    """bfloat16 where the processor computes in it natively; elsewhere it is slower than float32."""
    native = torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
