"""Reads the rules out of the spec, and holds the cases' citations against them."""

import re
from dataclasses import dataclass
from pathlib import Path

from conformance.runner.cases import SUITE, Case

SPEC = SUITE.parent / "spec"
RULE = re.compile(r"^\*\*([A-Z]+-\d+)\*\* \((MUST|MAY); (reader|table|writer); (\d(?:, \d)*)\) ", re.MULTILINE)


@dataclass(frozen=True)
class Rule:
    """One numbered paragraph of the spec."""

    id: str
    level: str
    subject: str
    versions: list[int]
    chapter: str


def load_rules(spec: Path = SPEC) -> dict[str, Rule]:
    """Every rule, by id."""
    return {
        rule_id: Rule(rule_id, level, subject, [int(v) for v in versions.split(",")], chapter.name)
        for chapter in sorted(spec.glob("*.md"))
        for rule_id, level, subject, versions in RULE.findall(chapter.read_text(encoding="utf-8"))
    }


def coverage_problems(rules: dict[str, Rule], cases: list[Case]) -> list[str]:
    """The ways in which the spec and the cases have drifted apart."""
    problems = []
    for case in cases:
        if not case.rules:
            problems.append(f"{case.name} cites no rule")
        for cited in case.rules:
            if cited not in rules:
                problems.append(f"{case.name} cites {cited}, which is not in the spec")
            elif case.table_version not in rules[cited].versions:
                problems.append(f"{case.name} cites {cited}, which does not cover version {case.table_version}")
    covered = {cited for case in cases for cited in case.rules}
    problems += [
        f"{r.id} is a MUST and has no case" for r in rules.values() if r.level == "MUST" and r.id not in covered
    ]
    return problems
