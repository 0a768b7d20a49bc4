"""One table, its model and its two writers. After every step, both must read the model's rows."""

from collections.abc import Iterable

import pyarrow as pa

from .compare import assert_same_rows
from .java import COMPACT_NOW, JavaHudi
from .model import Model
from .program import Commit, Program
from .samples import typed_rows, types_unknown_to_java
from .table import Table

_WRITES = ("commit", "deltacommit", "replacecommit")


class Turns:
    """Each `what` says what was done, for the message of a failure."""

    def __init__(self, hudi: Program, java: JavaHudi, table: Table, options: dict[str, str] | None = None) -> None:
        """`options` are for our writes but the first, which would store them and so bind Java too."""
        self.hudi, self.java, self.table, self.options = hudi, java, table, options
        self.model = Model(table.layout)

    def rows(self, ids: Iterable[int], ts: int, deleted: bool = False) -> pa.Table:
        """Return rows with every column type that both writers can hold."""
        # By default Java writes lists in a layout that cannot hold a null element.
        without = ["a_list_with_nulls", *types_unknown_to_java(self.table.kind.version)]
        return typed_rows(ids, ts, deleted=deleted, without=without)

    def write(self, rows: pa.Table, operation: str = "upsert") -> Commit:
        """We write, and nobody reads yet."""
        self.model.write(rows, operation)
        return self.hudi.write(self.table, rows, operation, self.options if self.table.path.exists() else None)

    def ours(self, what: str, rows: pa.Table, operation: str = "upsert") -> None:
        """We write."""
        self.write(rows, operation)
        self.check(f"after we {what}")

    def javas(
        self, what: str, rows: pa.Table, operation: str = "upsert", options: dict[str, str] | None = None
    ) -> None:
        """Java writes."""
        self.java.write(self.table, rows, operation, options)
        self.model.write(rows, operation)
        self.check(f"after Java {what}")

    def service(self, command: str, *arguments: str) -> None:
        """We run `hudi COMMAND TABLE ARGUMENTS`."""
        self.hudi.run(command, self.table.path, *arguments)
        self.check(f"after we ran {' '.join([command, *arguments])}")

    def check(self, when: str) -> None:
        """Both read, and the table has kept its version."""
        assert_same_rows(self.java.snapshot(self.table), self.model.snapshot(), f"Java's snapshot {when}")
        assert_same_rows(self.hudi.read(self.table), self.model.snapshot(), f"our snapshot {when}")
        assert self.table.properties()["hoodie.table.version"] == str(self.table.kind.version), when

    def java_compacts(self, rows: pa.Table) -> None:
        """Java upserts, and on merge-on-read goes on to compact logs that we wrote."""
        merge_on_read = self.table.kind.type == "mor"
        assert self.has_logs() == merge_on_read
        self.javas("upserted and compacted", rows, options=COMPACT_NOW if merge_on_read else None)
        assert not self.has_logs()

    def has_logs(self) -> bool:
        """Whether a snapshot query reads a log."""
        return any(group["log_files"] for group in self.hudi.files(self.table))

    def completed(self, *actions: str) -> list[str]:
        """Return the times of the active, completed instants of these actions, by default of the writes."""
        instants = (it for it in self.hudi.timeline(self.table) if it["state"] == "completed")
        return [it["requested"] for it in instants if it["action"] in (actions or _WRITES)]

    def pending(self) -> dict[str, str]:
        """Return the action of each pending instant, by time."""
        return {it["requested"]: it["action"] for it in self.hudi.timeline(self.table) if it["state"] != "completed"}
