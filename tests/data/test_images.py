import numpy as np
import pytest
from PIL import Image

import tinygrad_lr as tl
from tinygrad_lr.data.images import commonest_size, read_image


def test_an_image_becomes_one_row_divided_by_255():
    images = np.random.default_rng(0).integers(0, 256, (5, 2, 4, 3), dtype=np.uint8)
    X = tl.images_to_features(images)
    assert X.shape == (5, 24)
    assert X.dtype == np.float64
    assert X[3, (1 * 4 + 2) * 3 + 1] == images[3, 1, 2, 1] / 255


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (np.zeros((4, 4, 3), np.uint8), r"image\[None\]"),
        (np.zeros((2, 4, 4, 4), np.uint8), "RGBA"),
        (np.full((2, 4, 4, 3), 300), "0 to 255"),
        (np.full((2, 4, 4, 3), np.nan), "0 to 255"),
        (np.full((2, 4, 4, 3), 0.5), r"already in \[0, 1\]"),
        ([np.zeros((4, 4, 3)), np.zeros((5, 4, 3))], "differ in size"),
    ],
)
def test_other_arrays_are_refused(images, cause):
    with pytest.raises(ValueError, match=cause):
        tl.images_to_features(images)


@pytest.mark.parametrize(
    ("mode", "colour", "expected"),
    [
        ("L", 70, [70, 70, 70]),
        ("1", 1, [255, 255, 255]),
        ("I;16", 257 * 70, [70, 70, 70]),
        ("RGBA", (10, 20, 30, 255), [10, 20, 30]),
        ("RGBA", (10, 20, 30, 0), [255, 255, 255]),
        ("LA", (0, 0), [255, 255, 255]),
    ],
)
def test_grey_and_transparent_images_become_rgb_on_white(tmp_path, mode, colour, expected):
    Image.new(mode, (6, 4), colour).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png", 2, 3).tolist() == [[expected] * 3] * 2


@pytest.mark.parametrize(("mode", "grey"), [("F", 0.4), ("F", 102.0), ("I", 102), ("I;16", 257 * 102)])
def test_a_tiff_of_wide_numbers_is_scaled(tmp_path, mode, grey):
    Image.new(mode, (2, 1), grey).save(tmp_path / "a.tif")
    assert read_image(tmp_path / "a.tif", 1, 2).tolist() == [[[102] * 3] * 2]


@pytest.mark.parametrize(("mode", "grey"), [("F", 4000.5), ("F", -0.5), ("F", np.nan), ("I", 2**30)])
def test_a_tiff_with_no_known_white_is_refused(tmp_path, mode, grey):
    Image.new(mode, (2, 1), grey).save(tmp_path / "a.tif")
    with pytest.raises(ValueError, match="does not say which value is white"):
        read_image(tmp_path / "a.tif", 1, 2)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
@pytest.mark.parametrize(("orientation", "turns"), [(6, 1), (3, 2)])
def test_a_photo_taken_sideways_is_read_upright(tmp_path, name, mode, orientation, turns):
    upright = np.random.default_rng(0).integers(0, 256, (6, 4, 1), dtype=np.uint8).repeat(3, axis=2)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(upright, turns)).convert(mode).save(tmp_path / name, exif=exif)
    assert commonest_size([tmp_path / name]) == (6, 4)
    np.testing.assert_array_equal(read_image(tmp_path / name, 6, 4), upright)


def test_the_commonest_size_shrinks_to_64_pixels_a_side(tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(3)]
    for path, size in zip(paths, [(10, 10), (200, 100), (200, 100)], strict=True):
        Image.new("RGB", size).save(path)
    assert commonest_size(paths) == (32, 64)
