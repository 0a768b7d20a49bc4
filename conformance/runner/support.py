"""Renders `docs/support.md` from the recorded summaries."""

from collections import Counter, defaultdict
from pathlib import Path

from conformance.runner import jsonio
from conformance.runner.cases import GROUPS, SUITE, Case
from conformance.runner.jsonio import Json
from conformance.runner.report import RESULTS
from conformance.runner.verdict import Status

SUPPORT = SUITE.parent / "docs" / "support.md"
NOT_RUN = "not run"
INTRODUCTION = """\
<!-- Generated from conformance/results/ by `python3 -m conformance.runner support`. -->

# Support

Results of the [conformance suite](../conformance/README.md). A case passes when every one of its checks does, among
the ops that the adapter offers. The suite holds implementations to [this project's spec](../spec/README.md), which asks
more than Java Hudi promises about damaged tables, so a known failure is not always a bug by its makers' standards."""


def render_support(cases: list[Case], folder: Path = RESULTS) -> str:
    """The whole page."""
    summaries = [jsonio.load(path) for path in sorted(folder.glob("*.json"))]
    valid = [case for case in cases if case.group == "valid"]
    by_group = {group: [case for case in cases if case.group == group] for group in GROUPS}
    by_version = {f"table version {v}": [c for c in valid if c.table_version == v] for v in _versions(valid)}
    features = sorted({feature for case in valid for feature in case.features})
    by_feature = {feature: [case for case in valid if feature in case.features] for feature in features}
    chapters = sorted({rule.partition("-")[0] for case in cases for rule in case.rules})
    by_chapter = {f"`{p}`": [c for c in cases if any(r.startswith(p + "-") for r in c.rules)] for p in chapters}
    sections = [
        INTRODUCTION,
        _totals(summaries, cases),
        "## Cases passed, by group",
        _breakdown("group", by_group, summaries),
        "## Valid cases passed, by feature",
        _breakdown("feature", by_version | by_feature, summaries),
        "## Cases passed, by the rules that they cite",
        _breakdown("rules", by_chapter, summaries),
        *(section for summary in summaries for section in _known_failures(summary)),
    ]
    return "\n\n".join(sections) + "\n"


def _versions(cases: list[Case]) -> list[int]:
    return sorted({case.table_version for case in cases})


def _title(summary: Json) -> str:
    return f"{summary['implementation']['name']} {summary['implementation'].get('version', '')}".strip()


def _count(summary: Json, cases: list[Case]) -> Counter[str]:
    return Counter(summary["cases"].get(case.name, {}).get("status", NOT_RUN) for case in cases)


def _totals(summaries: list[Json], cases: list[Case]) -> str:
    statuses = [*Status, NOT_RUN]
    rows = [
        [_title(s), *(str(_count(s, cases)[status]) for status in statuses), ", ".join(s["implementation"]["ops"])]
        for s in summaries
    ]
    return _table(["implementation", *statuses, "ops"], rows)


def _breakdown(heading: str, groups: dict[str, list[Case]], summaries: list[Json]) -> str:
    rows = [[name, str(len(cases)), *(_cell(_count(s, cases)) for s in summaries)] for name, cases in groups.items()]
    return _table([heading, "cases", *map(_title, summaries)], rows)


def _cell(counts: Counter[str]) -> str:
    aside = [f"{counts[status]} {status}" for status in (Status.UNSUPPORTED, NOT_RUN) if counts[status]]
    return str(counts[Status.PASSED]) + (f" ({', '.join(aside)})" if aside else "")


def _known_failures(summary: Json) -> list[str]:
    by_reason = defaultdict(list)
    for name, outcome in summary["cases"].items():
        if outcome["status"] == Status.KNOWN_FAILING:
            by_reason[outcome["reason"]].append(name)
    rows = [[reason.replace("|", "\\|"), str(len(names)), f"`{names[0]}`"] for reason, names in by_reason.items()]
    return [f"## Known failures of {_title(summary)}", _table(["reason", "cases", "for example"], rows)] if rows else []


def _table(headings: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [headings, ["---"] * len(headings), *rows])
