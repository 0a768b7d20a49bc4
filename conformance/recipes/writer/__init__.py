"""Writer cases: operations, and the rows that the spec says they leave."""

from collections.abc import Callable

from conformance.recipes import case_files
from conformance.recipes.writer.script import Script
from conformance.runner.cases import CASES

Scenario = Callable[[Script], None]

_SCENARIOS: list[tuple[Scenario, str, list[str]]] = []


def scenario(rules: str, *starts: str) -> Callable[[Scenario], Scenario]:
    """Registers a function that fills in a script. Its docstring describes the case.

    A start is a version and type such as `v9-mor` for a new table, or the name of a valid case.
    """

    def register(fill: Scenario) -> Scenario:
        _SCENARIOS.extend((fill, start, rules.split()) for start in starts)
        return fill

    return register


def make_writer_cases() -> None:
    """Writes every case."""
    case_files.import_recipes(f"{__name__}.scenarios")
    for fill, start, rules in _SCENARIOS:
        script = Script(start)
        fill(script)
        origin = {"recipe": case_files.source(fill)} | ({"made_from": f"valid/{start}"} if script.files else {})
        described = {
            "about": case_files.about(fill),
            "rules": rules,
            "table_version": script.version,
            "features": ["merge-on-read" if script.kind == "mor" else "copy-on-write"],
            "origin": origin,
        }
        name = f"v{script.version}-{script.kind}-{case_files.topic(fill)}"
        case_files.write_case(CASES / "writer" / name, described, script.files, script.checks())
