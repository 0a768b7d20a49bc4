"""The request loop that the Python adapters share."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from conformance.runner.jsonio import Json

Handler = Callable[[Path, Json], Json]


class UnsupportedRequestError(Exception):
    """The adapter has no way to make this request."""


def claim_stdout() -> TextIO:
    """Takes stdout for replies, and sends all else that is printed, by child processes too, to stderr."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return replies


def serve(replies: TextIO, identity: Json, handlers: dict[str, Handler], classify: Callable[[Exception], Json]) -> None:
    """Answers requests until stdin closes. `classify` turns an exception into an error reply's content."""
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            if request["op"] == "hello":
                reply: Json = {"ok": {"protocol": 1} | identity | {"ops": list(handlers)}}
            else:
                reply = {"ok": handlers[request["op"]](Path(request["table"]), request)}
        except UnsupportedRequestError as error:
            reply = {"unsupported": str(error)}
        except Exception as error:
            reply = {"error": classify(error)}
        print(json.dumps(reply), file=replies, flush=True)
