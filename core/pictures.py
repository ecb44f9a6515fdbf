"""Reading colour and depth pictures. Sizes are (width, height), and are checked from the header before decoding."""

import io
import struct
import tokenize
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from keyplan.core.arrays import Floats, Rgb
from keyplan.core.errors import InputError

Size = tuple[int, int]
MAX_PIXELS = 64_000_000
MIN_SIDE = 32
WORKING_SIDE = 1280
DRAFT_SIDE = 960
"""A large JPEG is decoded at a half, a quarter or an eighth of its size, while that leaves it this long."""

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP")
DEPTH_FORMATS = "Send a 16-bit grey PNG or TIFF, or a .npy array, of the camera's raw depth."
UNTURN = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error, zlib.error, tokenize.TokenError)


@dataclass(frozen=True)
class Picture:
    """Colour at the working size, not yet turned upright; the size as stored; and the EXIF orientation."""

    rgb: Rgb
    stored_size: Size
    orientation: int = 1


def read_picture(data: bytes) -> Picture:
    with _opened(data, "image", "Send a JPEG, PNG, WebP, TIFF or BMP; convert a phone's HEIC to JPEG first.") as image:
        size = image.size
        drafted = image.draft(None, fitted(size, DRAFT_SIDE)) if max(size) > WORKING_SIDE else None
        stored, orientation = _as_stored(image)
        if drafted:
            return Picture(_shrunk(_colour(stored), drafted[1]), size, orientation)
        return Picture(_shrunk(_colour(stored), None), stored.size, orientation)


def picture_from(rgb: Rgb) -> Picture:
    if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.dtype != np.uint8:
        raise InputError("invalid_image", f"The image is {rgb.dtype} {rgb.shape}; give uint8 (height, width, 3) RGB.")
    size = rgb.shape[1], rgb.shape[0]
    _check_size(size, "image")
    return Picture(rgb if max(size) <= WORKING_SIDE else _shrunk(Image.fromarray(rgb), None), size)


def read_depth(data: bytes, picture: Picture) -> NDArray[Any]:
    """The depth picture's raw values, which must lie on the same grid as the colour picture as stored."""
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _read_npy(data, picture)
    with _opened(data, "depth", DEPTH_FORMATS) as image:
        if image.mode not in ("I", "F") and not image.mode.startswith("I;16"):
            raise InputError(
                "invalid_depth",
                f"The depth is a colourised or 8-bit picture ({image.format}, mode {image.mode}), "
                f"a format that holds no distances. {DEPTH_FORMATS}",
            )
        if sorted(image.size) != sorted(picture.stored_size):
            _check_aligned((image.height, image.width), picture)
        return np.asarray(_as_stored(image)[0])


def depth_in_metres(raw: NDArray[Any], picture: Picture, depth_scale: float) -> Floats:
    """Depth at the working size. Integers count `depth_scale`, floats are metres, and what is no reading is NaN."""
    _check_aligned(raw.shape, picture)
    if raw.shape != picture.rgb.shape[:2]:
        rows, columns = (
            ((np.arange(new) + 0.5) * old / new).astype(int)
            for new, old in zip(picture.rgb.shape[:2], raw.shape, strict=True)
        )
        raw = raw[np.ix_(rows, columns)]
    with np.errstate(over="ignore", invalid="ignore"):
        depth = raw.astype(np.float32)
        depth[~((depth > 0) & (depth < np.inf)) | (depth == 65535)] = np.nan
        if raw.dtype.kind != "f":
            depth *= depth_scale
    return depth


@contextmanager
def _opened(data: bytes, field: str, remedy: str) -> Iterator[Image.Image]:
    if not data:
        raise InputError(f"invalid_{field}", f"The {field} file is empty. {remedy}")
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            _check_size(image.size, field)
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError("too_large", f"The {field} is over 64 megapixels; scale it down.", 413) from None
    except UnidentifiedImageError:
        raise InputError("unsupported_format", f"The {field} is in no format that is read. {remedy}", 415) from None
    except DAMAGE:
        raise InputError(f"invalid_{field}", f"The {field} file is damaged or cut short; save it again.") from None


def _as_stored(image: Image.Image) -> tuple[Image.Image, int]:
    """The decoded pixels and the EXIF orientation. Pillow turns a TIFF upright as it loads it, which is undone."""
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    image.load()
    if orientation not in UNTURN:
        return image, 1
    return image.transpose(UNTURN[orientation]) if image.format == "TIFF" else image, int(orientation)


def _read_npy(data: bytes, picture: Picture) -> NDArray[Any]:
    stream = io.BytesIO(data)
    try:
        major, _ = np.lib.format.read_magic(stream)
        read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.kind not in "uif" or dtype.itemsize < 2:
            raise InputError(
                "invalid_depth", f"The depth array's format is {dtype.name}, which holds no distances. {DEPTH_FORMATS}"
            )
        grid = tuple(length for length in shape if length != 1)
        _check_aligned(grid, picture)
        raw: NDArray[Any] = np.load(io.BytesIO(data), allow_pickle=False)
        return raw.reshape(grid)
    except DAMAGE:
        raise InputError("invalid_depth", "The depth's .npy file is damaged or cut short; save it again.") from None


def _check_size(size: Size, field: str) -> None:
    width, height = size
    if width * height > MAX_PIXELS:
        raise InputError("too_large", f"The {field} is {width}x{height}, over 64 megapixels; scale it down.", 413)
    if min(fitted(size)) < MIN_SIDE:
        raise InputError(
            f"invalid_{field}", f"The {field} is {width}x{height}, too small or narrow to show a table; send all of it."
        )


def _check_aligned(shape: tuple[int, ...], picture: Picture) -> None:
    if len(shape) != 2:
        raise InputError("invalid_depth", f"The depth has shape {shape[:4]}, not one value a pixel. {DEPTH_FORMATS}")
    if shape[::-1] != picture.stored_size:
        raise InputError(
            "size_mismatch",
            f"The depth is {shape[1]}x{shape[0]}, but the image is {describe_size(picture)}. "
            "Align depth to colour in the camera's driver, so that both have one size.",
        )


def describe_size(picture: Picture) -> str:
    width, height = picture.stored_size
    return f"{width}x{height}" + (" as stored, before its EXIF rotation" if picture.orientation > 4 else "")


def fitted(size: Size, side: int = WORKING_SIDE) -> Size:
    scale = min(1.0, side / max(*size, 1))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _shrunk(image: Image.Image, box: tuple[float, float, float, float] | None) -> Rgb:
    return np.array(image.resize(fitted(image.size), Image.Resampling.BILINEAR, box, reducing_gap=1.5))


def _colour(image: Image.Image) -> Image.Image:
    """8-bit RGB. Wide grey is stretched to its own brightest; what is transparent takes the commonest colour."""
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        grey = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
        image = Image.fromarray((grey * (255 / max(grey.max(), 1e-9))).round().astype(np.uint8))
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    rgba = image.convert("RGBA")
    colour = rgba.convert("RGB")
    sample = np.asarray(rgba.resize((64, 64), Image.Resampling.NEAREST)).reshape(-1, 4)
    if sample[:, 3].any():
        fill = tuple(int(value) for value in np.median(sample[sample[:, 3] > 0, :3], axis=0))
        colour.paste(fill, mask=rgba.getchannel("A").point([255] + [0] * 255))
    return colour
