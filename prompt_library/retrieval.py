"""Finds the examples most like a request, by the paper's score: image similarity + 0.6 x text similarity."""

import hashlib
import io
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image

from keyplan.core.arrays import Floats, Rgb
from keyplan.prompt_library.library import Example, Library

TEXT_WEIGHT = 0.6


class Encoder(Protocol):
    """Both give unit rows."""

    def images(self, pictures: Sequence[Rgb]) -> Floats: ...

    def texts(self, texts: Sequence[str]) -> Floats: ...


class Retriever:
    """Examples' embeddings are kept in `cache`, under a hash of their content; give each encoder its own folder."""

    def __init__(self, library: Library, encoder: Callable[[], Encoder], cache: Path) -> None:
        self._library, self._encoder, self._cache = library, encoder, cache

    def top(self, picture: Image.Image, instruction: str, count: int) -> list[tuple[Example, bytes]]:
        """The best examples with their JPEG pictures, the best first."""
        if not count:
            return []
        query = self._embed(picture, instruction) * [[1.0], [TEXT_WEIGHT]]
        found = [(example, self._library.picture(example.name)) for example in self._library.examples()]
        return sorted(found, key=lambda pair: -float((self._cached(*pair) * query).sum()))[:count]

    def _embed(self, picture: Image.Image, instruction: str) -> Floats:
        """The picture goes in as grey: otherwise the table's colour counts for more than what lies on it."""
        encoder, grey = self._encoder(), np.asarray(picture.convert("L").convert("RGB"))
        return np.concatenate([encoder.images([grey]), encoder.texts([instruction])])

    def _cached(self, example: Example, picture: bytes) -> Floats:
        path = self._cache / f"{hashlib.sha256(picture + example.instruction.encode()).hexdigest()}.npy"
        if not path.exists():
            self._cache.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._cache, delete=False) as draft:
                np.save(draft, self._embed(Image.open(io.BytesIO(picture)), example.instruction))
            Path(draft.name).replace(path)
        embedding: Floats = np.load(path)
        return embedding
