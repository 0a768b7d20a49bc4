"""The list of recipes, and the releases, table versions and table types that each runs on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from conformance.recipes import case_files

if TYPE_CHECKING:
    from conformance.recipes.golden.table import Table

ARBITER = "1.1.1"
"""The release whose answer stands where releases disagree."""

NATIVE_VERSIONS = {"0.15.0": 6, "1.0.2": 8, "1.2.0": 9, ARBITER: 9}
"""The table version that each release writes by default. The arbiter comes last, to read every table."""


@dataclass(frozen=True)
class Target:
    """Who writes a table, and of which type and version."""

    release: str
    kind: str
    version: int


COW6, MOR6 = Target("0.15.0", "cow", 6), Target("0.15.0", "mor", 6)
COW8, MOR8 = Target("1.0.2", "cow", 8), Target("1.0.2", "mor", 8)
COW9, MOR9 = Target("1.1.1", "cow", 9), Target("1.1.1", "mor", 9)
COW9_BY_1_2, MOR9_BY_1_2 = Target("1.2.0", "cow", 9), Target("1.2.0", "mor", 9)
MOR6_BY_1_1 = Target("1.1.1", "mor", 6)

Build = Callable[["Table"], None]


@dataclass(frozen=True)
class Recipe:
    """One way to make one table."""

    build: Build
    target: Target

    @property
    def name(self) -> str:
        """Unique among recipes."""
        return f"v{self.target.version}-{self.target.kind}-{case_files.topic(self.build)}"


_RECIPES: list[Recipe] = []


def recipe(*targets: Target) -> Callable[[Build], Build]:
    """Registers a function that writes a table. Its docstring describes the case."""

    def register(build: Build) -> Build:
        _RECIPES.extend(Recipe(build, target) for target in targets)
        return build

    return register


def all_recipes() -> list[Recipe]:
    """Every recipe under `tables/`."""
    case_files.import_recipes("conformance.recipes.golden.tables")
    return _RECIPES
