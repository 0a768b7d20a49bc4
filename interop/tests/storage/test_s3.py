"""Tables on MinIO, reached directly or through an endpoint that misbehaves."""

import json
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

from interop.harness.compare import assert_same_rows
from interop.harness.program import ProgramError
from interop.harness.samples import plain_rows
from interop.harness.site import s3_environment
from interop.harness.workloads import assert_sound, creation, noise, upserted
from interop.servers.minio import ACCESS_KEY, BUCKET, SECRET_KEY, Reply
from interop.servers.proxy import start_proxy

BATCHES = [plain_rows(range(ts, ts + 9), ts) for ts in (1, 2, 3)]
LEASE = ".hoodie/.locks/table_lock.json"
MARK = ".hoodie_partition_metadata"

# Each value, and its folder under URL encoding.
AWKWARD = {
    "a/b": "a%2Fb",
    "x y": "x y",
    "50%": "50%25",
    "p%2Fq": "p%252Fq",
    "m=n": "m%3Dn",
    "R&D": "R&D",
    "9:30": "9%3A30",
    "US$": "US$",
    "1+1": "1+1",
    "Zoë": "Zoë",
    "": "__HIVE_DEFAULT_PARTITION__",
    None: "__HIVE_DEFAULT_PARTITION__",
}


@pytest.fixture
def through(on_s3, minio):
    """Gives the table as seen through an endpoint whose replies come from a function."""
    with ExitStack() as proxies:
        yield lambda answer: on_s3.with_environment(**s3_environment(proxies.enter_context(start_proxy(minio, answer))))


@pytest.mark.parametrize("url_encode", [False, True], ids=["raw", "encoded"])
@pytest.mark.parametrize("hive_style", [False, True], ids=["bare", "hive-style"])
def test_k5_awkward_partition_values(on_s3, on_disk, minio, prefix, hive_style, url_encode):
    def rows(ts):
        plain = plain_rows(range(len(AWKWARD)), ts)
        return plain.set_column(plain.column_names.index("region"), "region", pa.array(list(AWKWARD)))

    def folders():
        return {key.rpartition("/")[0] for key in minio.objects(prefix) if not key.startswith(".hoodie/")}

    table_type = "mor" if hive_style == url_encode else "cow"
    options = creation(table_type)
    options += ["-o", f"hoodie.datasource.write.hive_style_partitioning={hive_style}".lower()]
    options += ["-o", f"hoodie.datasource.write.partitionpath.urlencode={url_encode}".lower()]
    names = (encoded if url_encode or not value else value for value, encoded in AWKWARD.items())
    expected = {f"region={name}" if hive_style else name for name in names}

    on_disk.write(rows(1), *options)
    assert {mark.parent.relative_to(on_disk.url).as_posix() for mark in Path(on_disk.url).rglob(MARK)} == expected
    on_s3.write(rows(1), "--op", "insert", *options)
    assert folders() == expected
    first_files = {key for key in minio.objects(prefix) if key.endswith(".parquet")}
    assert len(first_files) == len(expected)
    for key, value in enumerate(AWKWARD):
        found = on_s3.read("--where", "region is null" if value is None else f"region = '{value}'")
        assert found["id"].to_pylist() == [key], value
    on_s3.write(rows(2))
    assert_same_rows(on_s3.read(), rows(2), "the upserted table")
    if table_type == "mor":
        on_s3.run("compact")
        assert_same_rows(on_s3.read("--read-optimized"), rows(2), "the compacted table")
    on_s3.write(rows(3), "--op", "delete")
    assert on_s3.read().num_rows == 0
    assert folders() == expected
    on_s3.run("clean", "--keep-versions", "1")
    assert not first_files & set(minio.objects(prefix))


def test_compact_and_clean_touch_only_the_tables_own_keys(on_s3, minio, prefix):
    neighbour = prefix.rstrip("/") + "2/"
    minio.put(f"{neighbour}north/kept.parquet", b"x")
    for batch in BATCHES:
        on_s3.write(batch, *creation("mor"))
        on_s3.run("compact")
    before = set(minio.objects(prefix))
    on_s3.run("clean", "--keep-commits", "1")
    assert any(key.endswith(".parquet") for key in before - set(minio.objects(prefix)))
    assert_same_rows(on_s3.read("--read-optimized"), upserted(BATCHES), "the table")
    assert_sound(on_s3)
    assert list(minio.objects(neighbour)) == ["north/kept.parquet"]


@pytest.mark.parametrize("version", ["6", "9"])
def test_restore_cluster_and_archive(on_s3, version):
    on_s3.write(BATCHES[0], *creation("mor"), "--table-version", version)
    first = on_s3.timeline()[0]["requested"]
    on_s3.run("savepoint", first)
    on_s3.write(BATCHES[2])
    on_s3.run("restore", first)
    assert_same_rows(on_s3.read(), BATCHES[0], "the restored table")
    on_s3.run("savepoint", first, "--delete")

    on_s3.run("cluster", "--sort-by", "note")
    for _ in range(3):
        on_s3.write(BATCHES[1])
    on_s3.run("compact")
    on_s3.run("clean", "--keep-commits", "1")
    limits = ["hoodie.cleaner.commits.retained=1", "hoodie.keep.min.commits=2", "hoodie.keep.max.commits=3"]
    on_s3.run("archive", *(f"--option={limit}" for limit in limits))
    assert first not in [instant["requested"] for instant in on_s3.timeline()]
    assert_same_rows(on_s3.read(), upserted(BATCHES[:2]), "the table")
    assert_sound(on_s3)


