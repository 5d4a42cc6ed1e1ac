from __future__ import annotations

import concurrent.futures
import functools
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Literal, TypedDict

import pytest

import moonpen
from moonpen import Capability, Limits, Sandbox, Tools, expose, tool


class Hit(TypedDict):
    title: str
    score: float


def search(query: str, limit: int = 10, *, order: Literal["new", "top"] = "new") -> list[Hit]:
    """Searches the catalogue."""
    return [{"title": f"{query} {limit} {order}", "score": 1.0}]


def test_signatures_and_docstrings_become_the_api_text():
    text = Sandbox(tools={"shop.search": search}).api_text()
    for part in [
        "shop.search",
        "query: string",
        "limit",
        '"new"|"top"',
        "title: string",
        "Searches the catalogue.",
    ]:
        assert part in text
    assert "---@param query string" in Tools([search]).stubs()


@pytest.mark.parametrize(
    ("arguments", "title"),
    [("'a'", "a 10 new"), ("'a', 2.0", "a 2 new"), ("'a', nil, {order = 'top'}, 'extra'", "a 10 top")],
)
def test_nil_leaves_a_default_and_keywords_come_in_a_table(arguments, title):
    assert Sandbox(tools=[search]).run(f"return search({arguments})[1].title") == title


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "bad argument #1 'query' to 'search' (string expected, got nil)"),
        (r"'\xff'", "bad argument #1 'query' to 'search' (string is not UTF-8)"),
        ("'a', 1.5", "bad argument #2 'limit' to 'search' (number has no integer representation)"),
        ("'a', 1, {sort = 1}", "bad argument #3 'options' to 'search' (there is no option 'sort')"),
    ],
)
def test_a_script_is_told_which_argument_does_not_fit(arguments, message):
    code = f"local _, error = pcall(function() search({arguments}) end) return error.code, error.message"
    assert Sandbox(tools=[search]).run(code) == ("INVALID_ARGUMENT", message)


def test_annotations_settle_what_lua_leaves_open():
    def take(rows: list[list[float]], index: dict[int, bytes], either: float | int | None, unknown: Missing):  # noqa: F821
        return repr((rows, index, either, unknown))

    assert (
        Sandbox(tools=[take]).run("return take({{}, {1}}, {'a'}, 1, {})") == "([[], [1.0]], {1: b'a'}, 1, {})"
    )


def test_a_default_in_the_middle_is_kept():
    sandbox = Sandbox(
        tools={"f": lambda a=1, b=2, c=3: [a, b, c], "count": lambda *all: len(all), "max": max}
    )
    assert sandbox.run("return f(nil, 5), count(nil, nil), max(1, 7)") == ([1, 5, 3], 2, 7)


def test_a_tuple_is_a_list_unless_it_is_unpacked():
    sandbox = Sandbox(tools={"one": divmod, "two": tool(divmod, unpack=True)})
    assert sandbox.run("return one(7, 2), two(7, 2)") == ([3, 1], 3, 1)


def test_a_tools_exception_is_the_cause():
    def fail():
        raise KeyError("row 7")

    with pytest.raises(moonpen.HostError) as caught:
        Sandbox(tools=[fail]).run("fail()")
    assert caught.value.__cause__.args == ("row 7",)
    assert caught.value.__cause__.__traceback__ is not None


def test_a_tool_error_is_shown_to_the_script():
    def weather(city):
        raise moonpen.ToolError(f"there is no {city}", "INVALID_ARGUMENT")

    code = "local _, error = pcall(weather, 'Atlantis') return error.code, error.message"
    assert Sandbox(tools=[weather]).run(code) == ("INVALID_ARGUMENT", "there is no Atlantis")


def test_a_function_keeps_its_identity_both_ways():
    items = Tools([search])
    sandbox = Sandbox(tools=items, globals={"again": search, "a": Player("x").greet})
    assert sandbox.run("return search == again") and sandbox["search"] is search


@tool(capability="mail", scoped_by="domain")
def send(domain: str, text: str = "") -> str:
    return domain


MAIL = Tools([send], capabilities=[Capability("mail", "Send mail", risk="high", scoped=True)])


