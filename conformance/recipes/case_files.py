"""Writes a case's directory, and finds the recipes in a package."""

import importlib
import inspect
import pkgutil
import shutil
from collections.abc import Callable
from pathlib import Path

from conformance.runner import jsonio
from conformance.runner.jsonio import Json
from conformance.runner.judge.table import Files


def write_case(directory: Path, described: Json, table: Files, checks: dict[str, list[Json]]) -> None:
    """Replaces whatever the directory held. `checks` are by op."""
    shutil.rmtree(directory, ignore_errors=True)
    jsonio.store(directory / "case.json", described)
    for op, of_op in checks.items():
        jsonio.store(directory / "expected" / f"{op}.json", of_op)
    for path, content in table.items():
        file = directory / "table" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


def import_recipes(package: str) -> None:
    """Imports every module of a package, so that their decorators register the recipes."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")


def about(recipe: Callable[..., object]) -> str:
    """A recipe's docstring, on one line."""
    return " ".join((inspect.getdoc(recipe) or "").split())


def topic(recipe: Callable[..., object]) -> str:
    """A recipe's name, as the last part of the names of its cases."""
    return recipe.__name__.replace("_", "-")


def source(recipe: Callable[..., object]) -> str:
    """Where a recipe's code is."""
    return f"{recipe.__module__}.{recipe.__name__}"
