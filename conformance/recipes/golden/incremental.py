"""Derives the answers to incremental queries from Java's snapshots and `_hoodie_commit_time`.

Java's own incremental reads contradict its snapshots in several releases, and the spec defines them by the snapshot.
"""

from conformance.recipes.golden.timeline import commits_of
from conformance.runner.jsonio import Json

BEFORE_ANY_TABLE = "20000101000000000"


def incremental_reads(instants: list[Json], snapshots: list[tuple[Json, Json]]) -> list[tuple[Json, Json]]:
    """Requests with their answers. `snapshots` are requests with answers that have meta columns, the latest first."""
    commits = commits_of(instants)
    position = {commit["requested"]: commit["completed"] or commit["requested"] for commit in commits}
    positions = sorted(position.values())
    at_position = {request["until"]: snapshot for request, snapshot in snapshots if "until" in request}
    # Time travel goes by requested time, so it gives the snapshot at a position only if the two orders agree.
    if positions == list(position.values()):
        at_position = {position[request["as_of"]]: snapshot for request, snapshot in snapshots[1:]}

    def written_after(since: str, snapshot: Json) -> Json:
        # A commit that is not active was archived, and lies between the two least bounds that are asked for.
        rows = [row for row in snapshot["rows"] if position.get(time := row["_hoodie_commit_time"], time) > since]
        return {"schema": snapshot["schema"], "rows": rows}

    reads = [
        ({"query": "incremental", "since": since}, written_after(since, snapshots[0][1]))
        for since in sorted({BEFORE_ANY_TABLE, *positions[:-1][:1], *positions[:-1][-1:]})
    ]
    for until in sorted(at_position.keys() - positions[:1])[:2]:
        request = {"query": "incremental", "since": positions[0], "until": until}
        reads.append((request, written_after(positions[0], at_position[until])))
    return reads
