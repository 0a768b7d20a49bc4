"""Going on with tables that Java wrote."""

import zlib

from conformance.recipes.writer import scenario
from conformance.recipes.writer.script import BY_CITY, Columns, Script
from conformance.runner.judge.table import PROPERTIES

CHECKSUM_CHUNK = 512
INT_TS: Columns = BY_CITY | {"ts": "int"}


def upsert_into_basic(s: Script) -> None:
    """Updates a base row and a logged row, brings a deleted key back, and sends a late row."""
    s.upsert((1, "alder", 40, "oslo"), (2, "box", 40, "oslo"), (3, "cherry", 40, "oslo"), (4, "late", 15, "lima"))
    s.reads((1, "alder", 40, "oslo"), (2, "box", 40, "oslo"), (3, "cherry", 40, "oslo"), (4, "dogwood", 20, "lima"))


def hadoop_checksum(data: bytes) -> bytes:
    """The content of the `.crc` file that Hadoop keeps beside a local file."""
    chunks = [data[start : start + CHECKSUM_CHUNK] for start in range(0, len(data), CHECKSUM_CHUNK)]
    return b"crc\0" + b"".join(n.to_bytes(4, "big") for n in [CHECKSUM_CHUNK, *map(zlib.crc32, chunks)])


@scenario("PROP-10 COMMIT-3 COMMIT-5", "v6-mor-basic", "v8-cow-basic", "v8-mor-basic", "v9-cow-basic", "v9-mor-basic")
def after_java(s: Script) -> None:
    """An upsert into Java's table, which has a property that no writer knows."""
    s.files[PROPERTIES] += b"com.example.owner=a\\:b\n"
    upsert_into_basic(s)


@scenario("TIME-15", "v9-cow-basic")
def clock_behind(s: Script) -> None:
    """The newest commit completed in the last millisecond of the year 2098."""
    last = s.table.commits[-1]
    s.files[last.path.replace(f"_{last.completion}", "_20981231235959999")] = s.files.pop(last.path)
    upsert_into_basic(s)


@scenario("COMMIT-9 COMMIT-13", "v6-mor-failed-write-left", "v8-cow-failed-write-left", "v9-mor-failed-write-left")
def rollback(s: Script) -> None:
    """Java's failed write is rolled back. It has direct markers, and Hadoop's checksum files beside its own."""
    failed = s.table.writes[-1].time
    for path, data in list(s.files.items()):
        folder, _, name = path.rpartition("/")
        if failed in name and ".temp" not in folder:
            s.files[f"{folder}/.{name}.crc"] = hadoop_checksum(data)
    s.columns = INT_TS
    s.write("rollback", instant=failed)
    s.reads((1, "ash", 10, "oslo"), (2, "beech", 20, "oslo"))


@scenario("COMMIT-9", "v6-cow-failed-write-left")
def rollback_from_marker_lists(s: Script) -> None:
    """Java's failed write is rolled back. The recipe moves its markers into the form that Java uses by default."""
    failed = s.table.writes[-1].time
    folder = f".hoodie/.temp/{failed}/"
    markers = sorted(path for path in s.files if path.startswith(folder))
    for index, marker in enumerate(markers):
        s.files[f"{folder}MARKERS{index}"] = marker.removeprefix(folder).encode() + b"\n"
        del s.files[marker]
    s.files[folder + "MARKERS.type"] = b"TIMELINE_SERVER_BASED"
    s.columns = INT_TS
    s.write("rollback", instant=failed)
    s.reads((1, "ash", 10, "oslo"), (2, "beech", 20, "oslo"))


@scenario("COMMIT-12 LOG-16", "v6-mor-compaction-planned", "v9-mor-compaction-planned")
def under_compaction(s: Script) -> None:
    """An update of a group that Java has planned to compact."""
    s.columns = {"id": "int", "name": "string", "ts": "long"}
    s.upsert((3, "cherry", 40))
    s.reads((1, "before the plan", 20), (2, "after the plan", 30), (3, "cherry", 40))


@scenario("COMMIT-11", "v9-mor-metadata-table")
def with_metadata_table(s: Script) -> None:
    """The table has a metadata table, which a writer keeps up to date or does not write past."""
    upsert_into_basic(s)
    s.may_be_unsupported()


@scenario("COMMIT-11", "v9-cow-basic")
def with_custom_merger(s: Script) -> None:
    """The table's merge rule is code that nobody has."""
    custom = b"=CUSTOM\nhoodie.record.merge.strategy.id=0b1f6c1e-52d7-4a0c-9d55-3f6a8f1f7e21"
    s.files[PROPERTIES] = s.files[PROPERTIES].replace(b"=EVENT_TIME_ORDERING", custom)
    s.upsert((1, "alder", 40, "oslo"))
    s.refused("unsupported")
