"""Times the `orders` workload. Exits 1 if any step leaves the wrong rows; a missed target is only reported."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from . import orders
from .peers.delta import Delta
from .peers.hudi import Hudi, LimitedHudi
from .peers.peer import Peer
from .peers.spark import Spark
from .report import Report
from .runner import Result, Runner
from .steps import SMALL_ROWS, STEPS, Step

_PEERS = ("hudi", "hudi-limited", "delta", "spark")
_WARM_UP_ROWS = 100_000


def main() -> int:
    """Return the exit status."""
    args = _parse_arguments()
    steps = [step for step in STEPS if step.name in args.steps]
    results: list[Result] = []
    for peer in _start_peers(args.peers):
        with closing(peer):
            results += _run_peer(peer, [step for step in steps if peer.takes(step)], args.rows, args.work_dir)

    report = Report(args.rows, steps, results)
    json_file = args.json or args.work_dir / "results.json"
    json_file.write_text(json.dumps(report.data(), indent=1) + "\n")
    print(report.markdown())
    _log(f"The results are in {json_file}")
    return 0 if all(result.rows_right for result in results) else 1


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
            _log(f"{peer.name}: warming up")
            rehearsal = Runner(peer, orders.cached(work_dir, min(rows, _WARM_UP_ROWS)), small, Path(scratch, "warm"))
            for step in _first_of_each_kind(steps):
                rehearsal.time(step)
        runner = Runner(peer, orders.cached(work_dir, rows), small, Path(scratch, "timed"))
        for step in steps:
            result = runner.run(step)
            _log(f"{peer.name}: {step.name} took {result.seconds:.3f} s{'' if result.rows_right else ', WRONG ROWS'}")
            yield result


def _first_of_each_kind(steps: Sequence[Step]) -> list[Step]:
    firsts: dict[tuple[str, str], Step] = {}
    for step in steps:
        firsts.setdefault((step.action, step.table_type), step)
    return list(firsts.values())


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench", description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000, help="orders in the table (default: %(default)s)")
    for option, names in (("--peers", _PEERS), ("--steps", [step.name for step in STEPS])):
        parser.add_argument(option, type=_some_of(names), default=names, help=f"some of {','.join(names)}")
    parser.add_argument("--json", type=Path, help="where to write the results (default: in the work folder)")
    parser.add_argument("--work-dir", type=Path, default=Path("target/bench"), help="for the data and the tables")
    args = parser.parse_args()
    if args.rows < SMALL_ROWS:
        parser.error(f"--rows must be at least {SMALL_ROWS}")
    args.work_dir = args.work_dir.resolve()
    return args


def _some_of(names: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = text.split(",")
        if unknown := [name for name in chosen if name not in names]:
            raise argparse.ArgumentTypeError(f"`{unknown[0]}` is not one of {', '.join(names)}")
        return chosen

    return parse


def _log(message: str) -> None:
    print(message, file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
