import io
import pickle
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from keyplan.core.decode import decode_frame, make_frame
from keyplan.core.errors import InputError
from keyplan.core.setup import Setup
from tests.inputs.tabletop import (
    CUBE,
    DISTORTION,
    LENS,
    RED,
    oriented,
    pose,
    red_centre,
    red_cube,
    red_pixels,
    saved,
    setup,
    shot,
    units,
)

RGB, DEPTH = shot()
PNG = saved(RGB)


def refusal(image=PNG, depth=None, given_setup=None):
    with pytest.raises(InputError) as caught:
        decode_frame(image, depth, given_setup or setup())
    return caught.value


@pytest.mark.parametrize(
    ("mode", "file_format"),
    [
        *[("RGB", name) for name in ("JPEG", "PNG", "WEBP", "TIFF", "BMP")],
        *[("RGBA", "PNG"), ("RGBA", "WEBP"), ("P", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF")],
    ],
)
def test_every_format_and_mode_gives_the_same_picture(mode, file_format):
    image = Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE)
    frame = decode_frame(saved(image, file_format), None, setup())
    assert abs(frame.rgb.astype(int) - RGB).mean() < 1.5
    assert frame.view.to_table(red_centre(frame.rgb), CUBE) == pytest.approx(RED, abs=0.001)


def test_grey_and_sixteen_bit_pictures_are_not_clipped():
    grey = np.asarray(Image.fromarray(RGB).convert("L"))
    for pixels in (grey, grey.astype(np.uint16) * 257, grey.astype(np.uint16) * 16):
        seen = decode_frame(saved(pixels), None, Setup()).rgb
        assert np.corrcoef(seen[..., 1].ravel(), grey.ravel())[0, 1] > 0.999
    wide_colour = cv2.imencode(".png", RGB[..., ::-1].astype(np.uint16) * 257)[1].tobytes()
    assert (decode_frame(wide_colour, None, Setup()).rgb == RGB).all()


def test_transparent_corners_look_like_table_and_an_unused_alpha_is_ignored():
    rgba = np.dstack([RGB, np.full((480, 640), 200, np.uint8)])
    rgba[:60, :60] = 0
    assert (decode_frame(saved(rgba), None, Setup()).rgb == RGB).all()
    assert (decode_frame(saved(np.dstack([RGB, rgba[..., 3] * 0])), None, Setup()).rgb == RGB).all()


@pytest.mark.parametrize(
    ("size", "file_format"), [((4032, 3024), "JPEG"), ((2731, 2049), "JPEG"), ((2000, 1500), "BMP")]
)
def test_a_large_photo_is_shrunk_but_answers_in_its_own_pixels(size, file_format):
    large = Image.fromarray(RGB).resize(size, Image.Resampling.BILINEAR)
    frame = decode_frame(saved(large, file_format), None, Setup(image_width_m=0.8))
    assert 960 <= max(frame.rgb.shape) <= 1280
    assert frame.view.upload_size == size
    assert frame.view.to_upload(red_centre(frame.rgb)) == pytest.approx(red_centre(np.asarray(large)), abs=1.5)


def test_large_depth_and_intrinsics_shrink_with_the_picture():
    rgb, depth = (pixels.repeat(3, axis=0).repeat(3, axis=1) for pixels in (RGB, DEPTH))
    lens = {key: value * 3 + (key in ("cx", "cy")) for key, value in LENS.items()}
    frame = make_frame(rgb, depth, setup(**lens))
    assert frame.depth.shape == (960, 1280)
    assert red_cube(frame) == pytest.approx((*RED, CUBE), abs=0.001)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_left_is_left_as_displayed(orientation, file_format):
    data = saved(RGB[120:280, 200:420], file_format, exif=oriented(orientation))
    displayed = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    frame = decode_frame(data, None, Setup(image_width_m=0.5))
    assert (frame.rgb == displayed).all()
    assert frame.view.upload_size == displayed.shape[1::-1]
    assert frame.view.axes == pytest.approx(np.eye(2))


@pytest.mark.parametrize("file_format", ["JPEG", "TIFF"])
@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_depth_lens_and_pose_turn_with_the_picture(orientation, file_format):
    rgb, depth = shot(20, DISTORTION)
    calibrated = setup(pose(20), distortion=DISTORTION)
    frame = decode_frame(saved(rgb, file_format, exif=oriented(orientation)), saved(units(depth)), calibrated)
    assert red_cube(frame) == pytest.approx((*RED, CUBE), abs=0.001)
    corners = [(0, 0), (639, 0), (639, 479), (0, 479)]
    plain = make_frame(rgb, depth, calibrated).view.to_table(corners)
    width, height = np.array(frame.view.size) - 1
    turned = frame.view.to_table([(0, 0), (width, 0), (width, height), (0, height)])
    assert turned == pytest.approx(np.roll(plain, {3: 2, 6: 1, 8: -1}[orientation], axis=0), abs=2e-4)


def test_a_turned_picture_refuses_what_cannot_agree_with_it():
    turned = saved(RGB, "JPEG", exif=oriented(6))
    assert "640x480 as stored, before its EXIF" in refusal(turned, saved(units(DEPTH).T.copy())).detail
    assert "mirrors" in refusal(saved(RGB, "JPEG", exif=oriented(2))).detail


@pytest.mark.parametrize(
    ("depth", "scale"),
    [
        *[(saved(units(DEPTH, scale)), scale) for scale in (0.001, 0.00025, 0.0001)],
        (saved(units(DEPTH), "TIFF"), 0.001),
        (saved(units(DEPTH).astype(">u2"), "TIFF"), 0.001),
        (saved(units(DEPTH).astype(np.int32)[..., None], "NPY"), 0.001),
        (saved(DEPTH.astype(np.float32), "TIFF"), 0.0001),
        (saved(np.asfortranarray(DEPTH), "NPY"), 0.001),
    ],
    ids=range(8),
)
def test_every_depth_format_gives_the_same_position(depth, scale):
    assert red_cube(decode_frame(PNG, depth, setup(depth_scale=scale))) == pytest.approx((*RED, CUBE), abs=0.001)


@pytest.mark.parametrize("given_setup", [setup(), Setup(camera=LENS), Setup(image_width_m=0.8), Setup()])
@pytest.mark.parametrize("depth", [units(DEPTH, 0.0001), units(DEPTH, 0.01), DEPTH * 1000], ids=range(3))
def test_depth_far_off_its_scale_is_refused(depth, given_setup):
    assert "depth scale" in refusal(PNG, saved(depth, "NPY"), given_setup).detail


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "NPY"])
def test_a_picture_of_depth_is_refused(file_format):
    grey = (DEPTH * 255).astype(np.uint8)
    for pixels in (grey, cv2.applyColorMap(grey, cv2.COLORMAP_JET)):
        detail = refusal(depth=saved(pixels, file_format)).detail
        assert "format" in detail and "16-bit" in detail


