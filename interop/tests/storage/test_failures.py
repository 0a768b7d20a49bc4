"""Storage that refuses gives one clear error within the sites' time limit, and leaves the table as it was."""

import socket
import subprocess
from dataclasses import replace

import pytest

from interop.harness.compare import assert_same_rows
from interop.harness.program import ProgramError
from interop.harness.site import Site, s3_environment
from interop.harness.workloads import assert_sound, creation, noise
from interop.servers.daemon import LOOPBACK
from interop.servers.minio import BUCKET, SECRET_KEY, Reply
from interop.servers.proxy import start_proxy

FIRST, SECOND = noise(10), noise(20)
SECRET = "hush-hush"


def assert_write_fails(site, rows, *causes):
    with pytest.raises(ProgramError) as failure:
        site.write(rows)
    message = failure.value.stderr
    assert failure.value.status == 1, message
    assert len(message.splitlines()) == 1, message
    assert all(cause in message for cause in causes), message
    assert SECRET not in message
    assert SECRET_KEY not in message


@pytest.fixture
def small_disk(hudi, tmp_path):
    """A table with one commit on a file system of 2 MiB, in a mount namespace of its own."""
    script = 'mount -t tmpfs -o size=2m disk "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n", "this test needs user namespaces"
        launcher = ("nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials")
        site = Site(hudi, str(tmp_path / "orders"), launcher=launcher)
        site.write(FIRST, *creation("cow"))
        yield site


def shell(site, script, argument):
    return subprocess.run([*site.launcher, "sh", "-ec", script, argument], check=True, capture_output=True).stdout


def checksums(site):
    return shell(site, 'find "$0" -type f -exec cksum {} + | sort', site.url)


def test_a_disk_that_fills_during_the_write(small_disk):
    assert_write_fails(small_disk, noise(4000), small_disk.url, "No space left")
    assert_same_rows(small_disk.read(), FIRST, "the table")
    small_disk.write(SECOND)
    assert_same_rows(small_disk.read(), SECOND, "the table after a write that fits")
    assert_sound(small_disk)


def test_a_disk_that_is_full_already(small_disk, tmp_path):
    before = checksums(small_disk)
    shell(small_disk, '! head -c 4M /dev/zero > "$0/ballast"', tmp_path)
    assert_write_fails(small_disk, SECOND, small_disk.url, "No space left")
    assert checksums(small_disk) == before
    shell(small_disk, 'rm "$0/ballast"', tmp_path)
    small_disk.write(SECOND)
    assert_same_rows(small_disk.read(), SECOND, "the table once there is room")


def test_a_read_only_file_system(small_disk, tmp_path):
    before = checksums(small_disk)
    shell(small_disk, 'mount -o remount,bind,ro "$0"', tmp_path)
    assert_write_fails(small_disk, SECOND, small_disk.url, "Read-only file system")
    assert checksums(small_disk) == before
    assert_same_rows(small_disk.read(), FIRST, "the table")


def test_a_read_only_folder(on_disk):
    on_disk.write(FIRST, *creation("cow"))
    before = checksums(on_disk)
    shell(on_disk, 'chmod -R a-w "$0"', on_disk.url)
    # In a namespace of its own, even root is held to a file's permissions.
    site = replace(on_disk, launcher=("unshare", "--user"))
    assert_write_fails(site, SECOND, site.url, "Permission denied")
    assert_same_rows(site.read(), FIRST, "the table")
    shell(on_disk, 'chmod -R u+w "$0"', on_disk.url)
    assert checksums(on_disk) == before


@pytest.fixture
def untouched(on_s3, minio, prefix):
    """A table on S3 whose objects must be the same after the test."""
    on_s3.write(FIRST, *creation("cow"))
    before = minio.objects(prefix)
    yield on_s3
    assert minio.objects(prefix) == before


def test_wrong_keys(untouched):
    for settings, cause in [
        ({"AWS_SECRET_ACCESS_KEY": SECRET}, "SignatureDoesNotMatch"),
        ({"AWS_ACCESS_KEY_ID": "nobody"}, "InvalidAccessKeyId"),
        ({"AWS_SESSION_TOKEN": SECRET}, "token"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no AWS credentials"),
    ]:
        assert_write_fails(untouched.with_environment(**settings), SECOND, untouched.url.rstrip("/"), cause)


def test_keys_in_the_url_are_refused_and_not_repeated(untouched):
    with pytest.raises(ProgramError, match="credentials belong in the environment") as failure:
        replace(untouched, url=untouched.url.replace("://", f"://me:{SECRET}@")).write(SECOND)
    assert SECRET not in failure.value.stderr


def test_a_missing_bucket(on_s3):
    assert_write_fails(replace(on_s3, url=on_s3.url.replace(BUCKET, "absent", 1)), FIRST, "absent", "NoSuchBucket")


def test_keys_that_may_only_read(untouched, minio):
    denied = Reply(403, [], f"<Error><Code>AccessDenied</Code><Token>{SECRET}</Token></Error>".encode())
    with start_proxy(minio, lambda request: request.send() if request.method in ("GET", "HEAD") else denied) as port:
        site = untouched.with_environment(**s3_environment(port))
        assert_write_fails(site, SECOND, "AccessDenied", "check the credentials")
        assert_same_rows(site.read(), FIRST, "the table")


def test_an_upload_that_is_refused_half_way_leaves_no_parts(on_s3, minio):
    full = Reply(400, [], b"<Error><Code>QuotaExceeded</Code></Error>")
    uploads = set()

    def answer(request):
        if "partNumber" in request.query:
            uploads.add((request.path, request.query["uploadId"]))
        return full if request.query.get("partNumber") == "2" else request.send()

    on_s3.write(FIRST, *creation("cow"))
    with start_proxy(minio, answer) as port:
        assert_write_fails(on_s3.with_environment(**s3_environment(port)), noise(9000), ".parquet", "QuotaExceeded")
    [(path, upload)] = uploads
    assert b"NoSuchUpload" in minio.request("GET", path, [("uploadId", upload)]).body
    assert_same_rows(on_s3.read(), FIRST, "the table")
    assert_sound(on_s3)


@pytest.fixture
def closed_port():
    """A socket that holds a loopback port, and does not listen on it."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield held


def test_an_endpoint_that_refuses_connections(untouched, closed_port):
    port = closed_port.getsockname()[1]
    assert_write_fails(untouched.with_environment(**s3_environment(port)), SECOND, f"{LOOPBACK}:{port}", "refused")


def test_an_endpoint_that_never_answers(untouched, closed_port):
    closed_port.listen()
    port = closed_port.getsockname()[1]
    site = untouched.with_environment(**s3_environment(port), AWS_TIMEOUT="200ms")
    assert_write_fails(site, SECOND, f"{LOOPBACK}:{port}", "timed out")


def test_a_name_node_that_refuses_connections(hudi, closed_port):
    site = Site(hudi, f"hdfs://{LOOPBACK}:{closed_port.getsockname()[1]}/orders")
    assert_write_fails(site, FIRST, site.url, "refused")
