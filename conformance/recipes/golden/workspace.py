"""The folder in which tables and raw answers wait between the steps of making cases."""

import shutil
import tempfile
from pathlib import Path

# Plans and rollback metadata hold absolute paths, so this name ends up inside the tables.
ROOT = Path(tempfile.gettempdir()) / "hudi-golden"
WRITING = ROOT / "tables"
KEPT = ROOT / "kept"


def answers_path(case: str, release: str) -> Path:
    """Where one release's raw answers for a kept table are."""
    return KEPT / case / f"answers-{release}.json"


def copy_as_git_would(source: Path, destination: Path) -> None:
    """Copies a table without checksum files, empty folders or modification times."""
    for path in source.rglob("*"):
        if path.is_file() and path.suffix != ".crc":
            copy = destination / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