def test_a_tool_works_only_within_its_grant():
    sandbox = Sandbox(tools=MAIL)
    attempt = "local ok, result = pcall(send, ...) return ok and result or result.code"
    assert sandbox.run(attempt, "a.example") == "CAPABILITY_DENIED"
    sandbox.grant("mail=a.example")
    assert [sandbox.run(attempt, to) for to in ["a.example", "b.example"]] == [
        "a.example",
        "CAPABILITY_DENIED",
    ]
    assert len(sandbox.take_activity()) == 2
    assert send("from Python") == "from Python"


def test_a_revocation_holds_in_the_middle_of_a_call():
    sandbox = Sandbox(tools=MAIL, allow=["mail"], globals={"revoke": lambda: sandbox.revoke("mail")})
    with pytest.raises(moonpen.CapabilityDenied):
        sandbox.run("send 'a' revoke() send 'a'")


def test_mistakes_in_setting_up_are_named():
    with pytest.raises(moonpen.InvalidArgument, match="no capability 'mail'"):
        Tools([send])
    with pytest.raises(moonpen.InvalidArgument, match="<lambda>"):
        Tools([lambda: 1])
    with pytest.raises(TypeError, match="callable"):
        Tools({"limit": 3})
    with pytest.raises(TypeError, match="capabilty"):
        tool(capabilty="mail")


@expose("name", "greet", "rank", writable=["health"])
@dataclass
class Player:
    """Someone in the game."""

    name: str
    health: int = 10
    password: str = "hunter2"

    def greet(self, other: Player) -> str:
        return f"{self.name} greets {other.name}"

    @property
    def rank(self) -> int:
        return self.health // 5


@expose("ban")
class Admin(Player):
    def ban(self):
        return "banned"


def test_an_object_shows_its_listed_members():
    ada, bo = Player("Ada"), Admin("Bo")
    code = "local a, b = ... a.health = 20 return a.rank, a:greet(b), b:ban(), a.ban, a.password, a"
    *found, same = Sandbox().run(code, ada, bo)
    assert found == [4, "Ada greets Bo", "banned", None, None]
    assert same is ada and ada.health == 20
    assert "Someone in the game." in Tools([], classes=[Player]).api_text()


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("a.name = 'Eve'", moonpen.AccessDenied),
        ("a.health = 'full'", moonpen.InvalidArgument),
        ("a:greet(day)", moonpen.InvalidArgument),
        ("b.ban(a)", moonpen.InvalidArgument),
    ],
)
def test_an_object_is_used_only_as_it_was_listed(code, error):
    ada = Player("Ada")
    with pytest.raises(error):
        Sandbox(globals={"a": ada, "b": Admin("Bo"), "day": moonpen.Exposed(date.min, "year")}).run(code)
    assert ada == Player("Ada")


def test_an_object_of_any_class_can_be_exposed():
    day = date(2030, 1, 2)
    wide, narrow = moonpen.Exposed(day, "year", "isoformat"), moonpen.Exposed(day, "day")
    code = "local wide, narrow = ... return wide.year, wide:isoformat(), narrow.year, narrow"
    assert Sandbox().run(code, wide, narrow) == (2030, "2030-01-02", None, day)


def each(items: list, visit: Callable) -> list:
    return [visit(item) for item in items]


def test_a_tool_calls_back_to_any_depth_within_reason():
    sandbox = Sandbox(tools=[each])
    code = "return each({1, 2}, function(a) return each({10, 20}, function(b) return a + b end) end)"
    assert sandbox.run(code) == [[11, 21], [12, 22]]
    with pytest.raises((moonpen.LuaRuntimeError, moonpen.HostError)):
        sandbox.run("local function again() each({1}, again) end again()")
    assert sandbox.run("return 1") == 1


def test_a_stored_callback_works_later_and_from_another_tool():
    handlers = []
    sandbox = Sandbox(tools={"on": handlers.append, "emit": lambda n: handlers[0](n)})
    assert sandbox.run("on(function(n) return n + 1 end) return emit(1)") == 2
    assert handlers[0](5) == 6


