import collections
import concurrent.futures
import enum
import math
import random
import threading
import types

import pytest

import moonpen
from moonpen import Limits, Sandbox


def echo(value, **options):
    return Sandbox(**options).run("return ...", value)


@pytest.mark.parametrize(
    "value",
    [
        *[None, True, False, 0, 2**63 - 1, -(2**63), 1.0, -0.0, math.inf, "", "héllo 🌙\0", b"\xff\xfe"],
        *[[], {}, [1, [2, []], {}], [None, 1, None], {"a": {"b": [1.5]}}, {0: "a", 2.5: "b", True: "c"}],
    ],
    ids=repr,
)
def test_plain_data_comes_back_as_it_went(value):
    assert repr(echo(value)) == repr(value)


def test_random_data_comes_back_as_it_went():
    chance = random.Random(7)

    def make(depth):
        kind = chance.randrange(6 if depth else 4)
        if kind == 4:
            return [make(depth - 1) for _ in range(chance.randrange(6))]
        if kind == 5:
            return {f"k{chance.randrange(400)}": make(depth - 1) for _ in range(chance.randrange(6))}
        return [chance.getrandbits(63), chance.random(), "é" * chance.randrange(900), True][kind]

    data = [make(4) for _ in range(300)]
    assert echo(data) == data


def test_a_call_gives_none_one_value_or_a_tuple():
    assert [Sandbox().run(code) for code in ["", "return 1", "return 1, nil"]] == [None, 1, (1, None)]


def test_kinds_of_plain_data_enter_as_plain_data():
    level = enum.IntEnum("Level", "LOW")
    point = collections.namedtuple("Point", "x y")
    ordered = collections.OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    data = [level.LOW, point(1, 2), bytearray(b"ab"), types.MappingProxyType({"a": 1}), ordered]
    assert repr(echo(data)) == repr([1, [1, 2], "ab", {"a": 1}, {"b": 2, "a": 1}])


def test_none_is_nil_in_a_dict_and_null_in_a_list():
    code = "local d, l = ... return d.a == nil, #l, l[1] == json.null"
    assert Sandbox().run(code, {"a": None}, [None, None]) == (True, 2, True)


def test_a_table_with_holes_or_keys_is_a_dict():
    assert Sandbox().run("return {1, nil, 3}, {1, a = 2}") == ({1: 1, 3: 3}, {1: 1, "a": 2})


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def cyclic():
    value = {"items": []}
    value["items"].append(value)
    return value


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: 2**63, "does not fit in 64 bits"),
        (lambda: {"rows": [0, -(10**5000)]}, r"at \['rows'\]\[1\]: the int does not fit"),
        (lambda: "\ud800", "lone surrogate"),
        (lambda: {1, 2}, "set is neither plain data nor exposed"),
        (cyclic, "contains itself"),
        (lambda: nested(5000), "nests more than 1000 deep"),
        (lambda: {"a": 1, b"a": 2}, "same string"),
        (lambda: {(1, 2): 3}, "look up this key"),
        (lambda: {None: 1}, "nil or NaN"),
    ],
)
def test_what_cannot_enter_is_refused_with_its_place(make, reason):
    sandbox = Sandbox()
    with pytest.raises(moonpen.InvalidArgument, match=reason):
        sandbox.run("return", make())
    assert sandbox.run("return 1") == 1


def test_the_deepest_data_crosses_both_ways():
    value, depth = echo(nested(999)), 0
    while value:
        value, depth = value[0], depth + 1
    assert depth == 999


def test_the_deepest_data_needs_little_of_a_threads_stack():
    sandbox, deepest = Sandbox(), "local t = {} for i = 1, 499 do t = { a = { t } } end return t"
    measure = "local t, n = ..., 0 while t.a do t, n = t.a[1], n + 1 end return n"
    usual = threading.stack_size(256 * 1024)
    try:
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            assert pool.submit(lambda: sandbox.run(measure, sandbox.run(deepest))).result() == 499
    finally:
        threading.stack_size(usual)


def test_making_dicts_is_held_to_the_time_budget():
    # These keys lie on the path along which a dict of this size looks for a place for each later one.
    keys, place = [], 6
    for _ in range(150_000):
        keys.append(place)
        place = (5 * place + 1) % 2**20
    sandbox = Sandbox()
    sandbox.run(
        "t = {} for _, k in ipairs(...) do t[k] = 1 end for i = 1, 1e5 do t[(i << 40) + 1] = 1 end", keys
    )
    sandbox.limits = Limits(time=0.5)
    with pytest.raises(moonpen.BudgetExceeded):
        sandbox.run("return t")


def test_data_that_is_huge_only_when_copied_is_refused():
    doubled = [1]
    for _ in range(200):
        doubled = [doubled, doubled]
    for value in [doubled, ["x" * 2**20] * 100_000]:
        with pytest.raises(moonpen.BudgetExceeded) as caught:
            echo(value, limits=Limits(memory=2**22))
        assert caught.value.budget == "memory"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("local t = {} t.a = {t} return t", r"at \.a\[1\]: the table contains itself"),
        ("return {[{}] = 1}", "cannot be the key"),
        ("return {'one', [true] = 'true'}", "the same to Python"),
        ("local t = {} for i = 1, 1e5 do t = {t} end return t", "nest more than"),
    ],
)
def test_what_python_cannot_hold_is_the_scripts_error(code, reason):
    with pytest.raises(moonpen.LuaRuntimeError, match=reason):
        Sandbox().run(code)


def test_functions_and_coroutines_come_as_handles():
    sandbox = Sandbox()
    double, thread = sandbox.run("function double(n) return 2 * n end return double, coroutine.create(print)")
    assert double(21) == 42
    assert {double: 1}[sandbox["double"]] == 1
    assert (thread.type, sandbox.run("return coroutine.status(...)", thread)) == ("thread", "suspended")
    with pytest.raises(moonpen.InvalidArgument, match="another sandbox"):
        Sandbox().run(double, 1)
