"""Cases are run against a real child process, which may answer wrongly, crash or hang."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from conformance.recipes.case_files import write_case
from conformance.runner.adapter import Adapter, AdapterError
from conformance.runner.cases import Case, load_case
from conformance.runner.execute import Result, run_case
from conformance.runner.jsonio import Json
from conformance.runner.known_failures import apply_known_failures, load_known_failures
from conformance.runner.report import describe, record_summary
from conformance.runner.support import render_support
from conformance.runner.verdict import Status

ANSWER: Json = {"ok": {"schema": [], "rows": []}}
REJECTION: Json = {"error": {"kinds": ["malformed"], "file": "f.log"}}


@pytest.fixture
def adapter() -> Iterator[Adapter]:
    with closing(Adapter([sys.executable, str(Path(__file__).with_name("scripted_adapter.py"))], timeout=2)) as started:
        yield started


def make_case(root: Path, expected: Json, reply: Json | str, version: int = 9, op: str = "read") -> Case:
    described = {"about": "A test.", "rules": ["LOG-1"], "table_version": version, "features": []}
    script = reply if isinstance(reply, str) else json.dumps(reply)
    write_case(root / "valid/a", described, {"script": script.encode()}, {op: [{"request": {}} | expected]})
    return load_case(root / "valid/a")


@pytest.mark.parametrize(
    ("expected", "reply", "status"),
    [
        (ANSWER, ANSWER, Status.PASSED),
        (ANSWER, {"ok": {"schema": [], "rows": [{}]}}, Status.FAILED),
        (ANSWER, {"error": {"kind": "malformed"}}, Status.FAILED),
        (ANSWER, {"error": {"kind": "unsupported"}}, Status.UNSUPPORTED),
        (ANSWER, {"unsupported": "reading"}, Status.UNSUPPORTED),
        (ANSWER, "meddle", Status.FAILED),
        (REJECTION, {"error": {"kind": "malformed", "file": "oslo/f.log"}}, Status.PASSED),
        (REJECTION, {"error": {"kind": "malformed", "message": "f.log is torn"}}, Status.PASSED),
        (REJECTION, {"error": {"kind": "malformed", "message": "a log is torn"}}, Status.FAILED),
        (REJECTION, {"error": {"kind": "other", "file": "f.log"}}, Status.FAILED),
        (REJECTION, ANSWER, Status.FAILED),
        (REJECTION | ANSWER, ANSWER, Status.PASSED),
        (REJECTION | ANSWER, {"error": {"kind": "malformed", "file": "f.log"}}, Status.PASSED),
    ],
)
def test_replies(tmp_path: Path, adapter: Adapter, expected: Json, reply: Json | str, status: Status) -> None:
    case = make_case(tmp_path, expected, reply)
    assert run_case(case, adapter).status == status
    assert (case.table / "script").exists()


@pytest.mark.parametrize("misbehaviour", ["crash", "hang", "not json", "[]"])
def test_misbehaviour_is_no_rejection_and_the_next_case_runs(
    tmp_path: Path, adapter: Adapter, misbehaviour: str
) -> None:
    result = run_case(make_case(tmp_path, REJECTION, misbehaviour), adapter)
    assert describe(result).startswith("FAILED valid/a [LOG-1]")
    assert run_case(make_case(tmp_path, ANSWER, ANSWER), adapter).status == Status.PASSED


def test_what_hello_leaves_out_is_unsupported(tmp_path: Path, adapter: Adapter) -> None:
    assert run_case(make_case(tmp_path, ANSWER, "crash", version=6), adapter).status == Status.UNSUPPORTED
    assert run_case(make_case(tmp_path, ANSWER, "crash", op="timeline"), adapter).status == Status.UNSUPPORTED


def test_a_program_that_is_no_adapter() -> None:
    with pytest.raises(AdapterError, match="exited without replying"):
        Adapter([sys.executable, "-c", ""], timeout=2).ask({})


def test_known_failures(tmp_path: Path) -> None:
    case = make_case(tmp_path, ANSWER, ANSWER)
    listed = tmp_path / "known.toml"
    listed.write_text('[[failure]]\nreason = "Why."\ncases = ["valid/a"]')
    reasons = load_known_failures(listed, [case])
    assert apply_known_failures(Result(case, Status.FAILED), reasons).status == Status.KNOWN_FAILING
    assert apply_known_failures(Result(case, Status.PASSED), reasons).status == Status.FAILED
    with pytest.raises(ValueError, match="no case valid/a"):
        load_known_failures(listed, [])
    listed.write_text('[[failure]]\ncases = ["valid/a"]')
    with pytest.raises(ValueError, match="needs a reason"):
        load_known_failures(listed, [case])


def test_the_support_page_shows_recorded_results(tmp_path: Path, adapter: Adapter) -> None:
    case = make_case(tmp_path, ANSWER, ANSWER)
    record_summary(adapter.hello, [Result(case, Status.KNOWN_FAILING, reason="Why.")], [case], tmp_path)
    page = render_support([case], tmp_path)
    assert "| scripted | 0 | 0 | 1 | 0 | 0 | read |" in page
    assert "| Why. | 1 | `valid/a` |" in page
