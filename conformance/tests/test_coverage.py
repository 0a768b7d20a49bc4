"""The spec and the cases cannot drift apart."""

from pathlib import Path

import pytest

from conformance.runner.cases import Case, load_cases
from conformance.runner.rules import coverage_problems, load_rules

CHAPTER = """\
**LOG-1** (MUST; reader; 8, 9) One.

**LOG-2** (MAY; writer; 6) Two, which mentions **LOG-3** (MUST; reader; 9) in passing.
"""


@pytest.mark.parametrize(
    ("cited", "version", "problems"),
    [
        (["LOG-1"], 9, []),
        ([], 9, ["valid/a cites no rule", "LOG-1 is a MUST and has no case"]),
        (["LOG-2"], 6, ["LOG-1 is a MUST and has no case"]),
        (["LOG-1", "LOG-3"], 9, ["valid/a cites LOG-3, which is not in the spec"]),
        (["LOG-1"], 6, ["valid/a cites LOG-1, which does not cover version 6"]),
    ],
)
def test_problems(tmp_path: Path, cited: list[str], version: int, problems: list[str]) -> None:
    (tmp_path / "logs.md").write_text(CHAPTER)
    assert coverage_problems(load_rules(tmp_path), [Case(Path("valid/a"), "", cited, version, [])]) == problems


def test_the_cases_cover_the_spec() -> None:
    assert coverage_problems(load_rules(), load_cases()) == []
