"""Which requests go through the user's proxy: those to the internet, and never one to their own machine or network."""

import ipaddress
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from hitherto.memory.errors import InputError

_LOCAL_DOMAINS = (".localhost", ".local", ".localdomain", ".lan", ".home", ".internal", ".home.arpa", ".ts.net")
_SCHEMES = {"http": "http", "https": "https", "socks": "socks5", "socks5": "socks5", "socks5h": "socks5h"}


def is_local(url: str) -> bool:
    """Whether an address is on this machine or network. Names are not resolved, as DNS can hang behind a proxy."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    with suppress(OSError, ValueError):
        return not ipaddress.ip_address(host if ":" in host else socket.inet_aton(host)).is_global
    return "." not in host or host.endswith(_LOCAL_DOMAINS)


def proxy_for(url: str) -> str | None:
    """The proxy that the environment or the system names for an address."""
    from urllib.request import getproxies, proxy_bypass

    if is_local(url):
        return None
    target, proxies = urlsplit(url), getproxies()
    if not (proxy := proxies.get(target.scheme) or proxies.get("all")) or proxy_bypass(target.netloc):
        return None
    scheme, _, place = proxy.rpartition("://")
    if (known := _SCHEMES.get(scheme.lower() or "http")) is None:
        raise InputError(f"A {scheme} proxy cannot be used. Set https_proxy or all_proxy to an HTTP or SOCKS5 one.")
    return f"{known}://{place}"


def client_options(url: str) -> dict[str, Any]:
    """Proxy options for an httpx2 client, which by default would send even loopback requests to the proxy."""
    import httpx2

    # The context is made here because a client that ignores the environment also ignores SSL_CERT_FILE.
    return {"proxy": proxy_for(url), "trust_env": False, "verify": httpx2.create_ssl_context()}
