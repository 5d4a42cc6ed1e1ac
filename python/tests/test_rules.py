import gc

import pytest

import moonpen
from moonpen import Match, Rule, Sandbox, SharedTable


@moonpen.expose("name")
class Pet:
    name = "pet"


class Dog(Pet):
    pass


class Puppy(Dog):
    pass


def erase():
    return "erased"


def test_a_rule_on_a_function_holds_under_every_name_and_by_every_route():
    tools = {"erase": erase, "admin.wipe": erase, "find": lambda: {"found": erase}}
    sandbox = Sandbox(tools=tools, globals={"also": erase}, rules=[Rule.block(Match.value(erase))])
    assert sandbox.run("return erase, admin.wipe, also, find().found, ...", erase) == (None,) * 5
    assert sandbox.remove_rule(1)
    assert sandbox.run("return erase()") == "erased"


def test_the_last_rule_that_matches_decides():
    rules = [Rule.block(Match.instance(Pet)), Rule.allow(Match.instance(Dog) & ~Match.instance(Puppy))]
    code = "local a, b, c = ... return a ~= nil, b ~= nil, c ~= nil"
    assert Sandbox(rules=rules).run(code, Puppy(), Dog(), Pet()) == (False, True, False)


def test_rules_deny_forbid_and_redirect():
    rules = [
        Rule.redirect(Match.name("os.time"), lambda: 7),
        Rule.deny(Match.instance(Pet), "no pets"),
        Rule.forbid(Match.value("secret"), "too curious"),
    ]
    fork = Sandbox(tools={"pet": lambda: Pet(), "peek": lambda: "secret"}, rules=rules).into_template().fork()
    assert fork.run("return os.time()") == 7
    with pytest.raises(moonpen.AccessDenied, match="no pets"):
        fork.run("pet()")
    with pytest.raises(moonpen.Terminated, match="too curious"):
        fork.run("pcall(peek)")
    assert fork.is_terminated


@pytest.mark.parametrize("match", [Match.name("os.tiem"), Match.type("list"), Match.value({"a": 1})])
def test_a_rule_that_could_match_nothing_is_refused(match):
    with pytest.raises(moonpen.InvalidArgument):
        Sandbox().add_rule(Rule.block(match))


def test_a_shared_table_is_live_and_read_only_unless_a_rule_says_otherwise():
    table = SharedTable({"list": [10, 20]})
    reader = Sandbox(globals={"t": table})
    writer = Sandbox(globals={"t": table}, rules=[Rule.writable(Match.tree(table))])
    table["a"] = 1
    writer.run("t.list[3] = 30")
    assert reader.run("return t.a, #t.list, t") == (1, 3, table)
    assert dict(table["list"]) == {1: 10, 2: 20, 3: 30} and "b" not in table
    with pytest.raises(moonpen.AccessDenied):
        reader.run("t.a = 2")
    with pytest.raises(moonpen.InvalidArgument, match="only plain data"):
        table["f"] = erase


def test_an_object_that_a_script_has_shared_outlives_its_sandbox():
    table = SharedTable()

    def share():
        pet = Pet()
        pet.name, pet.sandbox = "Rex", Sandbox(rules=[Rule.writable(Match.value(table))])
        pet.sandbox.run("local t, pet = ... t.pet = pet", table, pet)

    share()
    gc.collect()
    assert Sandbox().run("return (...).pet.name", table) == "Rex"
