"""The commands of `cargo xtask demo` give the rows that it promises."""

import json
from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "examples"
ALICE, ALICIA = (1, "Alice", "USA"), (1, "Alicia", "USA")
BOB, CHARLIE, DAVID = (2, "Bob", "UK"), (3, "Charlie", "USA"), (4, "David", "Canada")


def test_load_upsert_and_query(hudi, tmp_path):
    table = tmp_path / "users"

    def users(*options):
        rows = map(json.loads, hudi.run("read", table, "--format", "jsonl", *options).splitlines())
        return sorted((row["id"], row["name"], row["country"]) for row in rows)

    settings = ["--key", "id", "--partition-by", "country", "--order-by", "updated_at"]
    loaded = hudi.run("write", table, EXAMPLES / "users.csv", *settings).decode().strip()
    report = json.loads(hudi.run("write", table, EXAMPLES / "user_changes.csv", "--json"))

    assert (report["inserted"], report["updated"], report["deleted"]) == (1, 1, 0)
    assert users() == [ALICIA, BOB, CHARLIE, DAVID]
    assert users("--since", loaded) == [ALICIA, DAVID]
    assert users("--since", report["since"]) == []
    assert users("--as-of", loaded) == [ALICE, BOB, CHARLIE]
