"""The real server on a loopback port, and the browser that looks at it."""

import shutil
import threading
from contextlib import contextmanager

import httpx2

from hitherto.web.server import Server

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@contextmanager
def serving(memory, names=(), origins=()):
    server = Server(memory, "127.0.0.1", 0, names, origins)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


def client_of(server):
    headers = {"authorization": f"Bearer {server.token}"}
    return httpx2.Client(base_url=server.url, headers=headers, timeout=120, follow_redirects=True, trust_env=False)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])
