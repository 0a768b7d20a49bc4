"""MinIO, and just enough of a client to look at its objects without the program under test."""

import hashlib
import hmac
import http.client
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from .daemon import LOOPBACK, daemon, free_port, wait_until
from .install import minio_program

ACCESS_KEY, SECRET_KEY, REGION, BUCKET = "testkey", "testsecret", "us-east-1", "lake"


@dataclass(frozen=True)
class Reply:
    """An HTTP response."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes


@dataclass(frozen=True)
class Minio:
    """A server with one bucket."""

    port: int

    def request(
        self,
        method: str,
        path: str,
        query: Sequence[tuple[str, str]] = (),
        headers: Mapping[str, str] | None = None,
        body: bytes = b"",
    ) -> Reply:
        """Send a request, signed with the server's keys. `path` is not yet escaped."""
        path, parameters = quote(path), urlencode(sorted(query), quote_via=quote)
        signed = _signed(method, path, parameters, {**(headers or {}), "host": f"{LOOPBACK}:{self.port}"})
        with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=60)) as connection:
            connection.request(method, f"{path}?{parameters}", body, signed)
            response = connection.getresponse()
            return Reply(response.status, response.getheaders(), response.read())

    def put(self, key: str, body: bytes) -> None:
        """Store an object."""
        reply = self.request("PUT", f"/{BUCKET}/{key}", body=body)
        assert reply.status == 200, reply

    def objects(self, prefix: str) -> dict[str, str]:
        """Return the entity tag of each object, by the part of its key after `prefix`."""
        reply = self.request("GET", f"/{BUCKET}", [("list-type", "2"), ("prefix", prefix)])
        listing = ElementTree.fromstring(reply.body)
        assert listing.findtext("{*}IsTruncated") == "false", reply
        found = listing.findall("{*}Contents")
        return {each.findtext("{*}Key", "").removeprefix(prefix): each.findtext("{*}ETag", "") for each in found}


@contextmanager
def start_minio(folder: Path) -> Iterator[Minio]:
    """Run a server that keeps its data in `folder`."""
    server = Minio(free_port())
    environment = {"HOME": str(folder), "MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY}
    environment |= dict.fromkeys(["MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"], "off")
    options = ["--quiet", "--certs-dir", str(folder / "certs"), "--address", f"{LOOPBACK}:{server.port}"]

    def has_bucket() -> bool:
        try:
            return server.request("PUT", f"/{BUCKET}").status == 200
        except OSError:
            return False

    command = [str(minio_program()), "server", *options, str(folder / "data")]
    with daemon(command, folder / "minio.log", environment) as running:
        wait_until(has_bucket, running)
        yield server


def _signed(method: str, path: str, query: str, headers: dict[str, str]) -> dict[str, str]:
    """Add AWS Signature Version 4 to `headers`, whose names are in lower case."""
    now, payload = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ"), "UNSIGNED-PAYLOAD"
    headers = dict(sorted({**headers, "x-amz-date": now, "x-amz-content-sha256": payload}.items()))
    names, scope = ";".join(headers), f"{now[:8]}/{REGION}/s3/aws4_request"
    request = "\n".join([method, path, query, *(f"{name}:{value}" for name, value in headers.items()), "", names])
    digest = hashlib.sha256(f"{request}\n{payload}".encode()).hexdigest()
    key = f"AWS4{SECRET_KEY}".encode()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{digest}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    signature = f"Credential={ACCESS_KEY}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
    return {**headers, "authorization": f"AWS4-HMAC-SHA256 {signature}"}
