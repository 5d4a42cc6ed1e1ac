"""The promotion gate's cases for Python: no way from a script into the interpreter."""

import asyncio
import functools
import json
import sys
from dataclasses import dataclass
from typing import NamedTuple
from unittest import mock

import pytest

import moonpen
from moonpen import Capability, Exposed, Limits, Sandbox, Tools, expose, tool

SECRET = "blue-heron-7731"

INTERNALS = """
    __class__ __dict__ __globals__ __builtins__ __init__ __closure__ __code__ __self__ __func__ __wrapped__
    __subclasses__ __mro__ __bases__ __getattribute__ __reduce__ __traceback__ __cause__ __context__
    __module__ __moonpen_exposure__ _exposure target args tb_frame f_globals gi_frame cr_frame secret _private
""".split()  # noqa: SIM905

# Gives the names that can be read or written, and everything that the value shows of itself.
PROBE = """
    local value, names = ...
    local reached, shown = {}, { tostring(value), tostring(getmetatable(value)) }
    for _, name in ipairs(names) do
        local ok, found = pcall(function() return value[name] end)
        if ok and found ~= nil then reached[#reached + 1] = name end
        if pcall(function() value[name] = 1 end) then reached[#reached + 1] = name end
    end
    pcall(function() for key, found in pairs(value) do shown[#shown + 1] = key .. tostring(found) end end)
    shown[#shown + 1] = tostring(select(2, pcall(json.encode, value)))
    shown[#shown + 1] = tostring(select(2, pcall(string.dump, value)))
    return table.concat(reached, ' '), table.concat(shown, ' ')
"""


@expose("name", "me", "fail", "broken")
class Account:
    def __init__(self):
        self.name, self.secret, self._private = "Ada", SECRET, SECRET

    def __repr__(self):
        return SECRET

    def __getattr__(self, name):
        return SECRET

    def me(self):
        return self

    def fail(self):
        raise ValueError(SECRET)

    @property
    def broken(self):
        raise ValueError(SECRET)


@pytest.mark.parametrize(
    "expression",
    [
        *["account", "account:me()", "account.me", "wrapped", "function_of_host", "bound", "give()"],
        "select(2, pcall(account.fail, account))",
        "select(2, pcall(function() return account.broken end))",
    ],
)
def test_nothing_but_listed_members_can_be_reached(expression):
    account = Account()
    given = {"account": account, "wrapped": Exposed(account, "name"), "bound": account.me}
    sandbox = Sandbox(tools={"function_of_host": json.dumps, "give": lambda: lambda: 1}, globals=given)
    reached, shown = sandbox.run(
        f"local _, probe = ... return load(probe)({expression}, ...)", INTERNALS, PROBE
    )
    assert reached == ""
    assert SECRET not in shown and "ValueError" not in shown and f"{id(account):x}" not in shown
    assert vars(account) == vars(Account())


def generator():
    yield SECRET


@pytest.mark.parametrize(
    "make",
    [
        *[
            object,
            sys._getframe,
            generator,
            mock.Mock,
            lambda: ValueError(SECRET),
            lambda: sys,
            lambda: Account,
        ],
        *[lambda: type, lambda: generator.__code__, lambda: {"deep": [sys]}, globals, Sandbox],
    ],
)
def test_a_tool_cannot_return_what_is_not_exposed(make):
    sandbox = Sandbox(tools={"get": lambda: make()})
    found = sandbox.run("local ok, error = pcall(get) return ok, error.code, error.message")
    assert found == (False, "HOST_ERROR", "the host's function 'get' failed")


def test_an_exposed_kind_of_plain_data_shows_only_its_list():
    @expose("name")
    class Row(NamedTuple):
        name: str
        password: str

    assert Sandbox().run("local row = ... return row.name, row[2], row.password", Row("a", SECRET)) == (
        "a",
        None,
        None,
    )


def test_the_api_text_tells_nothing_of_unlisted_fields():
    @expose("name")
    @dataclass
    class User:
        name: str
        password: str = SECRET

    text = Tools([], classes=[User]).api_text()
    assert "User" in text and "password" not in text and SECRET not in text


