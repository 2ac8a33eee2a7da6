from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermal_depth.errors import FrameError
from thermal_depth.imaging.decoding import ENCODINGS, decode_file, decode_message
from thermal_depth.imaging.preview import encode

COUNTS = np.arange(20 * 32, dtype=np.uint16).reshape(20, 32) * 97


def message(pixels, encoding, padding=0, **changes):
    rows = np.pad(pixels.view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)), constant_values=255)
    fields = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1], "data": rows.tobytes()}
    return SimpleNamespace(**{"encoding": encoding, "is_bigendian": pixels.dtype.byteorder == ">"} | fields | changes)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(("encoding", "dtype"), [("mono16", "<u2"), ("16UC1", ">u2"), ("mono8", "u1"), ("8UC1", "u1")])
def test_grey_frames_in_any_layout(encoding, dtype, padding):
    decoded = decode_message(message(COUNTS.astype(dtype), encoding, padding))
    assert decoded.dtype.isnative
    np.testing.assert_array_equal(decoded, COUNTS.astype(dtype))


@pytest.mark.parametrize(
    ("encoding", "tile"),
    [
        ("rgb8", [[[255, 0, 0]]]),
        ("bgr8", [[[0, 0, 255]]]),
        ("rgba8", [[[255, 0, 0, 9]]]),
        ("bgra8", [[[0, 0, 255, 9]]]),
        ("yuv422", [[[90, 81], [240, 81]]]),
        ("uyvy", [[[90, 81], [240, 81]]]),
        ("yuv422_yuy2", [[[81, 90], [81, 240]]]),
        ("yuyv", [[[81, 90], [81, 240]]]),
        ("bayer_rggb8", [[[255], [0]], [[0], [0]]]),
        ("bayer_grbg8", [[[0], [255]], [[0], [0]]]),
        ("bayer_gbrg8", [[[0], [0]], [[255], [0]]]),
        ("bayer_bggr8", [[[0], [0]], [[0], [255]]]),
    ],
)
def test_a_red_patch_is_red(encoding, tile):
    decoded = decode_message(message(np.tile(np.array(tile, np.uint8), (16, 16, 1)), encoding))
    np.testing.assert_allclose(decoded[8, 8], (255, 0, 0), atol=3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"step": 32}, "step 32"),
        ({"data": b"abc"}, "3 bytes"),
        ({"encoding": "nv21"}, "nv21"),
        ({"width": 10**6}, "8192"),
    ],
)
def test_a_malformed_message_gives_its_numbers(changes, cause):
    with pytest.raises(FrameError, match=cause):
        decode_message(message(COUNTS, **{"encoding": "mono16"} | changes))


@given(
    st.sampled_from(sorted(ENCODINGS)), st.integers(14, 19), st.integers(14, 19), st.integers(0, 90), st.integers(-1, 1)
)
def test_any_message_decodes_to_its_size_or_is_refused(encoding, width, height, step, surplus):
    data = bytes(max(0, step * height + surplus))
    sent = SimpleNamespace(encoding=encoding, width=width, height=height, step=step, data=data, is_bigendian=0)
    try:
        assert decode_message(sent).shape[:2] == (height, width)
    except FrameError as error:
        assert str(width) in str(error)


def test_a_compressed_png_keeps_16_bits_whatever_its_label():
    np.testing.assert_array_equal(decode_message(SimpleNamespace(format="jpeg", data=encode(COUNTS, ".png"))), COUNTS)


@pytest.mark.parametrize("extension", [".png", ".jpg", ".tiff"])
def test_a_truncated_file_is_refused(extension):
    content = cv2.imencode(extension, np.random.default_rng(0).integers(256, size=(200, 200), dtype=np.uint8))[1]
    with pytest.raises(FrameError, match="damaged"):
        decode_file(content.tobytes()[: len(content) // 2])


def test_a_header_that_claims_a_huge_image_is_refused():
    with pytest.raises(FrameError, match="large"):
        decode_file(b"P5 30000 30000 255 ")
