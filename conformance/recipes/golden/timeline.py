"""Questions about the instants in a `timeline` answer."""

from conformance.runner.jsonio import Json


def commits_of(instants: list[Json]) -> list[Json]:
    """The completed writes, by requested time."""
    return [
        i for i in instants if i["action"] in ("commit", "deltacommit", "replacecommit") and i["state"] == "completed"
    ]
