"""Equality is as the README defines it."""

from typing import Any

import pytest

from conformance.runner.compare import difference
from conformance.runner.jsonio import Json

POINT = {"struct": [{"name": "x", "type": "int"}, {"name": "y", "type": "int"}]}


def answer(kind: Any, *values: Any) -> Json:
    return {"schema": [{"name": "v", "type": kind}], "rows": [{"v": value} for value in values]}


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("decimal(9,2)", "1.50", "1.5"),
        ("float", "0.10000000149011612", "0.1"),
        ("double", "NaN", "NaN"),
        ("double", "1e3", "1000.0"),
        ("binary", "00FF", "00ff"),
        ("timestamp", "2031-03-04T05:06:07.120000Z", "2031-03-04T05:06:07.12Z"),
        ({"map": "int"}, {"a": 1, "b": 2}, {"b": 2, "a": 1}),
    ],
)
def test_equal_values(kind: Any, one: Any, other: Any) -> None:
    assert difference("read", answer(kind, one), answer(kind, other)) is None


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("long", "9007199254740993", "9007199254740992"),
        ("long", "1", 1),
        ("int", 1, True),
        ("boolean", True, 1),
        ("double", "0.10000000149011612", "0.1"),
        ("double", "0.0", "-0.0"),
        ("float", "1", "1e999x"),
        ("decimal(38,10)", "9" * 28 + ".0000000001", "9" * 28 + ".0000000002"),
        ("string", "", None),
        ("date", "2031-03-04", "2031-13-04"),
        ("timestamp", "2031-03-04T05:06:07.000001Z", "2031-03-04T05:06:07Z"),
        ("timestamp", "2031-03-04T05:06:07Z", "2031-03-04T05:06:07"),
        ({"list": "int"}, [], None),
        ({"list": "int"}, [1, 2], [2, 1]),
        (POINT, {"x": None, "y": None}, None),
        (POINT, {"x": 1, "y": None}, {"x": 1}),
    ],
)
def test_unequal_values(kind: Any, one: Any, other: Any) -> None:
    assert difference("read", answer(kind, one), answer(kind, other))


def test_rows_are_a_multiset() -> None:
    assert difference("read", answer("int", 1, 2), answer("int", 2, 1)) is None
    assert difference("read", answer("int", 1, 2), answer("int", 1, 2, 2)) == '1 unexpected rows: {"v": 2}'
    assert difference("read", answer("int", 1, 1), answer("int", 1)) == '1 missing rows: {"v": 1}'


def test_types_count_and_the_order_of_fields_does_not() -> None:
    assert difference("read", answer(POINT), answer({"struct": POINT["struct"][::-1]})) is None
    assert difference("read", answer("int"), answer("long")) == "column v: expected int, got long"


def test_instants_are_compared_in_order() -> None:
    instants = [{"requested": "1", "completed": None}, {"requested": "2"}]
    assert difference("timeline", {"instants": instants}, {"instants": [{"requested": "1"}, instants[1]]}) is None
    assert difference("timeline", {"instants": instants}, {"instants": instants[::-1]})
    assert difference("timeline", {"instants": instants}, {"instants": instants[:1]})


def test_slices_may_come_in_any_order_but_their_logs_may_not() -> None:
    slices = [{"file_id": "a", "log_files": ["1", "2"]}, {"file_id": "b", "log_files": []}]
    swapped = [{"file_id": "a", "log_files": ["2", "1"]}, slices[1]]
    assert difference("file_slices", {"slices": slices}, {"slices": slices[::-1]}) is None
    assert difference("file_slices", {"slices": slices}, {"slices": swapped})


@pytest.mark.parametrize("actual", [None, [], {}, {"schema": None, "rows": []}, answer("int") | {"rows": {}}])
def test_an_answer_of_the_wrong_shape_differs(actual: Any) -> None:
    assert difference("read", answer("int"), actual)
