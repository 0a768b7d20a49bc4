"""An implementation's list of the cases that it is known to fail, each with a reason."""

import tomllib
from dataclasses import replace
from pathlib import Path

from conformance.runner.cases import Case
from conformance.runner.execute import Result
from conformance.runner.verdict import Status


def load_known_failures(path: Path, cases: list[Case]) -> dict[str, str]:
    """Maps case names to reasons. Raises `ValueError` for an entry with no reason or no such case."""
    names = {case.name for case in cases}
    reasons = {}
    for entry in tomllib.loads(path.read_text(encoding="utf-8")).get("failure", []):
        if not entry.get("reason", "").strip() or not entry.get("cases"):
            raise ValueError(f"{path}: every failure needs a reason and cases")
        for name in entry["cases"]:
            if name not in names:
                raise ValueError(f"{path}: there is no case {name}")
            reasons[name] = " ".join(entry["reason"].split())
    return reasons


def apply_known_failures(result: Result, reasons: dict[str, str]) -> Result:
    """Excuses a listed case that fails, and fails a listed case that does not."""
    if result.case.name not in reasons:
        return result
    if result.status == Status.FAILED:
        return replace(result, status=Status.KNOWN_FAILING, reason=reasons[result.case.name])
    return replace(result, status=Status.FAILED, details=[f"listed as a known failure, but {result.status}"])
