"""A copy of a table holds plans with the original's absolute paths. Running them must not touch the original."""

from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from interop.harness.compare import assert_same_rows
from interop.harness.samples import plain_rows
from interop.harness.workloads import assert_sound, creation, upserted
from interop.servers.minio import BUCKET, Minio

BATCHES = [plain_rows(range(ts, ts + 9), ts) for ts in range(1, 5)]


@dataclass(frozen=True)
class Files:
    """The files of tables on disk or on S3, reached without the program."""

    minio: Minio

    def read(self, site):
        if not site.url.startswith("s3:"):
            found = (path for path in Path(site.url).rglob("*") if path.is_file())
            return {path.relative_to(site.url).as_posix(): path.read_bytes() for path in found}
        prefix = site.url.removeprefix(f"s3://{BUCKET}/")
        return {key: self.minio.request("GET", f"/{BUCKET}/{prefix}{key}").body for key in self.minio.objects(prefix)}

    def table(self, beside, name, files):
        """Make a table of `files` beside another."""
        site = replace(beside, url=beside.url.replace("/orders", f"/{name}"))
        for path, content in files.items():
            if site.url.startswith("s3:"):
                self.minio.put(site.url.removeprefix(f"s3://{BUCKET}/") + path, content)
            else:
                Path(site.url, path).parent.mkdir(parents=True, exist_ok=True)
                Path(site.url, path).write_bytes(content)
        return site


@pytest.fixture
def files(minio):
    return Files(minio)


@pytest.mark.parametrize("service", ["clean", "rollback"])
def test_a_pending_plan_deletes_the_copys_files_and_not_the_originals(site, files, service):
    for batch in BATCHES[:-1]:
        site.write(batch, *creation("cow"))
    before = files.read(site)
    site.run(service, *(["--keep-commits", "1"] if service == "clean" else [site.timeline()[-1]["requested"]]))
    after, rows = files.read(site), site.read()
    planned = {path for path in before.keys() - after.keys() if path.endswith(".parquet")}
    plan = {path: content for path, content in after.items() if path.endswith(f".{service}.requested")}
    assert planned
    assert any(site.url.encode() in content for content in plan.values())

    files.table(site, "orders", {path: before[path] for path in planned})
    original = files.read(site)
    # The copy is made just before the first data file goes. By then a rollback has taken away its commit.
    left = {path: content for path, content in before.items() if path in after or not path.endswith(".commit")}
    copy = files.table(site, "copy", left | plan)
    copy.write(BATCHES[-1])

    assert files.read(site) == original
    assert not planned & files.read(copy).keys()
    assert_same_rows(copy.read(), upserted([rows, BATCHES[-1]]), "the copy")
    assert_sound(copy)


def test_a_pending_clustering_replaces_the_copys_files_and_not_the_originals(site, files):
    site.write(BATCHES[0], *creation("cow"))
    site.run("cluster", "--sort-by", "note", "--plan-only")
    original = files.read(site)
    copy = files.table(site, "copy", original)
    copy.run("cluster", "--run-only")
    copy.write(BATCHES[1])
    copy.run("clean", "--keep-versions", "1")

    assert files.read(site) == original
    assert not [path for path in original.keys() & files.read(copy).keys() if path.endswith(".parquet")]
    assert_same_rows(copy.read(), upserted(BATCHES[:2]), "the copy")
    assert_sound(copy)
