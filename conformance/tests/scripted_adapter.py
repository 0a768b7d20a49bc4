"""An adapter for tests. The table's file `script` holds the line to reply with, or a way to misbehave."""

import json
import sys
import time
from pathlib import Path

HELLO = {"protocol": 1, "name": "scripted", "table_versions": [9], "ops": ["read"]}


def reply_for(table: Path) -> str:
    script = (table / "script").read_text()
    if script == "crash":
        sys.exit(1)
    if script == "hang":
        time.sleep(60)
    if script == "meddle":
        (table / "script").unlink()
        return json.dumps({"ok": {"schema": [], "rows": []}})
    return script


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps({"ok": HELLO}) if request["op"] == "hello" else reply_for(Path(request["table"])), flush=True)
