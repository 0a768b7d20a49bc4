"""Files that are missing, misplaced or left over, and faults in base files."""

import re

from conformance.recipes.invalid import fault
from conformance.recipes.invalid.specimen import INCONSISTENT, MALFORMED, Specimen

MARKER = "lima/.hoodie_partition_metadata"


@fault("LAYOUT-1", "v9-cow-basic")
def folder_that_is_no_partition(t: Specimen) -> None:
    """A folder without partition metadata holds a copy of a base file."""
    t.files[t.base("lima").replace("lima/", "backup/")] = t.files[t.base("lima")]
    t.still_answers("file_slices")
    t.reads()


@fault("LAYOUT-1", "v6-cow-basic")
def partition_metadata_as_parquet(t: Specimen) -> None:
    """One partition's metadata file has the extension `.parquet`."""
    del t.files[MARKER]
    t.files[MARKER + ".parquet"] = t.files[t.base("lima")]
    t.reads()


@fault("QUERY-9", "v9-mor-basic")
def partition_metadata_removed(t: Specimen) -> None:
    """A folder that commits wrote to has lost its partition metadata."""
    del t.files[MARKER]
    t.reads_or_fails(INCONSISTENT, mentions="lima")


@fault("LAYOUT-4", "v6-mor-basic", "v9-mor-basic")
def strays_in_partition(t: Specimen) -> None:
    """Other rows lie in a log with a bad token, a change file and a temporary file, beside unrelated files."""
    log = t.log("lima")
    other_rows = t.files[log].replace(b"dogwood", b"IGNORED")
    later = log.replace(".log.1_", ".log.2_")
    for stray in (later.rpartition("_")[0] + "_a-b-c", later + ".cdc", later + ".tmp"):
        t.files[stray] = other_rows
    t.files[t.base("lima") + ".bak"] = t.files[t.base("oslo")]
    t.files |= {"lima/_SUCCESS": b"", "lima/notes.txt": b"notes\n"}
    t.still_answers("file_slices")
    t.reads()


@fault("LAYOUT-7 TIME-5", "v9-cow-basic")
def base_file_of_no_instant(t: Specimen) -> None:
    """A group's newest base file has a time that is on no timeline."""
    first, second, _ = (commit.time for commit in t.sound.commits)
    t.files[t.base("lima", 0).replace(first, t.sound.commits[1].completion or second)] = t.files[t.base("lima", 0)]
    t.still_answers("file_slices")
    t.reads()


@fault("LAYOUT-13", "v6-cow-basic", "v9-cow-basic")
def losing_attempts(t: Specimen) -> None:
    """Two more base files have the instant of the committed one, with a lower and a higher write token."""
    for token in ("0-0-0", "999-999-999"):
        t.files[re.sub(r"_\d+-\d+-\d+_", f"_{token}_", t.base())] = t.files[t.base(index=0)]
    t.still_answers("file_slices")
    t.reads()


@fault("QUERY-9", "v6-cow-basic", "v9-cow-basic", "v8-mor-basic")
def base_file_removed(t: Specimen) -> None:
    """A group's newest base file is gone."""
    del t.files[t.base()]
    t.fails(INCONSISTENT, naming=t.base())


@fault("QUERY-9", "v9-cow-basic")
def partition_removed(t: Specimen) -> None:
    """A whole partition is gone."""
    t.files = {path: data for path, data in t.files.items() if not path.startswith("lima/")}
    t.fails(INCONSISTENT, mentions="lima")


@fault("BASE-3 QUERY-9", "v6-cow-basic", "v9-mor-basic")
def base_file_emptied(t: Specimen) -> None:
    """A group's newest base file is empty."""
    t.files[t.base()] = b""
    t.fails(MALFORMED, INCONSISTENT, naming=t.base())


@fault("BASE-3 QUERY-9", "v9-cow-basic")
def base_file_halved(t: Specimen) -> None:
    """A group's newest base file stops halfway."""
    t.halve(t.base())
    t.fails(MALFORMED, INCONSISTENT, naming=t.base())


@fault("QUERY-9", "v8-cow-basic")
def base_file_swapped(t: Specimen) -> None:
    """A group's newest base file has the bytes of its oldest, which decode but have another size."""
    assert len(t.files[t.base()]) != len(t.files[t.base(index=0)])
    t.files[t.base()] = t.files[t.base(index=0)]
    t.fails(INCONSISTENT, naming=t.base())


@fault("BASE-3", "v9-cow-basic")
def footer_length_too_large(t: Specimen) -> None:
    """A base file of the right size claims a footer of 2 GiB."""
    t.overwrite(t.base(), -8, b"\xff\xff\xff\x7f")
    t.fails(MALFORMED, naming=t.base())


@fault("BASE-3", "v6-cow-basic")
def pages_overwritten(t: Specimen) -> None:
    """A base file has the right size and a sound footer, but its pages are garbage."""
    data = t.files[t.base()]
    footer_start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    t.overwrite(t.base(), 4, b"\xff" * (footer_start - 4))
    t.fails(MALFORMED, naming=t.base())


@fault("BASE-3", "v6-cow-archived")
def archived_base_file_emptied(t: Specimen) -> None:
    """A live base file is empty, and no active commit records its size."""
    t.files[t.base()] = b""
    t.fails(MALFORMED, INCONSISTENT, naming=t.base())


@fault("QUERY-11", "v9-cow-basic")
def superseded_base_files_damaged(t: Specimen) -> None:
    """Of two superseded base files, one is gone and one is empty."""
    del t.files[t.base(index=0)]
    t.files[t.base(index=1)] = b""
    t.reads()


@fault("QUERY-11", "v8-mor-compaction")
def compacted_slice_removed(t: Specimen) -> None:
    """The base file and the log that a compaction merged are gone."""
    del t.files[t.base("", 0)], t.files[t.log("", 0)]
    t.reads()


@fault("QUERY-11", "v8-cow-overwrite")
def retired_groups_removed(t: Specimen) -> None:
    """The files of the groups that replace commits retired are gone."""
    del t.files[t.base("oslo", 0)], t.files[t.base("lima", 0)]
    t.reads()


@fault("QUERY-11", "v9-mor-failed-write-left")
def pending_files_halved(t: Specimen) -> None:
    """The base file and the log of a pending write stop halfway."""
    for file in t.sound.data_files:
        if file.instant == t.sound.writes[-1].time:
            t.halve(file.path)
    t.reads()
