"""Runs one case against an adapter, in a scratch copy of its table."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from conformance.runner.adapter import Adapter, AdapterError
from conformance.runner.cases import Case, Check
from conformance.runner.judge import SERVICE_RULES, CannotJudgeError, judge_write
from conformance.runner.judge.table import read_files
from conformance.runner.verdict import PASSED, Status, Verdict, failed, judge_reply


@dataclass
class Result:
    """How a case ended, with a line for each check that did not pass."""

    case: Case
    status: Status
    details: list[str] = field(default_factory=list)
    reason: str = ""
    """Why the case is known to fail."""


def run_case(case: Case, adapter: Adapter, reader: Adapter | None = None) -> Result:
    """`reader` reads back what `adapter` wrote; by default `adapter` does so itself."""
    reader = reader if reader and case.group == "writer" else adapter
    if obstacle := _obstacle(case, adapter, reader):
        return Result(case, Status.UNSUPPORTED, [obstacle])
    with tempfile.TemporaryDirectory(prefix="hudi-conformance-") as scratch:
        table = Path(scratch).resolve() / "table"
        # In order of name, so that modification times never contradict the order of the instants.
        for path, content in sorted(read_files(case.table).items()):
            (table / path).parent.mkdir(parents=True, exist_ok=True)
            (table / path).write_bytes(content)
        verdicts = list(_verdicts(case, table, adapter, reader))
    details = [f"{step}: {verdict.detail}" for step, verdict in verdicts if verdict != PASSED]
    statuses = {verdict.status for _, verdict in verdicts}
    worst = next((status for status in (Status.FAILED, Status.UNSUPPORTED) if status in statuses), Status.PASSED)
    return Result(case, worst, details)


def _obstacle(case: Case, adapter: Adapter, reader: Adapter) -> str | None:
    ops = {check.op for check in case.checks()}
    if case.group != "invalid" and case.table_version not in adapter.hello["table_versions"]:
        return f"table version {case.table_version}"
    if "write" in ops and "write" not in adapter.hello["ops"]:
        return "op write"
    asked = {operation["do"] for check in case.checks() for operation in check.request.get("operations", [])}
    if lacking := asked.intersection(SERVICE_RULES).difference(adapter.hello.get("services", [])):
        return "service " + ", ".join(sorted(lacking))
    if "write" in ops and "read" not in reader.hello["ops"]:
        return "op read, to read back; see --reader"
    if ops.isdisjoint(adapter.hello["ops"]):
        return "op " + ", ".join(sorted(ops))
    return None


def _verdicts(case: Case, table: Path, adapter: Adapter, reader: Adapter) -> Iterator[tuple[str, Verdict]]:
    files = read_files(table)
    for check in case.checks():
        if check.op not in (adapter if check.op == "write" else reader).hello["ops"]:
            continue
        try:
            if check.op == "write":
                verdicts, go_on = _write(check, table, adapter)
                yield from ((str(check), verdict) for verdict in verdicts)
                if not go_on:
                    return
                files = read_files(table)
            else:
                yield str(check), judge_reply(check, reader.ask({"op": check.op, "table": str(table)} | check.request))
        except AdapterError as error:
            yield str(check), failed(str(error))
            return
    if read_files(table) != files:
        yield "reading", failed("it changed the table")


def _write(check: Check, table: Path, adapter: Adapter) -> tuple[list[Verdict], bool]:
    """Also says whether the case's read checks describe the table that resulted."""
    before = read_files(table)
    reply = adapter.ask({"op": "write", "table": str(table)} | check.request)
    verdict = judge_reply(check, reply)
    if verdict != PASSED:
        return [verdict], False
    try:
        findings = judge_write(before, read_files(table), check.request, reply)
    except CannotJudgeError as error:
        return [Verdict(Status.UNSUPPORTED, str(error))], False
    escaped = [path.name for path in table.parent.iterdir() if path != table]
    verdicts = [failed(str(finding)) for finding in findings]
    verdicts += [failed(f"KEY-7: {name} was written outside the table") for name in escaped]
    return verdicts, "ok" in reply or check.ok is None
