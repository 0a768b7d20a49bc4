"""Decides whether a reply satisfies a check."""

from dataclasses import dataclass
from enum import StrEnum

from conformance.runner.cases import Check
from conformance.runner.compare import difference
from conformance.runner.jsonio import Json

LONGEST_MESSAGE = 400


class Status(StrEnum):
    """How a check or a case ended."""

    PASSED = "passed"
    FAILED = "failed"
    KNOWN_FAILING = "known-failing"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True)
class Verdict:
    """A status, and unless it is a pass, why."""

    status: Status
    detail: str = ""


PASSED = Verdict(Status.PASSED)


def failed(detail: str) -> Verdict:
    """A failure."""
    return Verdict(Status.FAILED, detail)


def judge_reply(check: Check, reply: Json) -> Verdict:
    """Holds one reply against one check."""
    match reply:
        case {"ok": answer} if len(reply) == 1:
            if check.ok is None:
                return failed(f"expected {_wanted_error(check)}, got an answer")
            problem = difference(check.op, check.ok, answer)
            return failed(problem) if problem else PASSED
        case {"error": {"kind": str()} as error} if len(reply) == 1:
            return _judge_error(check, error)
        case {"unsupported": feature} if len(reply) == 1:
            return Verdict(Status.UNSUPPORTED, str(feature))
    return failed(f"not a reply: {str(reply)[:LONGEST_MESSAGE]}")


def _judge_error(check: Check, error: Json) -> Verdict:
    message = str(error.get("message") or "")
    got = f"{error['kind']}: {message[:LONGEST_MESSAGE]}"
    if check.error and error["kind"] in check.error["kinds"]:
        mentions = f"{error.get('file') or ''} {message}"
        for needed in (check.error.get("file"), check.error.get("mentions")):
            if needed and needed not in mentions:
                return failed(f"the error does not name {needed}: {got}")
        return PASSED
    if error["kind"] == "unsupported":
        return Verdict(Status.UNSUPPORTED, message[:LONGEST_MESSAGE])
    return failed(f"expected {_wanted_error(check) if check.error else 'an answer'}, got {got}")


def _wanted_error(check: Check) -> str:
    return "an error of kind " + " or ".join((check.error or {})["kinds"])
