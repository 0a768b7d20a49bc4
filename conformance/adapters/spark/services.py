"""Runs a table service through Java's write client."""

from pathlib import Path
from typing import Any

from conformance.adapters.spark.layers import Layers
from conformance.runner.jsonio import Json
from conformance.runner.judge import SERVICE_RULES

SERVICES = list(SERVICE_RULES)


def run_service(java: Layers, table: Path, options: dict[str, str], operation: Json) -> None:
    """Runs that service and no other."""
    client = java.write_client(table, options | _options(operation))
    try:
        _run(java, table, client, operation)
    finally:
        client.close()


def _options(operation: Json) -> dict[str, str]:
    options = {"hoodie.clean.automatic": "false", "hoodie.archive.automatic": "false"}
    match operation:
        case {"do": "plan_clustering"}:
            options["hoodie.clustering.plan.strategy.sort.columns"] = ",".join(operation.get("sort_by", []))
        case {"keep_commits": count}:
            options["hoodie.clean.commits.retained"] = str(count)
        case {"keep_versions": count}:
            options["hoodie.clean.policy"] = "KEEP_LATEST_FILE_VERSIONS"
            options["hoodie.clean.fileversions.retained"] = str(count)
        case {"keep_min": least, "keep_max": most}:
            options["hoodie.clean.commits.retained"] = "1"
            options |= {"hoodie.keep.min.commits": str(least), "hoodie.keep.max.commits": str(most)}
        case {"to": version}:
            options |= {"hoodie.write.auto.upgrade": "true", "hoodie.write.table.version": str(version)}
    return {key: value for key, value in options.items() if value}


def _run(java: Layers, table: Path, client: Any, operation: Json) -> None:
    nothing = java.hudi.common.util.Option.empty()

    def pending(*actions: str) -> list[str]:
        instants = java.timeline(table)["instants"]
        return [it["requested"] for it in instants if it["state"] != "completed" and it["action"] in actions]

    if operation["do"] in ("compact", "plan_compaction"):
        client.scheduleCompaction(nothing)
    match operation["do"]:
        case "compact" | "run_compaction":
            for instant in pending("compaction"):
                client.commitCompaction(instant, client.compact(instant), nothing)
        case "plan_clustering":
            client.scheduleClustering(nothing)
        case "run_clustering":
            for instant in pending("clustering", "replacecommit"):
                client.cluster(instant, True)
        case "clean":
            client.clean()
        case "archive":
            client.archive()
        case "savepoint":
            client.savepoint(operation["instant"], "conformance", "")
        case "delete_savepoint":
            client.deleteSavepoint(operation["instant"])
        case "rollback" | "undo":
            client.rollback(operation["instant"])
        case "restore":
            client.restoreToSavepoint(operation["instant"])
        case "upgrade":
            upgrade = java.hudi.table.upgrade
            helper = upgrade.SparkUpgradeDowngradeHelper.getInstance()
            version = java.hudi.common.table.HoodieTableVersion.fromVersionCode(operation["to"])
            meta_client = java.meta_client(table)
            upgrade.UpgradeDowngrade(meta_client, client.getConfig(), client.getEngineContext(), helper).run(
                version, None
            )
