"""A table that a recipe writes through Spark."""

import json
import shutil
from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession, functions, types

from conformance.adapters.spark.layers import Layers
from conformance.recipes import case_files
from conformance.recipes.golden import settings, workspace
from conformance.recipes.golden.registry import NATIVE_VERSIONS, Recipe
from conformance.recipes.golden.settings import WRITE, Options
from conformance.recipes.golden.timeline import commits_of
from conformance.runner import jsonio

Row = Sequence[Any]


class Table:
    """Rows are tuples in the order of `columns`; values left off the end are null."""

    def __init__(self, spark: SparkSession, recipe: Recipe) -> None:
        self.spark = spark
        self.recipe = recipe
        self.target = recipe.target
        self.java = Layers(spark, recipe.target.release)
        self.name = recipe.name.replace("-", "_")
        self.path = workspace.WRITING / self.name
        self.columns = ""
        self.options: Options = {}
        self.history: int | None = None
        """How many of the newest commits time travel may ask for; None for all."""
        shutil.rmtree(self.path, ignore_errors=True)

    def define(
        self,
        columns: str = "id int, name string, ts long",
        *,
        key: str = "id",
        ordering: str = "ts",
        partition: str = "",
        merge: Options | None = None,
        options: Options | None = None,
    ) -> None:
        """Sets the columns and the options of later writes. Merging is by event time unless given."""
        self.columns = columns
        merge_on_read = self.target.kind == "mor"
        self.options = settings.SMALL_AND_QUIET | {
            "hoodie.table.name": self.name,
            WRITE + "table.type": "MERGE_ON_READ" if merge_on_read else "COPY_ON_WRITE",
        }
        named = {
            WRITE + "recordkey.field": key,
            WRITE + "precombine.field": ordering,
            "hoodie.payload.ordering.field": ordering,
            WRITE + "partitionpath.field": partition,
        }
        self.options |= {option: value for option, value in named.items() if value}
        if merge_on_read:
            # Java would otherwise fold updates into a small base file and write no log.
            self.options["hoodie.parquet.small.file.limit"] = "0"
        if self.target.version != NATIVE_VERSIONS[self.target.release]:
            self.options["hoodie.write.table.version"] = str(self.target.version)
        self.options |= settings.event_time(self.target) if merge is None else merge
        self.options |= options or {}

    def upsert(self, *rows: Row, options: Options | None = None) -> None:
        """Commits one upsert."""
        self.write("upsert", *rows, options=options)

    def delete(self, *rows: Row) -> None:
        """Commits one delete by key."""
        self.write("delete", *rows)

    def write(self, operation: str, *rows: Row, options: Options | None = None) -> None:
        """Commits one write of any operation."""
        self.write_frame(operation, self.frame(rows), options)

    def write_frame(self, operation: str, frame: DataFrame, options: Options | None = None) -> None:
        """Commits a data frame."""
        merged = self.options | {WRITE + "operation": operation} | (options or {})
        frame.write.format("hudi").options(**merged).mode("append").save(str(self.path))

    def frame(self, rows: Sequence[Row]) -> DataFrame:
        """Builds rows inside the JVM, so that Spark starts no Python worker."""
        struct = self.spark.sql(f"select from_json('{{}}', '{self.columns}') as row").schema[0].dataType
        assert isinstance(struct, types.StructType)
        text = json.dumps([dict(zip(struct.names, row, strict=False)) for row in rows])
        parsed = functions.from_json(functions.lit(text), types.ArrayType(struct), {"mode": "FAILFAST"})
        return self.spark.range(1, numPartitions=1).select(functions.inline(parsed))

    def sql(self, *statements: str) -> None:
        """Runs statements in which `{t}` names the table and `{path}` its folder."""
        session = {k: v for k, v in self.options.items() if not k.startswith((WRITE, "hoodie.table."))}
        for option, value in session.items():
            self.spark.conf.set(option, value)
        try:
            if self.path.exists():
                self.spark.sql(f"create table if not exists {self.name} using hudi location '{self.path}'")
                self.spark.catalog.refreshTable(self.name)
            for statement in statements:
                self.spark.sql(statement.format(t=self.name, path=self.path)).collect()
        finally:
            for option in session:
                self.spark.conf.unset(option)

    def last_commit(self) -> str:
        """The requested time of the newest completed write."""
        return str(commits_of(self.java.timeline(self.path)["instants"])[-1]["requested"])

    def keep(self, stage: str = "", about: str = "") -> None:
        """Keeps the table as it is now as a case. The end of a recipe does so by itself."""
        version = self.java.table_version(self.path)
        name = f"v{version}-{self.target.kind}-{case_files.topic(self.recipe.build)}" + (f"-{stage}" if stage else "")
        kept = workspace.KEPT / name
        shutil.rmtree(kept, ignore_errors=True)
        workspace.copy_as_git_would(self.path, kept / "table")
        description = {
            "about": about or case_files.about(self.recipe.build),
            "table_version": version,
            "kind": self.target.kind,
            "release": self.target.release,
            "recipe": case_files.source(self.recipe.build),
            "history": self.history,
        }
        jsonio.store(kept / "kept.json", description)
