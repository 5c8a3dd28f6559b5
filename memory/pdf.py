"""The text of a PDF, a page at a time."""

import io
import logging
import re
from collections.abc import Iterator
from typing import IO

from hitherto.memory.errors import InputError
from hitherto.memory.text import encodable

BYTES, PAGES = 100_000_000, 2000
SCANNED = "It has no text, so it is probably a scan. Run OCR on it first."
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\0": ""})


def is_pdf(start: bytes) -> bool:
    return bool(re.match(rb"(?:\xef\xbb\xbf)?\s*%PDF-", start))


def pages(file: IO[bytes]) -> Iterator[str]:
    """Each page's text, which is empty for one that is only a picture."""
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    if file.seek(0, io.SEEK_END) > BYTES:
        raise InputError(f"It is over the limit of {BYTES // 10**6} MB for a PDF.")
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each flaw that it works around
    try:
        reader = PdfReader(file)
        if len(reader.pages) > PAGES:
            raise InputError(f"It has {len(reader.pages):,} pages, and the limit is {PAGES:,}.")
        for page in reader.pages:
            yield encodable(page.extract_text().translate(_LIGATURES).strip())
            reader.resolved_objects.clear()  # or every page's fonts and pictures stay in memory
    except InputError:
        raise
    except FileNotDecryptedError:
        raise InputError("It has a password. Save a copy without one, and use that.") from None
    except Exception as error:  # a damaged file can make the parser fail in any way
        raise InputError(f"It is a damaged PDF ({error}).") from error
