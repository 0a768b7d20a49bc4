"""Java Hudi's own classes, for what Spark's data source cannot do."""

from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession


class Clients:
    """Calls into one release of Java Hudi over py4j."""

    def __init__(self, spark: SparkSession, release: str) -> None:
        context: Any = spark.sparkContext
        self.jvm: Any = context._jvm
        self.context: Any = context._jsc
        self.hudi: Any = self.jvm.org.apache.hudi
        self.is_before_1_0 = release.startswith("0.")
        self._session = spark._jsparkSession

    def meta_client(self, table: Path) -> Any:
        """Java's handle on a table's properties and timeline."""
        hadoop = self.context.hadoopConfiguration()
        storage = self.hudi.hadoop.fs.HadoopFSUtils.getStorageConfWithCopy(hadoop)
        builder = self.hudi.common.table.HoodieTableMetaClient.builder()
        return builder.setConf(storage).setBasePath(str(table)).build()

    def write_client(self, table: Path, options: dict[str, str]) -> Any:
        """Java's write client, set up as its SQL procedures set it up. The caller closes it."""
        settings = self.jvm.PythonUtils.toScalaMap(options)
        unnamed = self.jvm.scala.Option.empty()
        return self.hudi.HoodieCLIUtils.createHoodieWriteClient(self._session, str(table), settings, unnamed)

    def requested_time(self, instant: Any) -> str:
        """The time that identifies one of Java's instants."""
        return str(instant.getTimestamp() if self.is_before_1_0 else instant.requestedTime())
