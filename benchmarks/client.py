"""Starting `emorank serve`, and calling it with as little work as can be."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import urlsplit

CLIENTS = 16
_HEALTH_EVERY_S, _PIECE = 0.05, 1 << 20


@contextmanager
def server(*options):
    """Gives its port."""
    words = [sys.executable, "-m", "emorank", "serve", "--port", "0", *map(str, options)]
    environment = {name: value for name, value in os.environ.items() if name != "EMORANK_TOKEN"}
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as process:
        try:
            yield urlsplit(process.stdout.readline().split()[-1]).port
        finally:
            process.terminate()


@asynccontextmanager
async def client(port):
    """Gives `send(request)`, which returns the status and the body. It is bare, since it shares the server's cores."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def send(request):
        for start in range(0, len(request), _PIECE):
            writer.write(request[start : start + _PIECE])
            await writer.drain()
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        return int(head.split()[1]), await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))

    try:
        yield send
    finally:
        writer.close()


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def upload(*files, call="score"):
    """As a form, which costs the server more than a raw body."""
    opening = '--emorank-edge\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\n'
    body = b"".join(opening.format(file.name).encode() + file.read_bytes() + b"\r\n" for file in files)
    body += b"--emorank-edge--\r\n"
    kind = "Content-Type: multipart/form-data; boundary=emorank-edge"
    return (
        f"POST /api/{call} HTTP/1.1\r\nHost: localhost\r\n{kind}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
    )


async def _load(port, requests, clients, waits_s):
    waiting, answers = iter(requests), []

    async def work():
        async with client(port) as send:
            for request in waiting:
                answers.append(await send(request))

    working = asyncio.gather(*(work() for _ in range(clients)))
    async with client(port) as send:
        while not working.done():
            start = time.perf_counter()
            assert (await send(get("/health")))[0] == 200
            waits_s.append(time.perf_counter() - start)
            await asyncio.wait([working], timeout=_HEALTH_EVERY_S)
    await working
    return answers


def send_all(port, requests, clients=CLIENTS, waits_s=None):
    """The status and body of each answer. `waits_s` gains the times of the health checks made meanwhile."""
    return asyncio.run(_load(port, requests, clients, [] if waits_s is None else waits_s))


def succeed(port, requests, waits_s=None):
    answers = send_all(port, requests, min(CLIENTS, len(requests)), waits_s)
    if refused := [body for status, body in answers if status != 200]:
        raise RuntimeError(refused[0])
