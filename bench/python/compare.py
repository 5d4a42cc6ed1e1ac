"""Times the Python package beside lupa, and prints a JSON list of [name, our microseconds, lupa's]."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lupa import lua54

import moonpen

LIMITS = moonpen.Limits(actions=None, memory=2**28, output=2**28)
CALLS = 20_000


class Row(NamedTuple):
    """Each side does so many operations, and gives `expected`."""

    name: str
    operations: int
    expected: Any
    ours: Callable[[], Any]
    theirs: Callable[[], Any]


def repeat(count: int, function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    def work() -> Any:
        for _ in range(count - 1):
            function(*arguments)
        return function(*arguments)

    return work


def add(a: int, b: int) -> int:
    return a + b


def plain(value: Any) -> Any:
    """What it takes to get plain data out of lupa, whose tables are proxies."""
    if lua54.lua_type(value) != "table":
        return value
    if len(value):
        return [plain(item) for item in value.values()]
    return {key: plain(item) for key, item in value.items()}


def calls() -> Iterator[Row]:
    yield Row(
        "fresh",
        500,
        42,
        repeat(500, lambda: moonpen.Sandbox().run("return 6 * 7")),
        repeat(500, lambda: lua54.LuaRuntime().execute("return 6 * 7")),
    )

    def with_tool() -> Any:
        lua = lua54.LuaRuntime()
        lua.globals().add = add
        return lua.execute("return add(40, 2)")

    ours = repeat(500, lambda: moonpen.Sandbox(tools=[add]).run("return add(40, 2)"))
    yield Row("fresh/tool", 500, 42, ours, repeat(500, with_tool))

    sandbox, lua = moonpen.Sandbox(tools=[add], limits=LIMITS), lua54.LuaRuntime()
    lua.globals().add = add
    code = "return function(a, b) return a + b end"
    ours, theirs = repeat(CALLS, sandbox.run(code), 40, 2), repeat(CALLS, lua.execute(code), 40, 2)
    yield Row("python_to_script", CALLS, 42, ours, theirs)

    code = f"local n = 0 for i = 1, {CALLS} do n = add(n, 1) end return n"
    yield Row("script_to_python", CALLS, CALLS, repeat(1, sandbox.run, code), repeat(1, lua.execute, code))

    def apply(function: Callable[[int], int], n: int) -> int:
        return function(n)

    sandbox["apply"] = lua.globals().apply = apply
    code = f"local n, f = 0, function(n) return n + 1 end for i = 1, {CALLS} do n = apply(f, n) end return n"
    yield Row("callback", CALLS, CALLS, repeat(1, sandbox.run, code), repeat(1, lua.execute, code))


def data(size: str, records: int, count: int) -> Iterator[Row]:
    sandbox, lua = moonpen.Sandbox(limits=LIMITS), lua54.LuaRuntime()
    rows = [{"id": n, "name": f"item {n}", "price": n / 4, "tags": ["a", "b"]} for n in range(records)]
    code = "return function(given) rows = given return #given end, function() return rows end"
    (put, get), (their_put, their_get) = sandbox.run(code), lua.execute(code)
    theirs = repeat(count, lambda: their_put(lua.table_from(rows, recursive=True)))
    yield Row(f"data_in/{size}", count, records, repeat(count, put, rows), theirs)
    yield Row(f"data_out/{size}", count, rows, repeat(count, get), repeat(count, lambda: plain(their_get())))


def measure(row: Row, rounds: int) -> list[Any]:
    best = [float("inf")] * 2
    for _ in range(rounds):
        for side, work in enumerate([row.ours, row.theirs]):
            start = time.perf_counter()
            result = work()
            best[side] = min(best[side], (time.perf_counter() - start) * 1e6 / row.operations)
            if result != row.expected:
                sys.exit(f"{row.name} gave a wrong result")
    return [row.name, *best]


def main() -> None:
    rounds = int(sys.argv[1])
    groups = [(calls(), 10), (data("small", 3, 2000), 3), (data("large", 50_000, 1), 1)]
    print(json.dumps([measure(row, rounds * more) for rows, more in groups for row in rows]))


if __name__ == "__main__":
    main()