def test_s3a_with_a_profile_and_hadoops_folder_markers(on_s3, minio, prefix, tmp_path):
    endpoint = on_s3.environment["AWS_ENDPOINT_URL"]
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/config").write_text(f"[profile lab]\nendpoint_url = {endpoint}\n")
    keys = f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}"
    (tmp_path / ".aws/credentials").write_text(f"[lab]\n{keys}\n")
    # The endpoint is given here too, so that no mistake can send these requests elsewhere.
    environment = {"HOME": str(tmp_path), "AWS_PROFILE": "lab", "AWS_ENDPOINT_URL": endpoint}
    site = replace(on_s3, url=on_s3.url.replace("s3:", "s3a:"), environment=environment)
    for marker in ("", ".hoodie/", ".hoodie/.temp/"):
        minio.put(prefix + marker, b"")
    site.write(BATCHES[0], *creation("cow"))
    assert_same_rows(on_s3.read(), BATCHES[0], "the table")


def test_listings_of_many_pages(through):
    continued = []

    def short_pages(request):
        if "list-type" in request.query:
            request.query["max-keys"] = "2"
            continued.append("continuation-token" in request.query)
        return request.send()

    site = through(short_pages)
    for batch in BATCHES:
        site.write(batch, *creation("mor"))
    assert_same_rows(site.read(), upserted(BATCHES), "the table")
    assert any(continued)


@pytest.mark.parametrize("fault", ["busy", "cut-short"])
def test_reads_are_repeated_until_they_succeed(through, on_s3, fault):
    attempts = Counter()

    def answer(request):
        reply, name = request.send(), (request.method, request.path, str(request.query))
        attempts[name] += 1
        if attempts[name] > 1:
            return reply
        return Reply(503, [], b"") if fault == "busy" else replace(reply, body=reply.body[: len(reply.body) // 2])

    for batch in BATCHES[:2]:
        on_s3.write(batch, *creation("mor"))
    assert_same_rows(through(answer).read(), upserted(BATCHES[:2]), "the table")
    assert any(method == "GET" and ".log." in path and count > 1 for (method, path, _), count in attempts.items())


def losing_first_replies(instead):
    """Every change takes effect, but its first reply is replaced."""
    seen = set()

    def answer(request):
        reply = request.send()
        change = (request.method, request.path, str(request.query), str(request.headers), hash(request.body))
        if request.method in ("GET", "HEAD") or change in seen:
            return reply
        seen.add(change)
        return instead

    return answer


@pytest.mark.parametrize("instead", [None, Reply(503, [], b"")], ids=["hung-up", "503"])
def test_a_put_whose_reply_is_lost_is_recognised(through, on_s3, minio, prefix, instead):
    through(losing_first_replies(instead)).write(BATCHES[0], *creation("cow"))
    assert [(instant["action"], instant["state"]) for instant in on_s3.timeline()] == [("commit", "completed")]
    assert_same_rows(on_s3.read(), BATCHES[0], "the table")
    assert json.loads(minio.request("GET", f"/{BUCKET}/{prefix}{LEASE}").body)["expired"]


def test_a_large_file_goes_up_in_parts_and_comes_down_in_few_requests(through, minio, prefix):
    rows, ranges = noise(18_000), []
    through(losing_first_replies(None)).write(rows, *creation("cow"))
    [tag] = [tag for key, tag in minio.objects(prefix).items() if key.endswith(".parquet")]
    assert tag.endswith('-3"')

    def counting(request):
        if request.method == "GET" and request.path.endswith(".parquet"):
            ranges.append(request.headers["range"])
        return request.send()

    assert through(counting).read().sort_by("id").equals(rows)
    assert len(ranges) <= 45
    ranges.clear()
    assert through(counting).read("--columns", "id,ts,region").num_rows == rows.num_rows
    assert len(ranges) <= 3


@pytest.mark.parametrize("header", ["If-None-Match", "If-Match"])
def test_a_store_that_ignores_conditions_serves_only_a_declared_single_writer(through, on_s3, header):
    def careless(request):
        request.headers.pop(header.lower(), None)
        return request.send()

    on_s3.write(BATCHES[0], *creation("cow"))
    site = through(careless)
    with pytest.raises(ProgramError, match=rf"ignores conditional puts \({header}\).*single_writer"):
        site.write(BATCHES[1])
    assert_same_rows(site.read(), BATCHES[0], "the table after the refusal")
    site.write(BATCHES[1], "-o", "hoodie.write.concurrency.mode=single_writer")
    assert_same_rows(site.read(), upserted(BATCHES[:2]), "the table")


def test_a_lease_of_java_is_respected_until_it_ends(on_s3, minio, prefix):
    def lease(seconds):
        end = time.time() + seconds
        minio.put(prefix + LEASE, json.dumps({"expired": False, "validUntil": int(end * 1000), "owner": "j"}).encode())
        return end

    on_s3.write(BATCHES[0], *creation("cow"))
    lease(300)
    with pytest.raises(ProgramError, match=f"{LEASE}: another writer holds"):
        on_s3.write(BATCHES[1], "-o", "hoodie.write.lock.wait_time_ms=100")
    end = lease(3)
    on_s3.write(BATCHES[1])
    assert time.time() > end
    assert_same_rows(on_s3.read(), upserted(BATCHES[:2]), "the table")
