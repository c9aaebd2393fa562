"""Images as rows of features. Only reading files needs Pillow."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tinygrad_lr._extras import needs_extra
from tinygrad_lr.data.wording import counted, listed

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SIDE = 64
SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
)
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")  # not EPS, for which Pillow runs a program
_ORIENTATION = 0x0112  # the EXIF tag by which a camera says that it was held sideways
_SIDEWAYS = (5, 6, 7, 8)


def images_to_features(images: ArrayLike) -> np.ndarray:
    """Flatten m RGB images of bytes, shape (m, h, w, 3), to shape (m, h·w·3), and divide by 255.

    >>> images_to_features(np.full((5, 2, 4, 3), 255)).shape
    (5, 24)
    """
    try:
        pixels = np.asarray(images)
    except ValueError:
        raise ValueError("the images differ in size; resize them to one height and width first") from None
    if pixels.ndim != 4 or pixels.shape[3] != 3:
        raise ValueError(
            f"expected RGB images of shape (m, height, width, 3), got {pixels.shape}; for one image pass "
            "image[None], for greyscale np.stack([images] * 3, axis=-1), and for RGBA images[..., :3]"
        )
    if pixels.dtype.kind not in "iuf" or not 0 <= pixels.min(initial=0) <= pixels.max(initial=0) <= 255:
        raise ValueError(
            f"expected pixel values from 0 to 255; convert these ({pixels.dtype}) to bytes first"
        )
    if pixels.dtype.kind == "f" and 0 < pixels.max(initial=0) <= 1:
        raise ValueError(
            "these pixels are already in [0, 1]; flatten them with images.reshape(len(images), -1)"
        )
    m, height, width, channels = pixels.shape
    return np.divide(pixels.reshape(m, height * width * channels), 255, dtype=float)


def pixel_names(height: int, width: int) -> list[str]:
    """The features' names, in order: `red[0,0]`, `green[0,0]` and so on, by row and column."""
    return [
        f"{colour}[{r},{c}]"
        for r in range(height)
        for c in range(width)
        for colour in ("red", "green", "blue")
    ]


def find_images(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images at any depth in a folder, in order, and the other files. Hidden ones are in neither."""
    paths = sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(map(is_hidden, path.relative_to(folder).parts))
    )
    return list(filter(is_image, paths)), [path for path in paths if not is_image(path)]


def note_strays(strays: list[Path], folder: Path) -> list[str]:
    names = [path.relative_to(folder).as_posix() for path in strays]
    return [f"Skipped {counted(len(names), 'stray file')}: {listed(names, 3)}."] if names else []


def with_progress(paths: list[Path]) -> Iterable[Path]:
    """Show a bar on a terminal, once the work has taken a second."""
    with needs_extra("data"):
        from tqdm import tqdm
    return tqdm(paths, "Reading images", unit=" images", delay=1, leave=False, disable=None)


def is_image(path: PurePath) -> bool:
    return path.suffix.lower() in SUFFIXES


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def commonest_size(paths: list[Path]) -> tuple[int, int]:
    """The height and width that most of the images have, shrunk in proportion to fit MAX_SIDE."""
    sizes: Counter[tuple[int, int]] = Counter()
    for path in with_progress(paths):
        with _opened(path) as image:
            # To look for a PNG's tag, Pillow would decode the whole image.
            may_have_tag = image.format != "PNG" or "exif" in image.info
            is_sideways = may_have_tag and image.getexif().get(_ORIENTATION) in _SIDEWAYS
            if is_sideways and image.format == "TIFF":
                image.load()  # Pillow turns a TIFF itself, by now at the latest
                is_sideways = False
            sizes[image.size if is_sideways else image.size[::-1]] += 1
    height, width = max(sizes, key=lambda size: (sizes[size], size))
    factor = min(1, MAX_SIDE / max(height, width))
    return max(1, round(height * factor)), max(1, round(width * factor))


def read_image(path: Path, height: int, width: int) -> np.ndarray:
    """An image file as bytes of shape (height, width, 3): upright, and on white where it is transparent."""
    with _opened(path) as opened:
        from PIL import Image, ImageOps

        opened.draft(None, (8 * MAX_SIDE, 8 * MAX_SIDE))  # a large JPEG decodes far faster at a reduced size
        image = ImageOps.exif_transpose(opened)
    if image.mode.startswith(("I", "F")):  # grey with more than a byte a pixel, which `convert` would clip
        is_16_bit = image.mode.startswith("I;16") or (image.mode == "I" and opened.format != "TIFF")
        image = Image.fromarray(_as_bytes(np.asarray(image), is_16_bit, path))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB").resize((width, height), Image.Resampling.BILINEAR))


def _as_bytes(pixels: np.ndarray, is_16_bit: bool, path: Path) -> np.ndarray:
    """A file of 32-bit numbers does not say which is white, so only the two usual ranges are taken."""
    if is_16_bit:
        return (pixels // 257).astype(np.uint8)
    low, high = pixels.min(), pixels.max()
    if not 0 <= low <= high <= 255:
        raise ValueError(
            f"the image {path} has pixels from {low:g} to {high:g}, and does not say which value is white; "
            "save it with 8 or 16 bits a pixel"
        )
    return (pixels * 255 if high <= 1 else pixels).round().astype(np.uint8)


@contextmanager
def _opened(path: Path) -> Iterator["Image"]:
    with needs_extra("data"):
        from PIL import Image
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            yield image
    except Image.DecompressionBombError:
        raise ValueError(f"the image {path} has too many pixels to read; shrink it or remove it") from None
    except (OSError, SyntaxError, ValueError, EOFError):  # Pillow's decoders raise all of these
        raise ValueError(f"the image {path} is corrupt or cannot be read; replace it or remove it") from None
