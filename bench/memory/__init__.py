"""Measures the peak memory of compacting and clustering far more data than the memory limit."""

import argparse
import shutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from interop.harness.measure import MIB

from ..command import Outcome, add_selection, at_least, log
from ..steps import MEMORY_LIMIT_MIB
from . import report
from .cases import CASES, DISK_PER_LIMIT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "--limit-mib",
        type=at_least(16),
        default=MEMORY_LIMIT_MIB,
        help="the memory limit, with which the data grows (default: %(default)s)",
    )
    add_selection(parser, "--cases", list(CASES))


def run(args: argparse.Namespace) -> Outcome:
    """Run each chosen case, and delete its tables before the next."""
    limit = args.limit_mib * MIB
    if shutil.disk_usage(args.work_dir).free < DISK_PER_LIMIT * limit:
        sys.exit(f"{args.work_dir} needs {DISK_PER_LIMIT * args.limit_mib:,} MiB of free space")
    results = []
    for name in args.cases:
        with tempfile.TemporaryDirectory(prefix="tables-", dir=args.work_dir) as scratch:
            for result in CASES[name](limit, Path(scratch)):
                wrong = "" if result.rows_right else ", WRONG ROWS"
                log(f"{name}: {result.step} took {result.seconds:.1f} s and {result.peak_bytes // MIB} MiB{wrong}")
                results.append((name, result))
    data = {"limit_bytes": limit, "results": [{"case": name, **asdict(result)} for name, result in results]}
    return Outcome(report.markdown(limit, results), data, all(result.rows_right for _, result in results))
