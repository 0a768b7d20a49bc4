"""Finds the Spark bundle of a Java Hudi release, fetching it with Maven once."""

import subprocess
from pathlib import Path

ARTIFACT = "hudi-spark3.5-bundle_2.12"


def bundle(release: str) -> Path:
    """Return the bundle's path in the user's Maven repository."""
    repository = Path.home() / ".m2" / "repository"
    jar = repository / "org/apache/hudi" / ARTIFACT / release / f"{ARTIFACT}-{release}.jar"
    if not jar.exists():
        name = f"org.apache.hudi:{ARTIFACT}:{release}"
        options = [f"-Dmaven.repo.local={repository}", "-Dtransitive=false", f"-Dartifact={name}"]
        try:
            subprocess.run(["mvn", "-q", "-B", "dependency:get", *options], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise RuntimeError(f"cannot fetch {name} with Maven: {error}") from error
    return jar
