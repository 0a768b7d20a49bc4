"""Sound tables, and queries that cannot be answered."""

from conformance.recipes.invalid import fault
from conformance.recipes.invalid.specimen import INVALID_INPUT, UNSUPPORTED, Specimen


@fault("QUERY-5", "v6-cow-basic", "v9-mor-basic")
def as_of_before_first_commit(t: Specimen) -> None:
    """Time travel to before the table began. The error names the first commit."""
    request = {"query": "snapshot", "as_of": "20000101000000000"}
    t.fails(INVALID_INPUT, mentions=t.sound.commits[0].time, request=request)


@fault("QUERY-5", "v6-cow-cleaned", "v9-cow-cleaned")
def as_of_cleaned_commit(t: Specimen) -> None:
    """Time travel to a commit whose base file has been cleaned."""
    assert all(file.instant != t.sound.commits[0].time for file in t.sound.base_files)
    t.fails(INVALID_INPUT, request={"query": "snapshot", "as_of": t.sound.commits[0].time})


@fault("QUERY-5 QUERY-6", "v9-cow-cleaned")
def until_cleaned_commit(t: Specimen) -> None:
    """An incremental query that ends at a commit whose base file has been cleaned."""
    request = {"query": "incremental", "since": "20000101000000000", "until": t.sound.commits[0].completion}
    t.fails(INVALID_INPUT, request=request)


@fault("QUERY-7", "v6-cow-no-meta-fields", "v9-mor-no-meta-fields")
def incremental_without_meta_fields(t: Specimen) -> None:
    """An incremental query on a table whose rows do not say when they were written."""
    t.fails(UNSUPPORTED, INVALID_INPUT, request={"query": "incremental", "since": t.sound.commits[0].time})
