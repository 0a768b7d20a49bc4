"""A table at an address, on any storage, with the environment in which the program reaches it."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from interop.servers.daemon import LOOPBACK
from interop.servers.minio import ACCESS_KEY, REGION, SECRET_KEY

from .program import Program, ProgramError

# Less than a lock takes to expire, so a command that waits for a dead process's lock fails its test.
PROMPT_SECONDS = 55


def s3_environment(port: int) -> dict[str, str]:
    """Return the settings for an S3 endpoint on loopback."""
    return {
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port}",
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_REGION": REGION,
    }


@dataclass(frozen=True)
class Site:
    """The program sees only `environment`, so the user's own keys, profiles and proxies play no part."""

    program: Program
    url: str
    environment: Mapping[str, str] = field(default_factory=dict)
    launcher: tuple[str, ...] = ()
    seconds: float = PROMPT_SECONDS

    def with_environment(self, **changes: str) -> Self:
        """Return the same table with other settings. An empty value counts as none."""
        return replace(self, environment={**self.environment, **changes})

    def start(self, command: str, *args: str) -> subprocess.Popen[bytes]:
        """Start `hudi COMMAND TABLE ARGS`."""
        return subprocess.Popen(
            [*self.launcher, str(self.program.path), command, self.url, *args],
            env={"PATH": os.environ["PATH"], "AWS_EC2_METADATA_DISABLED": "true", **self.environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, command: str, *args: str) -> bytes:
        """Run a command to success within the time limit, and return its stdout."""
        with self.start(command, *args) as process:
            try:
                output, errors = process.communicate(timeout=self.seconds)
            finally:
                process.kill()
        if process.returncode:
            raise ProgramError([command, self.url, *args], process.returncode, errors.decode() or output.decode())
        return output

    def write(self, rows: pa.Table, *options: str) -> None:
        """Write `rows`, as an upsert unless `options` say otherwise."""
        with input_file(rows) as batch:
            self.run("write", batch, *options)

    def read(self, *options: str) -> pa.Table:
        """Return the rows that `hudi read` gives."""
        return pa.ipc.open_stream(self.run("read", "--format", "arrow", *options)).read_all()

    def timeline(self) -> list[dict[str, Any]]:
        """Return the table's instants."""
        return list(json.loads(self.run("timeline", "--json")))


@contextmanager
def input_file(rows: pa.Table) -> Iterator[str]:
    """Yield the path of a Parquet file with `rows`."""
    with tempfile.NamedTemporaryFile(suffix=".parquet") as batch:
        pq.write_table(rows, batch.name)
        yield batch.name
