"""Where a Chroma server is."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from hitherto.memory.errors import InputError


@dataclass(frozen=True)
class ChromaAddress:
    url: str
    tenant: str = "default_tenant"
    database: str = "default_database"
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", self.url):
            raise InputError("HITHERTO_CHROMA_URL must look like http://host:8000, with no password in it.")
        if self.token and not re.fullmatch("[!-~]+", self.token):  # an HTTP library would quote it in its own error
            raise InputError("HITHERTO_CHROMA_TOKEN must have no spaces, line breaks or curly quotes.")

    @property
    def secure(self) -> bool:
        return urlsplit(self.url).scheme == "https"

    @property
    def headers(self) -> dict[str, str]:
        """The token in two headers: Chroma's own deployments read the first, and most proxies the second."""
        return {"X-Chroma-Token": self.token, "Authorization": f"Bearer {self.token}"} if self.token else {}
