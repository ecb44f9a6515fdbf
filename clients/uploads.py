"""Turning files and arrays into the parts of a request."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from keyplan.core.errors import InputError
from keyplan.core.ply import ply_bytes

Pixels = bytes | str | os.PathLike[str] | NDArray[Any]
"""A picture or a shape: the content of its file, the file's path, or an array."""


def read_file(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError("unreadable_file", f"{os.fspath(path)!r} cannot be read: {error.strerror}.") from None


def frame_parts(image: Pixels, depth: Pixels | None) -> dict[str, tuple[str, bytes]]:
    parts = {"image": ("image", _encode_colour(image) if isinstance(image, np.ndarray) else _content(image))}
    if depth is not None:
        parts["depth"] = ("depth", _encode_depth(depth) if isinstance(depth, np.ndarray) else _content(depth))
    return parts


def shape_parts(shape: Pixels) -> dict[str, tuple[str, bytes]]:
    if isinstance(shape, np.ndarray) and (shape.shape[1:] != (3,) or shape.dtype.kind not in "fiu"):
        detail = f"The shape is {shape.dtype} {shape.shape}; give (N, 3) points, or a picture with its depth."
        raise InputError("invalid_shape", detail)
    return {"shape": ("shape", ply_bytes(shape) if isinstance(shape, np.ndarray) else _content(shape))}


def _content(file: bytes | str | os.PathLike[str]) -> bytes:
    return file if isinstance(file, bytes) else read_file(file)


def _encode_colour(rgb: NDArray[Any]) -> bytes:
    """JPEG with full-resolution colour: its error is below a camera's noise, at a tenth of PNG's time."""
    if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        raise InputError("invalid_image", f"The image is {rgb.dtype} {rgb.shape}; give uint8 (height, width, 3) RGB.")
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=97, subsampling=0)
    return file.getvalue()


def _encode_depth(depth: NDArray[Any]) -> bytes:
    """Always exact."""
    file = io.BytesIO()
    if depth.dtype == np.uint16 and depth.ndim == 2:
        Image.fromarray(depth).save(file, "TIFF", compression="tiff_lzw")
    else:
        np.save(file, depth, allow_pickle=False)
    return file.getvalue()
