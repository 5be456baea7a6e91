import http.client

import httpx
import pytest
from fastapi import Depends, Request

import emorank
from emorank.web.address import Address
from emorank.web.app import new_app
from emorank.web.server import Server
from emorank.web.tokens import requires
from tests.browser import PATIENCE_S, serving


def small_app(address):
    app = new_app("test", address, {"/": "icon.svg"}, most_body_bytes=100)

    @app.post("/size")
    async def size(request: Request):
        return len(await request.body())

    @app.get("/secret", dependencies=[Depends(requires("key", "Use the link."))])
    async def secret(number: int = 0):
        return number

    return app


@pytest.fixture(scope="module")
def client():
    with (
        serving(small_app, public_url="https://listen.example/study") as url,
        httpx.Client(base_url=url, timeout=PATIENCE_S, trust_env=False) as client,
    ):
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # a tunnel with another port
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "Listen.Example", "Origin": "https://listen.example"}, 200),
        ({"Origin": "https://listen.example"}, 200),  # a proxy that rewrites the host
        ({"Host": "other.example"}, 400),
        ({"Host": "localhost.other.example"}, 400),
        ({"Host": "other.example@localhost"}, 400),
        ({"Host": "other.example", "X-Forwarded-Host": "localhost"}, 400),
        ({"Host": "localhost:port"}, 400),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "audio"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),  # a link that was followed
    ],
)
def test_only_its_own_hosts_and_origins_pass(client, headers, status):
    for response in (client.get("/", headers=headers), client.post("/size", headers=headers)):
        assert response.status_code == status
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert response.headers["X-Content-Type-Options"] == "nosniff"


def test_a_large_body_is_refused_before_it_is_sent(client):
    assert client.post("/size", content=b"x" * 100).json() == 100
    assert client.post("/size", content=iter([b"x" * 60] * 2)).status_code == 413
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port, timeout=PATIENCE_S)
    connection.request("POST", "/size", headers={"Content-Length": str(10**12)})
    response = connection.getresponse()
    assert response.status == 413 and b"100 bytes" in response.read()


def test_a_token_is_needed_on_loopback_too(client):
    for sent in (b"", b"Bearer", b"Bearer other", b"Bearer k\xe9y", b"Basic key"):
        assert client.get("/secret", headers={"Authorization": sent}).json() == {"detail": "Use the link."}
    right = {"Authorization": "Bearer key"}
    assert client.get("/secret?number=3", headers=right).json() == 3
    assert client.get("/secret?number=x", headers=right).json()["detail"].startswith("Wrong query.number: ")


def test_only_the_static_folder_is_served(client):
    assert client.get("/static/dom.js").headers["Content-Type"].startswith("text/javascript")
    assert {client.get(path).status_code for path in ("/static/%2e%2e/app.py", "/docs", "/openapi.json")} == {404}


def test_it_listens_on_loopback_by_default_and_names_a_busy_port():
    with Server(Address(port=0)) as first:
        assert first.address.url == f"http://127.0.0.1:{first.address.port}/" and first.address.is_loopback
        with pytest.raises(emorank.InputError, match="Choose another --port"):
            Server(first.address)


@pytest.mark.parametrize(
    "wrong", [{"host": ""}, {"port": 70_000}, {"public_url": "example.org"}, {"public_url": "https://a.example/?b"}]
)
def test_wrong_addresses(wrong):
    with pytest.raises(emorank.UsageError, match=f"--{next(iter(wrong)).replace('_', '-')}"):
        Address(**wrong)
