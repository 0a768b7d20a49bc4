"""Runs a command for its time and peak memory, streaming Arrow in or out."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

MIB = 1 << 20
_LAUNCHER = Path(__file__).with_name("launcher.py")


@dataclass(frozen=True)
class Usage:
    """What one whole process took."""

    seconds: float
    peak_bytes: int


def measure(
    command: Sequence[str | Path],
    *,
    feed: pa.RecordBatchReader | None = None,
    consume: Callable[[pa.RecordBatchReader], object] | None = None,
) -> Usage:
    """Run `command` to success, with `feed` on its stdin or `consume` on its stdout. Other output is dropped."""
    with tempfile.NamedTemporaryFile("r") as report, tempfile.TemporaryFile("w+") as errors:
        launch = [sys.executable, "-I", "-S", str(_LAUNCHER), report.name, *map(str, command)]
        stdin = subprocess.DEVNULL if feed is None else subprocess.PIPE
        stdout = subprocess.DEVNULL if consume is None else subprocess.PIPE
        process = subprocess.Popen(launch, stdin=stdin, stdout=stdout, stderr=errors)
        try:
            with process:
                if feed is not None:
                    with pa.ipc.new_stream(process.stdin, feed.schema) as stream:
                        for batch in feed:
                            stream.write_batch(batch)
                if consume is not None and process.stdout is not None:
                    consume(pa.ipc.open_stream(process.stdout))
                    process.stdout.read()
        finally:
            process.wait()
            # A broken stream is only a symptom when the command failed, so its message takes precedence.
            if process.returncode:
                errors.seek(0)
                raise RuntimeError(f"`{' '.join(map(str, command))}` exited {process.returncode}: {errors.read()}")
        seconds, peak_bytes = report.read().split()
    return Usage(float(seconds), int(peak_bytes))
