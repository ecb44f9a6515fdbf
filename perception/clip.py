"""The one CLIP: it names objects, grounds users' words and retrieves examples."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import numpy as np
import open_clip
import torch
from PIL import Image
from torch.overrides import TorchFunctionMode

from keyplan.core.arrays import Floats, Mask, Rgb
from keyplan.perception import hub
from keyplan.perception.models import device, precision
from keyplan.perception.tower import Layer, patches_of

REPO, FILES = hub.CLIP
SIDE, PATCH, WIDTH = 224, 32, 512
BATCH = 32
CACHED_TEXTS = 4096


class _Unfilled(TorchFunctionMode):
    """In this thread, weights are not drawn at random. That takes half of the loading, and the file replaces them."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__ in ("normal_", "uniform_", "kaiming_uniform_"):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))


class Clip:
    """ViT-B/32. Embeddings are unit rows, so a dot product is a cosine. Safe to share between threads."""

    def __init__(self) -> None:
        name = f"local-dir:{hub.model_folder(REPO, FILES)}"
        with _Unfilled():
            model = open_clip.create_model_from_pretrained(name, return_transform=False)
        self._device, self._precision = device(), precision()
        self._model = model.eval().requires_grad_(False).to(self._device, self._precision)
        self._layers = [_layer(block) for block in self._model.visual.transformer.resblocks]
        self._tokenize = open_clip.SimpleTokenizer()
        self._texts: OrderedDict[str, Floats] = OrderedDict()
        self._lock = threading.Lock()

    @torch.inference_mode()
    def images(self, pictures: Sequence[Rgb], kept: Sequence[Mask] | None = None) -> Floats:
        """Each picture is squeezed to a square, so that none of it is cut off.

        `kept` says for each which of its 7 x 7 patches to look at. The time is in proportion to their number.
        """
        kept = kept or [np.ones((SIDE // PATCH,) * 2, bool)] * len(pictures)
        visual, rows = self._model.visual, [np.zeros((0, WIDTH), np.float32)]
        for start in range(0, len(pictures), BATCH):
            each = list(map(self._tokens, pictures[start : start + BATCH], kept[start : start + BATCH]))
            tokens, counts = visual.ln_pre(torch.cat(each)), [len(one) for one in each]
            for layer in self._layers:
                tokens = layer(tokens, counts)
            rows.append(_unit(visual.ln_post(torch.stack([one[0] for one in tokens.split(counts)])) @ visual.proj))
        return np.concatenate(rows)

    def _tokens(self, rgb: Rgb, kept: Mask) -> torch.Tensor:
        visual, square = self._model.visual, np.asarray(Image.fromarray(rgb).resize((SIDE, SIDE)))
        mean, deviation = np.array([open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD], np.float32) * 255
        patches = torch.from_numpy(patches_of(square, PATCH, kept, mean, deviation))
        seen = patches.to(self._device, self._precision) @ visual.conv1.weight.flatten(1).T
        places: torch.Tensor = visual.positional_embedding[np.append(0, 1 + np.flatnonzero(kept))]
        return torch.cat([visual.class_embedding[None], seen]) + places

    def texts(self, texts: Sequence[str]) -> Floats:
        with self._lock:
            for text in texts:
                if text not in self._texts:
                    self._texts[text] = self._encode(text)
                self._texts.move_to_end(text)
            rows = np.array([self._texts[text] for text in texts], np.float32).reshape(-1, WIDTH)
            while len(self._texts) > CACHED_TEXTS:
                self._texts.popitem(last=False)
        return rows

    @torch.inference_mode()
    def _encode(self, text: str) -> Floats:
        """Attention is causal, so the padding up to 77 tokens changes nothing and is left out."""
        model, tokens = self._model, self._tokenize([text]).to(self._device)
        count = int(tokens.argmax()) + 1
        hidden = model.token_embedding(tokens[:, :count]) + model.positional_embedding[:count]
        hidden = model.transformer(hidden, attn_mask=model.attn_mask[:count, :count])
        row: Floats = _unit(model.ln_final(hidden[:, -1]) @ model.text_projection)[0]
        return row


def _layer(block: Any) -> Layer:
    """It shares the block's weights."""
    parts = block.ln_1, block.attn.out_proj, block.ln_2, block.mlp.c_fc, block.mlp.c_proj
    first_norm, mix, second_norm, up, down = ((part.weight, part.bias) for part in parts)
    qkv = block.attn.in_proj_weight, block.attn.in_proj_bias
    return Layer(first_norm, qkv, mix, second_norm, up, down, block.mlp.gelu, block.ln_1.eps)


def _unit(rows: torch.Tensor) -> Floats:
    return torch.nn.functional.normalize(rows.float(), dim=1).cpu().numpy()


@functools.cache
def load_clip() -> Clip:
    return Clip()
