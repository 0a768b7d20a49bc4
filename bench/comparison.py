"""Times the `orders` workload on this program, delta-rs and Spark Hudi."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from . import orders
from .command import Outcome, add_selection, at_least, log
from .peers.delta import Delta
from .peers.hudi import Hudi, LimitedHudi
from .peers.peer import Peer
from .peers.spark import Spark
from .report import Report
from .runner import Result, Runner
from .steps import SMALL_ROWS, STEPS, Step

_PEERS = ("hudi", "hudi-limited", "delta", "spark")
_WARM_UP_ROWS = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "--rows", type=at_least(SMALL_ROWS), default=5_000_000, help="orders in the table (default: %(default)s)"
    )
    add_selection(parser, "--peers", _PEERS)
    add_selection(parser, "--steps", [step.name for step in STEPS])


def run(args: argparse.Namespace) -> Outcome:
    """Run the chosen steps on each chosen peer in turn."""
    steps = [step for step in STEPS if step.name in args.steps]
    results: list[Result] = []
    for peer in _start_peers(args.peers):
        with closing(peer):
            results += _run_peer(peer, [step for step in steps if peer.takes(step)], args.rows, args.work_dir)
    report = Report(args.rows, steps, results)
    return Outcome(report.markdown(), report.data(), all(result.rows_right for result in results))


def _start_peers(names: Sequence[str]) -> Iterator[Peer]:
    """Start each when its turn comes. Spark is last, so that no JVM runs beside the others."""
    if "hudi" in names:
        yield Hudi()
    if "hudi-limited" in names:
        yield LimitedHudi()
    if "delta" in names:
        yield Delta()
    if "spark" in names:
        yield Spark(quick_reader=Hudi() if "hudi" in names else None)


def _run_peer(peer: Peer, steps: Sequence[Step], rows: int, work_dir: Path) -> Iterator[Result]:
    small = orders.cached(work_dir, SMALL_ROWS)
    with tempfile.TemporaryDirectory(prefix="tables-", dir=work_dir) as scratch:
        if peer.needs_warm_up:
            log(f"{peer.name}: warming up")
            rehearsal = Runner(peer, orders.cached(work_dir, min(rows, _WARM_UP_ROWS)), small, Path(scratch, "warm"))
            for step in _first_of_each_kind(steps):
                rehearsal.time(step)
        runner = Runner(peer, orders.cached(work_dir, rows), small, Path(scratch, "timed"))
        for step in steps:
            result = runner.run(step)
            log(f"{peer.name}: {step.name} took {result.seconds:.3f} s{'' if result.rows_right else ', WRONG ROWS'}")
            yield result


def _first_of_each_kind(steps: Sequence[Step]) -> list[Step]:
    firsts: dict[tuple[str, str], Step] = {}
    for step in steps:
        firsts.setdefault((step.action, step.table_type), step)
    return list(firsts.values())