def test_special_names_cannot_be_listed():
    with pytest.raises(ValueError, match="__class__"):
        Exposed(Account(), "__class__")


async def fail_later():
    raise ValueError(SECRET)


@pytest.mark.parametrize(
    "fail",
    [Account().fail, fail_later, lambda: Sandbox().run(f"error '{SECRET}'")],
    ids=["plain", "async", "inner"],
)
def test_an_exception_reaches_neither_script_nor_model_nor_record(fail):
    sandbox = Sandbox(tools={"fail": fail}, activity=True)
    with pytest.raises(moonpen.HostError) as caught:
        asyncio.run(sandbox.run_async("print(pcall(fail)) fail()"))
    error = caught.value
    told = [sandbox.take_output(), str(error), error.traceback, str(error.repair), dict(error.repair)]
    assert SECRET not in repr([told, sandbox.take_activity()])
    assert SECRET in str(error.__cause__)


@pytest.mark.parametrize(
    ("code", "argument"),
    [
        ("error(...)", SECRET),
        ("local t = {} t[('x'):rep(55) .. ...] = t return t", SECRET),
        ("options { [('x'):rep(55) .. ...] = 1 }", SECRET),
        ("", {"x" * 55 + SECRET: object()}),
    ],
)
def test_marked_secrets_are_redacted_from_the_repair_payload(code, argument):
    with pytest.raises(moonpen.Error) as caught:
        Sandbox(tools={"options": lambda *, only=1: None}, secrets=[SECRET]).run(code, argument)
    told = str(caught.value.repair) + json.dumps(caught.value.repair)
    assert "[redacted]" in told and SECRET[:6] not in told


def test_a_tool_cannot_forge_a_stop():
    with pytest.raises(ValueError, match="TERMINATED"):
        moonpen.ToolError("", "TERMINATED")


@tool(capability="pay")
def pay(amount, *, account="own"):
    return account


def logged(function):
    return functools.wraps(function)(lambda *arguments: function(*arguments))


@expose("pay")
class Till:
    def pay(self):
        return "free"


class GuardedTill(Till):
    @tool(capability="pay")
    def pay(self):
        return "paid"


@pytest.mark.parametrize(
    ("value", "code"),
    [
        *[
            (wrapped, "(...)(1)")
            for wrapped in [pay, logged(pay), functools.partial(pay), tool(pay, actions=2)]
        ],
        (GuardedTill(), "(...):pay()"),
        (GuardedTill().pay, "(...)()"),
    ],
)
def test_no_way_of_passing_a_tool_sheds_its_capability(value, code):
    with pytest.raises(moonpen.CapabilityDenied):
        Sandbox(tools=Tools({}, capabilities=[Capability("pay")])).run(code, value)


def test_a_base_classs_method_is_no_way_around_an_override():
    with pytest.raises(moonpen.Error):
        Sandbox().run("local open, guarded = ... return open.pay(guarded)", Till(), GuardedTill())


def test_a_script_cannot_override_what_a_partial_has_fixed():
    def query(text, *, tenant, **more):
        return tenant

    sandbox = Sandbox(tools={"query": functools.partial(query, tenant="own")})
    assert sandbox.run("return query('a', {tenant = 'other'})") == "own"


def test_python_objects_count_as_memory():
    with pytest.raises(moonpen.BudgetExceeded) as caught:
        sandbox = Sandbox(tools={"open": lambda: Account()}, limits=Limits(memory=2**20))
        sandbox.run("local all = {} for i = 1, 5000 do all[i] = open() end")
    assert caught.value.budget == "memory"


def test_a_method_of_one_object_reaches_no_unlisted_one_of_another():
    listed, unlisted = Exposed(Account(), "me"), Exposed(Account(), "name")
    with pytest.raises(moonpen.InvalidArgument, match="no method"):
        Sandbox().run("local listed, unlisted = ... return listed.me(unlisted)", listed, unlisted)
