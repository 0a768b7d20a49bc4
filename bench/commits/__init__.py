"""Compares the cost of a commit early and late in a table's life, and counts its files on the way."""

import argparse
import tempfile
from dataclasses import asdict
from pathlib import Path

from interop.harness.table import Kind

from ..command import Outcome, add_selection, at_least
from . import report, runner

_KINDS = {str(kind): kind for kind in (Kind(9, "cow"), Kind(9, "mor"), Kind(6, "cow"), Kind(6, "mor"))}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("--commits", type=at_least(200), default=2000, help="the late commit (default: %(default)s)")
    parser.add_argument("--rounds", type=at_least(1), default=15, help="replays of each cycle (default: %(default)s)")
    add_selection(parser, "--tables", list(_KINDS))


def run(args: argparse.Namespace) -> Outcome:
    """Take each chosen kind of table through its life."""
    results = []
    for name in args.tables:
        with tempfile.TemporaryDirectory(prefix="tables-", dir=args.work_dir) as scratch:
            results.append(runner.run(_KINDS[name], args.commits, args.rounds, Path(scratch)))
    data = {"commits": args.commits, "rounds": args.rounds, "results": [asdict(result) for result in results]}
    markdown = report.markdown(args.commits, args.rounds, results)
    return Outcome(markdown, data, all(result.rows_right for result in results))
