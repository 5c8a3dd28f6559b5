"""A local model's conversation never goes to a proxy, and a hosted one's goes through HTTP and SOCKS proxies."""

import os
import select
import socket
import socketserver
import threading

import pytest

from hitherto import Agent, HithertoError, Memory
from hitherto.agent.models import chat_completions, claude
from hitherto.memory.network import proxies

HOSTED = "model.example.invalid"  # which only the proxy knows


class Proxy(socketserver.ThreadingTCPServer):
    """Speaks HTTP and SOCKS5, and takes every request to one loopback server."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.asked = ("127.0.0.1", int(target.rpartition(":")[2])), []

    def finish_request(self, client, _):
        start = client.recv(65536)
        if start[:1] == b"\5":
            client.sendall(b"\5\0")
            self.asked.append(client.recv(300))
            client.sendall(b"\5\0\0\1" + bytes(6))
            start = b""
        else:
            self.asked.append(start)
        with socket.create_connection(self.target) as server:
            server.sendall(start.replace(f"http://{HOSTED}".encode(), b"", 1))
            while ready := select.select([client, server], [], [], 30)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                (server if ready[0] is client else client).sendall(data)


@pytest.fixture(params=["api", "compatible"])
def proxy(request, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Proxy(request.getfixturevalue(request.param).url) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
    claude._shared_client.cache_clear(), chat_completions._shared_client.cache_clear()


def answer(home):
    with Memory(home, one_shot=True) as memory:
        return Agent(memory).run("OK").text


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks"])
def test_only_a_hosted_model_is_reached_through_the_proxy(proxy, home, monkeypatch, scheme):
    monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
    assert (answer(home), proxy.asked) == ("OK.", [])
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://{HOSTED}")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://{HOSTED}/v1")
    assert answer(home) == "OK." and HOSTED.encode() in proxy.asked[0]


def test_a_proxy_of_an_unknown_kind_is_named(proxy, home, monkeypatch):
    monkeypatch.setenv("all_proxy", "socks4://127.0.0.1:9")
    assert answer(home) == "OK."
    for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, f"http://{HOSTED}")
    with pytest.raises(HithertoError, match="socks4 proxy cannot be used"):
        answer(home)


def test_the_users_own_network_counts_as_local():
    own = ["localhost", "LOCALHOST.", "127.1", "0.0.0.0", "[::1]", "192.168.1.20", "100.64.0.7", "gpubox", "nas.local"]
    hosted = ["api.anthropic.com", "8.8.8.8", "localhost.example.com", "127.0.0.1.example.com"]
    assert [host for host in own + hosted if proxies.is_local(f"http://{host}:11434/v1")] == own
