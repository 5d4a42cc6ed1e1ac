import gc
import json
import weakref
from datetime import datetime, timezone

import pytest

import moonpen
from moonpen import Limits, Program, Sandbox


def test_globals_last_from_call_to_call():
    sandbox = Sandbox(globals={"a": 1})
    sandbox["b"] = 2
    sandbox.run("d = a + b + c", globals={"c": 3})
    del sandbox["a"]
    assert (sandbox["a"], sandbox["d"]) == (None, 6)


def test_presets_choose_the_library():
    code = "return print ~= nil, load ~= nil"
    found = [Sandbox(preset=preset).run(code) for preset in ["empty", "minimal", "standard"]]
    assert found == [(False, False), (True, False), (True, True)]
    with pytest.raises(moonpen.InvalidArgument, match="'full'"):
        Sandbox(preset="full")


def test_output_is_captured_until_it_is_taken():
    sandbox = Sandbox()
    sandbox.run(r"print('é', 1) io.write('\xff')")
    assert (sandbox.take_output(), sandbox.take_output()) == ("é\t1\n\ufffd", "")
    sandbox.run(r"io.write('\xff')")
    assert sandbox.take_output_bytes() == b"\xff"


def test_modules_come_from_text_and_from_folders(tmp_path):
    (tmp_path / "rate.lua").write_bytes(b"\xef\xbb\xbfreturn 20\r\n")
    sandbox = Sandbox(modules={"rules.tax": "return require 'rate' + 1"}, module_dirs=[tmp_path])
    assert sandbox.run("return (require 'rules.tax')") == 21


def test_a_seed_and_a_clock_make_runs_repeat():
    now = datetime(2030, 1, 2, tzinfo=timezone.utc)
    first = Sandbox(now=now)
    code = "return math.random(1 << 50), os.date('%F')"
    assert first.run(code) == (Sandbox(seed=first.seed).run(code)[0], "2030-01-02")


@pytest.mark.parametrize(
    ("limits", "code", "budget"),
    [
        ({"fuel": 1e4}, "while true do end", "fuel"),
        ({"fuel": None, "time": 0.02}, "while true do end", "time"),
        ({"fuel": None, "wall": 0.02}, "while true do end", "wall"),
        ({"memory": 2**20}, "local t = {} while true do t[#t + 1] = {} end", "memory"),
        ({"output": 100}, "while true do print 'x' end", "output"),
        ({"source": 20}, "return 'a long string'", "source"),
        ({"actions": 5}, "while true do tick() end", "actions"),
    ],
)
def test_each_limit_stops_a_script_and_leaves_the_sandbox_fit(limits, code, budget):
    sandbox = Sandbox(tools={"tick": lambda: None}, limits=Limits(**limits))
    with pytest.raises(moonpen.BudgetExceeded) as caught:
        sandbox.run(f"pcall(function() {code} end)")
    assert (caught.value.code, caught.value.budget) == ("BUDGET_EXCEEDED", budget)
    sandbox.limits = Limits()
    assert sandbox.run("return 1") == 1


@pytest.mark.parametrize(
    "limits",
    [{"fuel": -1}, {"fuel": 1.5}, {"time": "1s"}, {"time": float("nan")}, {"memory": None}, {"fuel": True}],
)
def test_a_limit_that_makes_no_sense_is_refused(limits):
    with pytest.raises(moonpen.InvalidArgument, match=next(iter(limits))):
        Limits(**limits)


def test_usage_is_that_of_the_last_call():
    sandbox = Sandbox(tools={"tick": moonpen.tool(lambda: None, actions=3)})
    sandbox.run("for i = 1, 1000 do tick() end")
    usage = sandbox.usage
    assert (usage.host_calls, usage.actions) == (1000, 3000)
    assert usage.fuel > 1000 and usage.time > 0 and usage.peak_memory > 0


def test_an_error_says_what_and_where():
    with pytest.raises(moonpen.LuaRuntimeError) as caught:
        Sandbox().run(Program("local a = 1\nreturn string.fromat('%d', a)", "price.lua"))
    error = caught.value
    assert (error.code, error.file, error.line) == ("RUNTIME_ERROR", "price.lua", 2)
    assert "string.format" in error.help and error.traceback
    assert json.loads(json.dumps(error.repair))["line"] == 2
    assert "return string.fromat" in str(error.repair)


def test_a_syntax_error_has_a_repair_payload_with_or_without_a_sandbox():
    for attempt in [Program, Sandbox().run]:
        with pytest.raises(moonpen.LuaSyntaxError) as caught:
            attempt("if a != 1 then end")
        assert "~=" in caught.value.repair["help"]


def test_an_error_holds_what_was_raised_and_cannot_be_forged():
    with pytest.raises(moonpen.LuaRuntimeError) as caught:
        Sandbox().run("error { code = 'BUDGET_EXCEEDED' }")
    assert caught.value.value.copy() == {"code": "BUDGET_EXCEEDED"}


