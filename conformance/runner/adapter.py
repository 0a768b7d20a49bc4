"""An implementation under test: a child process that answers one JSON line with another."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import threading
from typing import IO

from conformance.runner.jsonio import Json

PROTOCOL = 1
STARTUP_SECONDS = 180
EXIT_SECONDS = 10


class AdapterError(Exception):
    """The adapter crashed, hung or broke the protocol. It has been stopped."""


class Adapter:
    """Starts on first use, and again after every `AdapterError`."""

    def __init__(self, command: list[str], timeout: float, log: IO[bytes] | None = None) -> None:
        self._command = command
        self._timeout = timeout
        self._log = log
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: queue.Queue[bytes] = queue.Queue()
        self._hello: Json = {}

    @property
    def hello(self) -> Json:
        """What the adapter says about itself."""
        if not self._hello:
            self._start()
        return self._hello

    def ask(self, request: Json) -> Json:
        """Sends a request and returns the reply."""
        if self._process is None:
            self._start()
        return self._exchange(request, self._timeout)

    def close(self) -> None:
        """Asks the adapter to exit, and makes it if it does not."""
        if self._process and self._process.stdin:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()
                self._process.wait(EXIT_SECONDS)
        self._kill()

    def _start(self) -> None:
        try:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, start_new_session=True
            )
        except OSError as error:
            raise AdapterError(f"cannot start {self._command[0]}: {error}") from error
        self._lines = queue.Queue()
        threading.Thread(target=_forward_lines, args=(self._process.stdout, self._lines), daemon=True).start()
        reply = self._exchange({"op": "hello"}, STARTUP_SECONDS)
        match reply:
            case {"ok": {"protocol": protocol, "name": str(), "table_versions": list(), "ops": list()} as hello} if (
                protocol == PROTOCOL
            ):
                self._hello = hello
            case _:
                raise self._broken(f"not a hello of protocol {PROTOCOL}: {reply}")

    def _exchange(self, request: Json, timeout: float) -> Json:
        assert self._process is not None
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
            line = self._lines.get(timeout=timeout)
        except queue.Empty:
            raise self._broken(f"no reply within {timeout:g} s") from None
        except OSError:
            line = b""
        if not line:
            raise self._broken("the adapter exited without replying")
        with contextlib.suppress(ValueError):
            if isinstance(reply := json.loads(line), dict):
                return reply
        raise self._broken(f"not a JSON object: {line[:200]!r}")

    def _broken(self, problem: str) -> AdapterError:
        self._kill()
        return AdapterError(problem)

    def _kill(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        with contextlib.suppress(OSError):
            if hasattr(os, "killpg"):
                # The whole group, so that no JVM outlives the script that started it.
                os.killpg(process.pid, signal.SIGKILL)
            else:
                process.kill()
        process.wait()
        if process.stdin:
            with contextlib.suppress(OSError):
                process.stdin.close()


def _forward_lines(stream: IO[bytes], lines: queue.Queue[bytes]) -> None:
    with stream:
        for line in stream:
            lines.put(line)
    lines.put(b"")
