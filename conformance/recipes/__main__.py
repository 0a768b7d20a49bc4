"""Makes the cases again: the valid ones with Java Hudi, and then the others from them."""

import argparse
import shutil
import subprocess
import sys

from conformance.recipes.golden import workspace
from conformance.recipes.golden.assemble import assemble
from conformance.recipes.golden.citations import rules_of
from conformance.recipes.golden.registry import NATIVE_VERSIONS
from conformance.recipes.invalid import make_invalid_cases
from conformance.recipes.writer import make_writer_cases
from conformance.runner import jsonio
from conformance.runner.cases import CASES


def make_valid_cases(patterns: list[str]) -> bool:
    """Returns whether every recipe ran. A JVM holds one release, so each gets a process."""
    shutil.rmtree(workspace.ROOT, ignore_errors=True)
    recorder = [sys.executable, "-m", "conformance.recipes.golden.record"]
    statuses = [subprocess.run([*recorder, release, *patterns], check=False).returncode for release in NATIVE_VERSIONS]
    succeeded = not any(statuses)
    if succeeded and patterns == ["*"]:
        shutil.rmtree(CASES / "valid", ignore_errors=True)
    for folder in sorted(workspace.KEPT.glob("*/")):
        try:
            assemble(folder)
        except (OSError, ValueError) as error:
            print(f"FAILED to assemble {folder.name}: {error}", file=sys.stderr)
            succeeded = False
    return succeeded


def make_other_cases() -> None:
    """Brings the valid cases' citations up to date, and makes the invalid and the writer cases."""
    for path in CASES.glob("valid/*/case.json"):
        jsonio.store(path, jsonio.load(path) | {"rules": rules_of(path.parent.name)})
    for group in ("invalid", "writer"):
        shutil.rmtree(CASES / group, ignore_errors=True)
    make_invalid_cases()
    make_writer_cases()


def main() -> bool:
    """Returns whether every case was made."""
    parser = argparse.ArgumentParser(prog="python3 -m conformance.recipes", description=__doc__)
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--only", action="append", metavar="GLOB", help="run only these recipes, such as 'v9-mor-basic'")
    scope.add_argument("--no-jvm", action="store_true", help="keep the valid tables and their answers")
    arguments = parser.parse_args()
    succeeded = arguments.no_jvm or make_valid_cases(arguments.only or ["*"])
    make_other_cases()
    return bool(succeeded)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
