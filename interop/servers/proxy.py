"""An S3 endpoint in front of MinIO that misbehaves as a test tells it to."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

from .daemon import LOOPBACK
from .minio import Minio, Reply

_FORWARDED = ("if-", "range", "x-amz-meta-", "content-type")


@dataclass
class Request:
    """A request that can be changed before it is sent on."""

    server: Minio
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes

    def send(self) -> Reply:
        """Return what MinIO answers."""
        return self.server.request(self.method, self.path, list(self.query.items()), self.headers, self.body)


@contextmanager
def start_proxy(server: Minio, answer: Callable[[Request], Reply | None]) -> Iterator[int]:
    """Serve what `answer` gives, and hang up where that is None. Yield the port."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self) -> None:
            path, _, query = self.path.partition("?")
            headers = {name.lower(): it for name, it in self.headers.items() if name.lower().startswith(_FORWARDED)}
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            parameters = dict(parse_qsl(query, keep_blank_values=True))
            reply = answer(Request(server, self.command, unquote(path), parameters, headers, body))
            if reply is not None:
                self.send_response_only(reply.status)
                for name, value in reply.headers:
                    if name.lower() not in ("transfer-encoding", "connection"):
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy.server_port
        finally:
            proxy.shutdown()