def test_a_callback_can_run_on_a_thread_of_the_tools():
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        sandbox = Sandbox(tools={"elsewhere": lambda job: pool.submit(job).result()})
        assert sandbox.run("return elsewhere(function() return 7 end)") == 7


def test_a_callbacks_error_returns_to_the_script_as_it_was():
    code = "local mine = {} local _, got = pcall(each, {1}, function() error(mine) end) return got == mine"
    assert Sandbox(tools=[each]).run(code)


def test_a_tool_cannot_swallow_the_end_of_a_budget():
    def patient(job):
        for _ in range(3):
            with pytest.raises(moonpen.BudgetExceeded):
                job()
        return "survived"

    sandbox = Sandbox(tools=[patient], limits=Limits(fuel=1e5))
    with pytest.raises(moonpen.BudgetExceeded):
        sandbox.run("after = patient(function() while true do end end)")
    assert sandbox["after"] is None


def test_an_exit_in_a_callback_ends_the_script():
    sandbox = Sandbox(tools=[each])
    assert sandbox.run("each({1}, function() os.exit(0) end) return 'went on'") is None


def test_only_a_reentrant_tool_uses_its_own_sandbox():
    def peek():
        return sandbox.run("return secret + 1")

    sandbox = Sandbox(tools={"plain": peek, "marked": tool(peek, reentrant=True)})
    assert sandbox.run("secret = 1 return marked()") == 2
    with pytest.raises(moonpen.HostError) as caught:
        sandbox.run("plain()")
    assert "reentrant=True" in str(caught.value.__cause__)


def test_a_child_sandbox_calls_the_tools_that_it_is_given():
    code = """
        local box = require("sandbox").new { globals = { each = each } }
        return box:run "return each({1, 2}, function(n) return 2 * n end)"
    """
    assert Sandbox(tools=[each], allow=["sandbox"]).run(code) == (True, [2, 4])


def test_a_tool_runs_another_sandbox():
    inner = Sandbox()
    assert (
        Sandbox(tools={"evaluate": functools.partial(inner.run, globals=None)}).run(
            "return evaluate 'return 3'"
        )
        == 3
    )


def test_a_literal_takes_only_its_choices():
    def pick(order: Literal["new", "top"], sizes: list[Literal[1, 2]], sure: Literal[True] | None = None):
        return [order, sizes, sure]

    sandbox = moonpen.Sandbox(tools=[pick])
    assert sandbox.run("return pick('top', {1, 2.0}, true)") == ["top", [1, 2], True]
    for call, reason in [
        ("pick('old', {})", '"new"|"top" expected, got "old"'),
        ("pick(1, {})", '"new"|"top" expected, got number'),
        ("pick('new', {1, 3})", "1|2 expected, got 3"),
        ("pick('new', {}, false)", "true? expected, got false"),
    ]:
        with pytest.raises(moonpen.InvalidArgument) as caught:
            sandbox.run(call)
        assert reason in caught.value.message


@pytest.mark.parametrize("count", range(6))
@pytest.mark.parametrize("item", [7, 2.5, True, "text", b"\xff", None, [1]])
def test_a_tool_of_any_arity_gets_its_arguments_and_no_more(count, item):
    seen = []
    names = ", ".join(f"p{number}" for number in range(count))
    function = eval(f"lambda {names}: seen.append([{names}]) or item", {"seen": seen, "item": item})
    result = Sandbox(tools={"tool": function}).run("return tool(...)", *[item] * 6)
    assert (seen, result) == ([[item] * count], item)
    assert {type(one) for one in [result, *seen[0]]} == {type(item)}


def test_a_tool_cannot_return_an_int_that_lua_has_no_room_for():
    with pytest.raises(moonpen.Error) as caught:
        Sandbox(tools={"huge": lambda: 2**64}).run("return huge()")
    assert "does not fit in 64 bits" in str(caught.value.__cause__)


def test_a_script_function_takes_no_keywords():
    function = Sandbox().run("return function(n) return n end")
    assert function(1, **{}) == 1
    with pytest.raises(TypeError, match="no keyword"):
        function(n=1)
