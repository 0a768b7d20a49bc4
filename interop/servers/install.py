"""Finds MinIO and Hadoop, fetching them once from conda-forge and Maven."""

import os
import shutil
import subprocess
from pathlib import Path

_HOME = Path(__file__).parents[2] / "target/servers"
_MINIO = "minio-server=2025.01.20.14.49.07"
_HADOOP_VERSION = "3.4.1"
_HADOOP_ARTIFACTS = ("hadoop-hdfs", "hadoop-hdfs-client", "hadoop-common")


def minio_program() -> Path:
    """Return the program that MINIO_BIN names, by default conda-forge's."""
    if named := os.environ.get("MINIO_BIN"):
        return Path(named)
    program = _HOME / "minio/bin/minio"
    if not program.exists():
        installer = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
        if installer is None:
            raise RuntimeError("MinIO is needed: install micromamba or conda to fetch it, or name it in MINIO_BIN")
        channel = ["--override-channels", "-c", "conda-forge"]
        _fetch(_MINIO, [installer, "create", "-q", "-y", "-p", str(_HOME / "minio"), *channel, _MINIO])
    return program


def hadoop_jars() -> Path:
    """Return a folder with the jars of HDFS."""
    home = _HOME / f"hadoop-{_HADOOP_VERSION}"
    if not (home / "jars").exists():
        dependencies = "".join(
            f"<dependency>{_coordinates('org.apache.hadoop', artifact, _HADOOP_VERSION)}</dependency>"
            for artifact in _HADOOP_ARTIFACTS
        )
        home.mkdir(parents=True, exist_ok=True)
        (home / "pom.xml").write_text(
            f"<project><modelVersion>4.0.0</modelVersion>{_coordinates('test', 'hdfs', '0')}"
            f"<dependencies>{dependencies}</dependencies></project>"
        )
        options = ["-DincludeScope=runtime", f"-DoutputDirectory={home / 'partial'}"]
        _fetch("Hadoop", ["mvn", "-q", "-B", "-f", str(home / "pom.xml"), "dependency:copy-dependencies", *options])
        (home / "partial").rename(home / "jars")
    return home / "jars"


def _coordinates(group: str, artifact: str, version: str) -> str:
    return f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"


def _fetch(name: str, command: list[str]) -> None:
    try:
        subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise RuntimeError(f"cannot fetch {name}: {error}") from error
