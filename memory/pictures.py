"""Pictures as a model is sent them: upright, without their metadata, and no larger than their share of the budget."""

import base64
import io
import math
import re
import warnings
from functools import lru_cache
from typing import TYPE_CHECKING

from hitherto.memory.errors import InputError
from hitherto.memory.messages import Block

if TYPE_CHECKING:
    from PIL.Image import Image

PIXELS = 60_000_000
SIDE, TOKENS = 1568, 1568  # the most that every model takes without scaling it down again
_PATCH = 28  # pixels a side, for one token
_SCALED_SIDE, _SCALED_TOKENS = 2576, 4784  # what the newest models scale a larger picture down to
_UNKNOWN = 1600  # tokens for a picture that is only linked
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")
_MARKS = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_HEADER = 200_000  # characters of base64, within which a picture states its size
_LARGEST_PNG = 500_000  # bytes. A drawing or a screenshot stays sharp within this, and a photo becomes a JPEG


def media_type(data: bytes) -> str | None:
    return next((kind for kind, mark in _MARKS.items() if re.match(mark, data, re.DOTALL)), None)


def check(data: bytes) -> None:
    _opened(data)


def block(data: bytes, tokens: int) -> Block:
    """An image block that costs at most this much."""
    from PIL import Image

    image, tokens = _opened(data), max(min(tokens, TOKENS), 16)
    side = min(max(image.size), SIDE)
    while _patches(*(size := _within(image.size, side))) > tokens:
        side = int(side * 0.97)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB").resize(size, Image.Resampling.LANCZOS)
    image.info.clear()
    written, kind = io.BytesIO(), "png"
    if media_type(data) != "image/jpeg":
        image.save(written, "PNG")
    if not 0 < written.tell() <= _LARGEST_PNG:
        written, kind = io.BytesIO(), "jpeg"
        image.save(written, "JPEG", quality=85)
    encoded = base64.b64encode(written.getvalue()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": f"image/{kind}", "data": encoded}}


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


def _opened(data: bytes) -> "Image":
    from PIL import Image, ImageOps

    too_large = InputError(f"It has more than the limit of {PIXELS // 10**6} megapixels.")
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height > PIXELS:
            raise too_large
        image.draft("RGB", (SIDE, SIDE))
        image.load()
        if image.mode.startswith("I"):  # 16 bits of grey would be clipped to white
            image = image.point(lambda value: value / 256).convert("L")  # type: ignore[assignment]
        return ImageOps.exif_transpose(image)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise InputError("It is a damaged picture, or one that was cut short.") from None


def _within(size: tuple[int, int], side: int) -> tuple[int, int]:
    width, height = (max(round(length * side / max(size)), 1) for length in size)
    return width, height


def _patches(width: int, height: int) -> int:
    return math.ceil(width / _PATCH) * math.ceil(height / _PATCH)
