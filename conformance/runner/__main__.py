"""The command line: `run`, `coverage` and `support`. Exits 0 on success, 1 on failure and 2 on wrong usage."""

import argparse
import shlex
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from conformance.runner import jsonio, report
from conformance.runner.adapter import Adapter, AdapterError
from conformance.runner.cases import Case, load_cases, matching
from conformance.runner.execute import run_case
from conformance.runner.known_failures import apply_known_failures, load_known_failures
from conformance.runner.rules import coverage_problems, load_rules
from conformance.runner.support import SUPPORT, render_support
from conformance.runner.verdict import Status


def parse_arguments() -> argparse.Namespace:
    """Reads `sys.argv`."""
    parser = argparse.ArgumentParser(prog="python3 -m conformance.runner", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="check coverage, then run the cases against an adapter")
    run.add_argument("--adapter", required=True, metavar="COMMAND", help="the implementation under test")
    run.add_argument("--reader", metavar="COMMAND", help="another adapter, to read back what writer cases wrote")
    run.add_argument("--only", action="append", metavar="PATTERN", help="a glob within case names, or a rule id")
    run.add_argument("--known-failures", type=Path, metavar="FILE", help="cases that are expected to fail")
    run.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="for each request (default 60)")
    run.add_argument("--log", type=Path, metavar="FILE", help="where the adapter's stderr goes")
    run.add_argument("--json", type=Path, metavar="FILE", help="write the full results")
    run.add_argument("--record", action="store_true", help="update conformance/results/ and docs/support.md")
    run.add_argument("--verbose", action="store_true", help="also describe known-failing and unsupported cases")
    commands.add_parser("coverage", help="check that MUST rules have cases and that cases cite rules")
    support = commands.add_parser("support", help="generate docs/support.md from conformance/results/")
    support.add_argument("--check", action="store_true", help="only fail if the page is stale")
    return parser.parse_args()


def run_cases(arguments: argparse.Namespace, cases: list[Case]) -> bool:
    """Returns whether no case failed."""
    chosen = matching(cases, arguments.only) if arguments.only else cases
    if not chosen:
        raise ValueError("no case matches")
    known = load_known_failures(arguments.known_failures, cases) if arguments.known_failures else {}
    results = []
    with ExitStack() as stack:
        log = stack.enter_context(arguments.log.open("wb")) if arguments.log else None

        def start(command: str) -> Adapter:
            return stack.enter_context(closing(Adapter(shlex.split(command), arguments.timeout, log)))

        adapter = start(arguments.adapter)
        reader = start(arguments.reader) if arguments.reader else None
        hello = adapter.hello
        for case in chosen:
            result = apply_known_failures(run_case(case, adapter, reader), known)
            results.append(result)
            if result.status == Status.FAILED or (arguments.verbose and result.status != Status.PASSED):
                print(report.describe(result), flush=True)
    totals = report.totals(results)
    print(f"{hello['name']}: " + ", ".join(f"{count} {status}" for status, count in totals.items()))
    if arguments.json:
        jsonio.store(arguments.json, report.full_report(hello, results))
    if arguments.record:
        report.record_summary(hello, results, cases)
        write_support(cases)
    return totals[Status.FAILED] == 0


def check_coverage(cases: list[Case]) -> bool:
    """Returns whether the spec and the cases agree."""
    problems = coverage_problems(load_rules(), cases)
    for problem in problems:
        print(f"COVERAGE {problem}")
    return not problems


def write_support(cases: list[Case]) -> None:
    """Generates the support page."""
    SUPPORT.parent.mkdir(exist_ok=True)
    SUPPORT.write_text(render_support(cases), encoding="utf-8")


def check_support(cases: list[Case]) -> bool:
    """Returns whether the support page is current."""
    current = SUPPORT.exists() and SUPPORT.read_text(encoding="utf-8") == render_support(cases)
    if not current:
        print(f"{SUPPORT} is stale; run `python3 -m conformance.runner support`")
    return current


def main() -> bool:
    """Returns whether the command succeeded."""
    arguments = parse_arguments()
    cases = load_cases()
    if arguments.command == "coverage":
        return check_coverage(cases)
    if arguments.command == "run":
        covered = check_coverage(cases)
        return run_cases(arguments, cases) and covered
    if arguments.check:
        return check_support(cases)
    write_support(cases)
    return True


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (AdapterError, OSError, ValueError) as error:
        sys.exit(f"error: {error}")