@pytest.mark.parametrize("hole", [np.uint16(0), np.uint16(65535), np.nan, np.inf, -np.inf, 0.0])
def test_a_hole_is_unknown_and_not_a_distance(hole):
    depth = units(DEPTH) if isinstance(hole, np.uint16) else DEPTH.copy()
    u, v = red_centre(RGB).astype(int)
    depth[v - 4 : v + 5, u - 4 : u + 5] = hole
    frame = decode_frame(PNG, saved(depth, "NPY"), setup())
    assert np.isnan(frame.depth).sum() == np.isnan(frame.depth[red_pixels(RGB)]).sum() == 81
    assert red_cube(frame) == pytest.approx((*RED, CUBE), abs=0.001)


def test_depth_with_no_readings_is_refused():
    assert "no readings" in refusal(depth=saved(units(DEPTH * 0))).detail


def test_mismatched_sizes_are_both_named():
    for file_format in ("PNG", "NPY"):
        detail = refusal(depth=saved(np.full((480, 848), 800, np.uint16), file_format)).detail
        assert "848x480" in detail and "640x480" in detail
    detail = refusal(given_setup=setup(width=1280, height=720, cx=640, cy=360)).detail
    assert "1280x720" in detail and "640x480" in detail


@pytest.mark.parametrize("side", [8001, 12_000, 60_000])
@pytest.mark.filterwarnings("error")
def test_a_huge_picture_is_refused_from_its_header(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    bomb = PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:]
    assert refusal(bomb).status == refusal(depth=bomb).status == 413


def test_an_npy_cannot_run_code_or_claim_memory():
    assert "object" in refusal(depth=saved(np.full((480, 640), None), "NPY")).detail
    assert refusal(depth=pickle.dumps(DEPTH)).status == 415
    bomb = io.BytesIO()
    np.lib.format.write_array_header_1_0(bomb, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    assert "1000000x1000000" in refusal(depth=bomb.getvalue()).detail


def test_what_is_no_whole_picture_names_its_cause():
    assert "empty" in refusal(b"").detail
    assert "HEIC" in refusal(b"\0\0\0\x18ftypheic" + bytes(100)).detail
    assert "cut short" in refusal(saved(RGB, "JPEG")[:2000]).detail
    assert "cut short" in refusal(depth=saved(DEPTH, "NPY")[:2000]).detail
    assert "too small" in refusal(saved(RGB[:1, :1])).detail


SMALL = [saved(RGB[::10, ::10], name, exif=oriented(6)) for name in ("JPEG", "PNG", "WEBP", "TIFF", "BMP")]
SMALL_DEPTHS = [saved(units(DEPTH[::10, ::10]), name) for name in ("PNG", "TIFF", "NPY")]
EDITS = st.lists(st.tuples(st.integers(0, 130), st.integers(0, 255)), max_size=3)


def damaged(data, edits):
    data = bytearray(data)
    for place, value in edits:
        data[place] = value
    return bytes(data)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(SMALL), EDITS, st.sampled_from(SMALL_DEPTHS), EDITS)
def test_damaged_files_give_a_frame_or_a_refusal(image, image_edits, depth, depth_edits):
    try:
        frame = decode_frame(damaged(image, image_edits), damaged(depth, depth_edits), Setup())
    except InputError as error:
        assert error.status in (413, 415, 422)
    else:
        assert frame.rgb.shape[:2] == frame.depth.shape
