"""The one CLIP: it names objects, grounds users' words and retrieves examples."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
import open_clip
import torch
from PIL import Image

from keyplan.core.arrays import Floats, Rgb
from keyplan.perception import hub
from keyplan.perception.models import device, precision

REPO, FILES = hub.CLIP
SIDE, WIDTH = 224, 512
BATCH = 32
CACHED_TEXTS = 4096


class Clip:
    """ViT-B/32. Embeddings are unit rows, so a dot product is a cosine. Safe to share between threads."""

    def __init__(self) -> None:
        name = f"local-dir:{hub.model_folder(REPO, FILES)}"
        model = open_clip.create_model_from_pretrained(name, return_transform=False)
        self._device, self._precision = device(), precision()
        self._model = model.eval().requires_grad_(False).to(self._device, self._precision)
        self._tokenize = open_clip.SimpleTokenizer()
        self._texts: OrderedDict[str, Floats] = OrderedDict()
        self._lock = threading.Lock()

    @torch.inference_mode()
    def images(self, pictures: Sequence[Rgb]) -> Floats:
        """Each picture is squeezed to a square, so that none of it is cut off."""
        rows = [np.zeros((0, WIDTH), np.float32)]
        for start in range(0, len(pictures), BATCH):
            squares = [np.asarray(Image.fromarray(rgb).resize((SIDE, SIDE))) for rgb in pictures[start : start + BATCH]]
            pixels = (
                np.stack(squares) / np.float32(255) - open_clip.OPENAI_DATASET_MEAN
            ) / open_clip.OPENAI_DATASET_STD
            batch = torch.from_numpy(pixels).permute(0, 3, 1, 2).to(self._device, self._precision)
            rows.append(_unit(self._model.encode_image(batch)))
        return np.concatenate(rows)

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


def _unit(rows: torch.Tensor) -> Floats:
    return torch.nn.functional.normalize(rows.float(), dim=1).cpu().numpy()


@functools.cache
def load_clip() -> Clip:
    return Clip()