def test_an_errors_text_cannot_drive_a_terminal():
    with pytest.raises(moonpen.Error) as caught:
        Sandbox().run(r"error('\27[2J', 0)")
    assert caught.value.message == "\x1b[2J"
    assert "\x1b" not in str(caught.value) + str(caught.value.repair)


def test_check_knows_the_tools_and_runs_nothing():
    tools = {"search": lambda: pytest.fail("it ran")}
    assert moonpen.check("return search(), limit", tools=tools, globals=["limit"])["findings"] == []
    assert "search" in str(moonpen.check("return serch()", tools=tools))


def test_a_granted_folder_can_be_read_until_it_is_revoked(tmp_path):
    (tmp_path / "a.txt").write_text("hello")
    sandbox = Sandbox(allow=[f"fs.read={tmp_path}"])
    read = sandbox.run("return function(path) return io.open(path):read 'a' end")
    assert read(str(tmp_path / "a.txt")) == "hello"
    assert sandbox.revoke("fs.read") and sandbox.grants == []
    with pytest.raises(moonpen.CapabilityDenied):
        read(str(tmp_path / "a.txt"))


def test_each_owner_has_storage_of_its_own(tmp_path):
    def visits(owner):
        with Sandbox(allow=[f"storage={tmp_path / 'data.db'}"], storage_owner=owner) as sandbox:
            return sandbox.run("storage.set('n', (storage.get 'n' or 0) + 1) return storage.get 'n'")

    assert [visits("ada"), visits("ada"), visits("bo")] == [1, 2, 1]


def test_forks_start_from_the_template_and_share_nothing():
    sandbox = Sandbox(tools={"one": lambda: 1})
    count = sandbox.run("local n = 0 return function() n = n + one() return n + extra end")
    template = sandbox.into_template()
    assert [template.fork(globals={"extra": extra}).run(count) for extra in [10, 20]] == [11, 21]
    with pytest.raises(moonpen.Terminated, match="template"):
        count()


def test_a_terminated_sandbox_runs_nothing_until_it_is_revived():
    sandbox = Sandbox(tools={"quit": lambda: sandbox.terminate("bye")})
    with pytest.raises(moonpen.Terminated, match="bye"):
        sandbox.run("kept = 1 quit() while true do end")
    assert sandbox.is_terminated
    with pytest.raises(moonpen.Terminated, match="bye"):
        sandbox.run("return 1")
    sandbox.revive()
    assert sandbox.run("return kept, quit ~= nil") == (None, True)


@moonpen.expose("fail")
class Agent:
    def fail(self):
        raise ValueError


def hold_as_tool(agent):
    agent.sandbox = Sandbox(tools={"fail": agent.fail})
    agent.sandbox.run("pcall(fail)")


def hold_as_object(agent):
    agent.function = Sandbox(globals={"agent": agent}).run("return function() end")


def hold_through_a_template(agent):
    agent.fork = Sandbox(globals={"fail": agent.fail}).into_template().fork()


def hold_through_an_error(agent):
    try:
        Sandbox(tools=[agent.fail]).run("fail()")
    except moonpen.HostError as error:
        agent.error = error


@pytest.mark.parametrize(
    "hold", [hold_as_tool, hold_as_object, hold_through_a_template, hold_through_an_error]
)
def test_a_cycle_through_a_sandbox_is_collected(hold):
    agent = Agent()
    hold(agent)
    watch = weakref.ref(agent)
    del agent
    gc.collect()
    assert watch() is None


def test_the_collector_spares_what_only_a_fork_still_uses():
    def make():
        agent = Agent()
        agent.me, agent.fail = agent, lambda: "alive"
        return Sandbox(globals={"agent": agent}).into_template().fork()

    fork = make()
    gc.collect()
    assert fork.run("return agent:fail()") == "alive"


def test_objects_that_scripts_have_dropped_are_let_go():
    alive = weakref.WeakSet()

    def make():
        alive.add(agent := Agent())
        return agent

    with Sandbox(tools=[make], limits=Limits(memory=2**19)) as sandbox:
        sandbox.run("for i = 1, 20000 do make() end")
        assert len(alive) < 4000
    assert len(alive) == 0


def test_advice_is_a_note_of_the_exception():
    with pytest.raises(moonpen.LuaRuntimeError) as caught:
        moonpen.Sandbox().run("prnt(1)")
    assert caught.value.__notes__ == ["help: did you mean `print`?"]


@pytest.mark.parametrize("option", ["allow", "module_dirs", "protect", "secrets"])
def test_neither_a_string_nor_a_dict_is_a_list(option):
    with pytest.raises(TypeError, match="a list is expected"):
        Sandbox(**{option: "stdin"})
    with pytest.raises(TypeError):
        Sandbox(**{option: {"stdin": False}})


def test_the_api_text_offers_only_the_built_ins_that_work(tmp_path):
    assert "storage.get" not in Sandbox().api_text()
    assert Sandbox(preset="empty").api_text() == ""
    assert "storage.get" in Sandbox(allow=[f"storage={tmp_path / 'data'}"], storage_owner="me").api_text()
