"""Faults in `hoodie.properties`."""

from conformance.recipes.invalid import fault
from conformance.recipes.invalid.specimen import INCONSISTENT, INVALID_INPUT, MALFORMED, UNSUPPORTED, Specimen
from conformance.runner.judge.table import PROPERTIES

BACKUP = PROPERTIES + ".backup"
ODD_SYNTAX = b"""\
! a comment that ends in a backslash \\
hoodie.table.version : 9\r
hoodie.table.type=COPY_ON_WRITE
   hoodie.table.type   MERGE_\\
      ON_READ

hoodie.table.ordering\\.fields=\\u0074s
note=caf\xe9
"""


@fault("PROP-1", "v9-mor-order-by-long-zero")
def properties_in_odd_syntax(t: Specimen) -> None:
    """Other separators, a continued line, escapes, a repeated key and a Latin-1 byte."""
    for key in ("version", "type", "ordering.fields"):
        t.set_property(f"hoodie.table.{key}", None)
    t.files[PROPERTIES] += ODD_SYNTAX
    t.reads()


@fault("PROP-2", "v6-cow-basic")
def only_backup_properties(t: Specimen) -> None:
    """An update of the properties died after deleting the original."""
    t.files[BACKUP] = t.files.pop(PROPERTIES)
    t.reads()


@fault("PROP-2", "v9-mor-basic")
def empty_properties_with_backup(t: Specimen) -> None:
    """An update of the properties died after creating the new file."""
    t.files[BACKUP], t.files[PROPERTIES] = t.files[PROPERTIES], b""
    t.reads()


@fault("PROP-2", "v8-cow-basic")
def wrong_checksum_with_backup(t: Specimen) -> None:
    """The original has a wrong checksum and a wrong version, and the backup is sound."""
    t.files[BACKUP] = t.files[PROPERTIES]
    t.set_property("hoodie.table.checksum", "1")
    t.set_property("hoodie.table.version", "99")
    t.reads()


@fault("PROP-2", "v9-cow-basic")
def stale_backup(t: Specimen) -> None:
    """A backup with another version lies beside a usable original."""
    t.files[BACKUP] = t.files[PROPERTIES].replace(b"hoodie.table.version=9", b"hoodie.table.version=99")
    t.reads()


@fault("PROP-2", "v6-cow-basic")
def no_checksum(t: Specimen) -> None:
    """The properties have no checksum."""
    t.set_property("hoodie.table.checksum", None)
    t.reads()


@fault("PROP-3", "v9-cow-basic")
def no_properties(t: Specimen) -> None:
    """Neither the properties nor a backup exist."""
    del t.files[PROPERTIES]
    t.fails(INVALID_INPUT)


@fault("PROP-3", "v6-cow-basic")
def properties_emptied(t: Specimen) -> None:
    """The properties are empty, with no backup."""
    t.files[PROPERTIES] = b""
    t.fails(MALFORMED, naming=PROPERTIES)


@fault("PROP-2 PROP-3", "v9-cow-basic")
def wrong_checksum(t: Specimen) -> None:
    """The checksum is wrong, with no backup."""
    t.set_property("hoodie.table.checksum", "1")
    t.fails(MALFORMED, naming=PROPERTIES)


@fault("PROP-3", "v9-cow-basic")
def no_table_version(t: Specimen) -> None:
    """The properties state no table version."""
    t.set_property("hoodie.table.version", None)
    t.fails(MALFORMED, naming=PROPERTIES)


@fault("QUERY-9", "v9-mor-order-by-long-zero")
def properties_cut_short(t: Specimen) -> None:
    """The properties end within the ordering field's key. The name, the version and the checksum survive."""
    t.files[PROPERTIES] = t.files[PROPERTIES].partition(b".ordering.fields")[0]
    assert all(key in t.files[PROPERTIES] for key in (b"table.name=", b"table.version=", b"table.checksum="))
    t.reads_or_fails(MALFORMED, INCONSISTENT, naming=PROPERTIES)


@fault("PROP-4", "v9-cow-basic")
def unknown_table_version(t: Specimen) -> None:
    """The table version is 99."""
    t.set_property("hoodie.table.version", "99")
    t.fails(UNSUPPORTED)


@fault("PROP-5", "v9-mor-order-by-long-zero")
def old_spelling_of_ordering(t: Specimen) -> None:
    """A version 9 table names its ordering field with the key of version 6."""
    t.set_property("hoodie.table.ordering.fields", None)
    t.set_property("hoodie.table.precombine.field", "ts")
    t.reads()


@fault("PROP-5", "v6-mor-event-time-payload")
def both_spellings_of_ordering(t: Specimen) -> None:
    """The two keys for the ordering field disagree, and an unknown key is present."""
    t.set_property("hoodie.table.ordering.fields", "ts")
    t.set_property("hoodie.table.precombine.field", "id")
    t.set_property("hoodie.table.unheard.of", "true")
    t.reads()


@fault("PROP-6", "v9-mor-late-log-archived")
def timeline_folders_renamed(t: Specimen) -> None:
    """The timeline and the archive are in folders that the properties name."""
    t.set_property("hoodie.timeline.path", "actions")
    for key in ("hoodie.timeline.history.path", "hoodie.archivelog.folder"):
        t.set_property(key, "past")
    t.files = {p.replace("/timeline/", "/actions/").replace("/history/", "/past/"): d for p, d in t.files.items()}
    t.still_answers("timeline")
    t.reads()


@fault("PROP-7", "v9-cow-basic")
def unknown_table_format(t: Specimen) -> None:
    """`hoodie.table.format` names a format that nobody has."""
    t.set_property("hoodie.table.format", "unheard-of")
    t.fails(UNSUPPORTED)


@fault("PROP-7", "v6-cow-basic")
def orc_base_files(t: Specimen) -> None:
    """The base files are said to be ORC, and are not. A reader of Parquet alone must not see an empty table."""
    t.set_property("hoodie.table.base.file.format", "ORC")
    t.files = {path.replace(".parquet", ".orc"): data.replace(b".parquet", b".orc") for path, data in t.files.items()}
    t.fails(UNSUPPORTED, MALFORMED, INCONSISTENT)
