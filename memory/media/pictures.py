"""Pictures as a model is sent them: upright, without their metadata, and no larger than their share of the budget."""

import base64
import io
import math
import re
import warnings
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from hitherto.memory.errors import InputError
from hitherto.memory.messages import Block

if TYPE_CHECKING:
    from PIL.Image import Image

PIXELS = 60_000_000
SIDE, TOKENS = 1568, 1568  # the most that every model takes without scaling it down again
LEGIBLE = 900  # tokens in which a page of ordinary print can still be read
_PATCH = 28  # pixels a side, for one token
_SCALED_SIDE, _SCALED_TOKENS = 2576, 4784  # what the newest models scale a larger picture down to
_UNKNOWN = 1600  # tokens for a picture that is only linked
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")  # that a model takes
_MARKS = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftyp(?:avi[fs]|m[is]f1.{4,24}avif)",
    "image/heic": rb"....ftyp(?:hei[cxms]|hev[cx]|m[is]f1)",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/bmp": rb"BM....\0\0\0\0",
}
_PHOTOS = ("image/jpeg", "image/heic", "image/avif")
_ORIENTATION = 0x0112
_TURNS = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}  # from EXIF's orientation to Pillow's Transpose
_LONG, _SLICE, _OVERLAP = 2.5, 1400, 60  # heights to a width; pixels of a slice; those that the next one repeats
_HEADER = 200_000  # characters of base64, within which a picture states its size
_LARGEST_PNG = 500_000  # bytes. A drawing or a screenshot stays sharp within this, and a photo becomes a JPEG


def media_type(data: bytes) -> str | None:
    return next((kind for kind, mark in _MARKS.items() if re.match(mark, data, re.DOTALL)), None)


def slices(data: bytes) -> int:
    """Into how many slices a picture is cut, so that a long screenshot stays legible."""
    return len(_slice_tops(_opened(data).size)[0])


def block(data: bytes, tokens: int, part: int | None = None) -> Block:
    """An image block that costs at most this much: the whole picture, or the slice `part`, counted from 1."""
    image = _opened(data)
    if part:
        tops, height = _slice_tops(image.size)
        image = image.crop((0, tops[part - 1], image.width, tops[part - 1] + height))
    return encoded(image, tokens, is_photo=media_type(data) in _PHOTOS)


def encoded(image: "Image", tokens: int, *, is_photo: bool) -> Block:
    from PIL import Image

    tokens = max(min(tokens, TOKENS), 16)
    side = min(max(image.size), SIDE)
    while _patches(*(size := _within(image.size, side))) > tokens:
        side = int(side * 0.97)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB").resize(size, Image.Resampling.LANCZOS)
    image.info.clear()
    written, kind = io.BytesIO(), "png"
    if not is_photo:
        image.save(written, "PNG")
    if not 0 < written.tell() <= _LARGEST_PNG:
        written, kind = io.BytesIO(), "jpeg"
        image.save(written, "JPEG", quality=85)
    data = base64.b64encode(written.getvalue()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": f"image/{kind}", "data": data}}


def tokens(image: Block) -> int:
    """What Claude counts for an image block."""
    data = source.get("data") if isinstance(source := image.get("source"), dict) else None
    return _tokens(data[:_HEADER]) if isinstance(data, str) else _UNKNOWN


@lru_cache(maxsize=32)
def _tokens(start: str) -> int:
    from PIL import Image

    try:
        size = Image.open(io.BytesIO(base64.b64decode(start)), formats=_FORMATS).size
    except (OSError, ValueError, Image.DecompressionBombError):
        return _UNKNOWN
    return min(_patches(*_within(size, min(max(size), _SCALED_SIDE))), _SCALED_TOKENS)


def _slice_tops(size: tuple[int, int]) -> tuple[list[int], int]:
    """Where each slice begins, and the height of all."""
    width, height = size
    if height <= max(width * _LONG, SIDE):
        return [0], height
    count = math.ceil((height - _OVERLAP) / (max(width * 1.4, _SLICE) - _OVERLAP))
    each = math.ceil((height - _OVERLAP) / count) + _OVERLAP
    return [min(place * (each - _OVERLAP), height - each) for place in range(count)], each


@lru_cache(maxsize=1)
def _register_heic() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


def _opened(data: bytes) -> "Image":
    from PIL import Image

    too_large = InputError(f"It has more than the limit of {PIXELS // 10**6} megapixels.")
    if (kind := (media_type(data) or "").removeprefix("image/")) == "heic":
        _register_heic()
    try:
        with warnings.catch_warnings(action="ignore"):
            image: Image.Image = Image.open(io.BytesIO(data), formats=["HEIF" if kind == "heic" else kind.upper()])
            if kind == "jpeg":
                image.draft("RGB", (SIDE, SIDE))  # it is decoded at a fraction of its size
            if image.width * image.height > PIXELS:
                raise too_large
            image.load()
            turn = _turn(image)
        if image.mode.startswith("I"):  # 16 bits of grey would be clipped to white
            image = image.point(lambda value: value / 256).convert("L")
        return image if turn is None else image.transpose(Image.Transpose(turn))
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except Exception as error:  # a damaged file can make a decoder fail in any way
        raise InputError("It is a damaged picture, or one that was cut short.") from error


def _turn(image: "Image") -> int | None:
    """Rotate a picture upright. Pillow's `exif_transpose` is not used, as it fails on malformed tags."""
    with suppress(Exception):  # flawed metadata is no reason to refuse the picture
        return _TURNS.get(int(image.getexif().get(_ORIENTATION, 1)))
    return None


def _within(size: tuple[int, int], side: int) -> tuple[int, int]:
    width, height = (max(round(length * side / max(size)), 1) for length in size)
    return width, height


def _patches(width: int, height: int) -> int:
    return math.ceil(width / _PATCH) * math.ceil(height / _PATCH)
