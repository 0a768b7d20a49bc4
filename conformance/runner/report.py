"""Results as text, as JSON, and as the summaries from which the support table is made."""

import re
from collections import Counter
from pathlib import Path

from conformance.runner import jsonio
from conformance.runner.cases import SUITE, Case
from conformance.runner.execute import Result
from conformance.runner.jsonio import Json
from conformance.runner.verdict import Status

RESULTS = SUITE / "results"


def describe(result: Result) -> str:
    """A case that did not pass, with the rules that it cites."""
    lines = [f"{result.status.upper()} {result.case.name} [{', '.join(result.case.rules)}]", f"  {result.case.about}"]
    return "\n".join(lines + [f"  - {detail}" for detail in result.details])


def totals(results: list[Result]) -> dict[str, int]:
    """The number of cases with each status."""
    counts = Counter(result.status for result in results)
    return {status.value: counts[status] for status in Status}


def full_report(hello: Json, results: list[Result]) -> Json:
    """Everything about a run."""
    cases = [
        {"name": r.case.name, "status": r.status, "rules": r.case.rules, "details": r.details, "reason": r.reason}
        for r in results
    ]
    return {"implementation": hello, "totals": totals(results), "cases": cases}


def record_summary(hello: Json, results: list[Result], cases: list[Case], folder: Path = RESULTS) -> Path:
    """Stores each case's status. Cases that were not run keep theirs if the implementation is the same."""
    path = folder / (re.sub(r"[^a-z0-9]+", "-", hello["name"].lower()).strip("-") + ".json")
    earlier = jsonio.load(path) if path.exists() else {}
    outcomes = earlier["cases"] if earlier.get("implementation") == hello else {}
    for result in results:
        outcomes[result.case.name] = {"status": result.status} | ({"reason": result.reason} if result.reason else {})
    current = {case.name: outcomes[case.name] for case in cases if case.name in outcomes}
    jsonio.store(path, {"implementation": hello, "cases": current})
    return path
