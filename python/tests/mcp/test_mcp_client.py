"""`moonpen mcp`, as the official client uses it."""

import json
import re
from pathlib import Path

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters

pytestmark = pytest.mark.anyio

UNLIMITED = ["--fuel", "none", "--time", "none", "--wall", "none"]
REPLY_BYTES = 32 << 10


@pytest.fixture
def connect(command):
    def client(*options, mode="auto", env=None):
        server = StdioServerParameters(command=command, args=["mcp", *options], env=env)
        return Client(server, mode=mode, read_timeout_seconds=120)

    return client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    [text] = result.content
    assert json.loads(text.text) == result.structured_content
    assert len(text.text.encode()) <= REPLY_BYTES
    assert result.is_error == ("error" in result.structured_content)
    return result.structured_content


async def run(client, code, **arguments):
    return await call(client, "run_lua", code=code, **arguments)


async def values(client, code, **arguments):
    reply = await run(client, code, **arguments)
    assert reply["ok"], reply
    return reply["values"]


async def start_runaway(group, client, folder, name, **arguments):
    """Returns once the script is in its loop, which it shows by making a file."""
    code = f"io.open('{name}', 'w'):close() while true do end"
    group.start_soon(lambda: run(client, code, **arguments))
    with anyio.fail_after(120):
        while not (folder / name).exists():
            await anyio.sleep(0.01)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_both_lifecycles_list_and_call_the_tools(connect, mode):
    async with connect(mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["run_lua", "check_lua", "describe_api"]
        assert tools["run_lua"].input_schema["required"] == ["code"]
        reply = await run(client, "print('hi') return 6 * 7, {a = {1, 2}}")
        assert (reply["ok"], reply["values"], reply["output"]) == (True, [42, {"a": [1, 2]}], "hi\n")


async def test_the_configuration_in_the_manual_works(connect):
    manual = (Path(__file__).parents[3] / "docs/mcp.md").read_text()
    server = json.loads(re.search(r"```json\n(.*?)```", manual, re.S)[1])["mcpServers"]["moonpen"]
    assert (server["command"], server["args"][0]) == ("moonpen", "mcp")
    async with connect(*server["args"][1:]) as client:
        assert await values(client, "return 1") == [1]


async def test_input_keeps_its_order_numbers_and_text(connect):
    document = {"z": 0.1 + 0.2, "a": [2**63 - 1, None, 2.2250738585072011e-308], "é\n": '"input": 😀'}
    async with connect() as client:
        assert await values(client, "return input", input=document) == [document]
        assert await values(client, "return (next(input))", input=document) == ["z"]
        assert await values(client, "return input", input=False) == [False]
        assert await values(client, "return type(input)", input="[1]") == ["string"]
        assert await values(client, "return type(input)", input=None) == ["nil"]
        assert await values(client, "return #input", input=list(range(500_000))) == [500_000]


async def test_a_failure_is_a_redacted_repair_payload(connect):
    async with connect() as client:
        reply = await run(client, "print('so far')\nreturn math.flor(1.5) -- ada@example.org")
        error = reply["error"]
        assert (reply["ok"], reply["output"]) == (False, "so far\n")
        assert (error["code"], error["line"]) == ("RUNTIME_ERROR", 2)
        assert "math.floor" in error["help"]
        assert "math.flor(1.5)" in str(error)
        assert "ada@example.org" not in str(error)
        assert (await run(client, "return +"))["error"]["code"] == "SYNTAX_ERROR"


@pytest.mark.parametrize(
    ("option", "code"),
    [
        ("--fuel=1000", "while true do pcall(string.rep, 'x', 10) end"),
        ("--time=50ms", "while true do end"),
        ("--memory=1MiB", "return #('x'):rep(2^21)"),
        ("--output=100", "print(('x'):rep(200))"),
        ("--source=100", "--" * 100),
    ],
)
async def test_the_limits_of_run_hold(connect, option, code):
    async with connect(option) as client:
        error = (await run(client, code))["error"]
        assert (error["code"], error["budget"]) == ("BUDGET_EXCEEDED", option[2:].split("=")[0])


async def test_scripts_have_only_what_is_granted(connect, tmp_path):
    (tmp_path / "note.txt").write_text("hello")
    read = "return io.open('note.txt'):read('a'), os.getenv('COLOUR'), os.getenv('SHAPE')"
    env = {"COLOUR": "green", "SHAPE": "round"}
    async with connect(env=env) as client:
        assert (await run(client, read))["error"]["code"] == "CAPABILITY_DENIED"
        assert (await run(client, "return io.read()"))["error"]["code"] == "CAPABILITY_DENIED"
    async with connect("--allow", f"fs.read={tmp_path}", "--allow", "env=COLOUR", env=env) as client:
        assert await values(client, read) == ["hello", "green", None]


async def test_storage_is_shared_by_calls_and_outlasts_the_server(connect, tmp_path):
    count = "storage.set('n', (storage.get('n') or 0) + 1) return storage.get('n')"
    for before in (0, 2):
        async with connect("--allow", f"storage={tmp_path / 'data.db'}") as client:
            assert not (await client.list_tools()).tools[0].annotations.read_only_hint
            assert await values(client, count) == [before + 1]
            assert await values(client, count, session="s") == [before + 2]


async def test_a_manifest_lowers_limits_and_cannot_enter_a_session(connect):
    code = "--[[ moonpen\nlimits.fuel = 1000\n]] while true do end"
    async with connect(*UNLIMITED) as client:
        assert (await run(client, code))["error"]["budget"] == "fuel"
        assert (await run(client, code, session="s"))["error"]["code"] == "INVALID_MANIFEST"


async def test_wrong_arguments_are_told_to_the_model(connect):
    async with connect() as client:
        for arguments, word in [
            ({}, "code"),
            ({"code": 5}, "code"),
            ({"code": "", "sesion": "a"}, "sesion"),
            ({"code": "", "session": "a" * 200}, "128"),
            ({"code": "", "x" * 100_000: 1}, "xxx"),
        ]:
            error = (await call(client, "run_lua", **arguments))["error"]
            assert error["code"] == "INVALID_ARGUMENT"
            assert word in error["message"]
        with pytest.raises(MCPError, match="run_lua"):
            await client.call_tool("run_python", {})


async def test_only_a_session_keeps_globals(connect):
    count = "n = (n or 0) + 1 return n"
    async with connect("--fuel", "1e5") as client:
        assert [await values(client, count) for _ in range(2)] == [[1], [1]]
        assert (await run(client, count, session="a"))["session"] == {"new": True, "open": True}
        assert await values(client, count, session="b") == [1]
        for failing in ["error('x')", "while true do end", "os.exit(1)", "return +"]:
            assert not (await run(client, failing, session="a"))["ok"]
        reply = await run(client, count, session="a", close=True)
        assert (reply["values"], reply["session"]) == ([2], {"new": False, "open": False})
        assert await values(client, count, session="a") == [1]


async def test_a_session_too_many_is_refused_and_none_is_lost(connect):
    async with connect("--sessions", "2") as client:
        for name in "ab":
            await values(client, "x = input", session=name, input=name)
        error = (await run(client, "return 1", session="c"))["error"]
        assert (error["code"], error["budget"]) == ("BUDGET_EXCEEDED", "queue")
        assert await values(client, "return 1") == [1]
        assert await values(client, "return x", session="a", close=True) == ["a"]
        assert await values(client, "return x", session="c") == [None]
        assert await values(client, "return x", session="b") == ["b"]


async def test_an_idle_session_expires(connect):
    async with connect("--sessions", "1", "--session-idle", "20ms") as client:
        await values(client, "x = 1", session="a")
        await anyio.sleep(0.05)
        reply = await run(client, "return x", session="a")
        assert (reply["values"], reply["session"]["new"]) == ([None], True)
        await anyio.sleep(0.05)
        assert await values(client, "return 2", session="b") == [2]


async def test_runaways_block_no_other_call(connect, tmp_path):
    async with (
        connect(*UNLIMITED, "--allow", f"fs.write={tmp_path}") as client,
        anyio.create_task_group() as group,
    ):
        for name in "abcd":
            await start_runaway(group, client, tmp_path, name, session=name)
        assert await values(client, "return 1") == [1]
        assert await values(client, "return 2", session="e") == [2]
        assert (await call(client, "check_lua", code="return 3"))["ok"]
        group.cancel_scope.cancel()


async def test_cancelling_frees_the_thread_and_keeps_the_session(connect, tmp_path):
    async with connect(*UNLIMITED, "--calls", "1", "--allow", f"fs.write={tmp_path}") as client:
        await values(client, "x = 1", session="s")
        async with anyio.create_task_group() as group:
            await start_runaway(group, client, tmp_path, "running", session="s")
            with anyio.move_on_after(0.05) as waiting:
                await run(client, "x = 2", session="s")
            assert waiting.cancelled_caught
            group.cancel_scope.cancel()
        assert await values(client, "return x", session="s") == [1]


async def test_calls_beyond_the_threads_wait_their_turn(connect):
    counts = []

    async def count(client):
        counts.extend(await values(client, "n = (n or 0) + 1 return n", session="s"))
        assert await values(client, "return n") == [None]

    async with connect("--calls", "2") as client, anyio.create_task_group() as group:
        for _ in range(100):
            group.start_soon(count, client)
    assert sorted(counts) == list(range(1, 101))


@pytest.mark.parametrize("text", ["x", "é😀", "\\0", '\\"', "\\255"])
async def test_long_results_are_cut_to_fit(connect, text):
    long = f'local long = "start" .. ("{text}"):rep(200000) .. "end" '
    async with connect() as client:
        reply = await run(client, long + "io.write(long) return 7")
        assert re.fullmatch(r"start.+\[\.\.\. \d+ bytes left out \.\.\.\].+end", reply["output"])
        assert (reply["values"], "truncated" in reply) == ([7], True)
        reply = await run(client, long + "io.write(long) return {long}")
        assert reply["values"] is None
        assert re.fullmatch(r'\[\["start.+left out.+end"\]\]', reply["values_excerpt"])
        reply = await run(client, long + "io.write(long) error(long)")
        assert "start" in reply["error"]["message"]


async def test_a_repair_payload_of_control_characters_fits(connect):
    lines = ("--" + "\1" * 300 + "\n") * 5
    failing = "local function f(n) return n > 0 and 1 + f(n - 1) or error(('\\1'):rep(5000)) end f(20)\n"
    code = lines + failing + lines
    loader = "load(input, '=' .. ('\\1'):rep(300))()"
    async with connect("--reply", "16KiB") as client:
        result = await client.call_tool("run_lua", {"code": loader, "input": code})
        assert result.structured_content["error"]["code"] == "RUNTIME_ERROR"
        assert len(result.content[0].text) <= 16 << 10


async def test_what_fits_is_whole_and_what_is_deep_is_text(connect):
    async with connect() as client:
        reply = await run(client, "print('done') return ('x'):rep(30000)")
        assert (reply["values"], "truncated" in reply) == (["x" * 30000], False)
        reply = await run(client, "local t = 1 for _ = 1, 1000 do t = {t} end return t")
        assert (reply["values"], reply["values_excerpt"]) == (None, "[" * 1001 + "1" + "]" * 1001)


async def test_check_lua_runs_nothing_and_names_mistakes(connect):
    async with connect(*UNLIMITED) as client:
        assert (await call(client, "check_lua", code="while input do end"))["ok"]
        code = "prnt(total)\nstorage.set('a', 1)"
        report = await call(client, "check_lua", code=code, globals=["total"])
        found = [(finding["kind"], finding["line"]) for finding in report["findings"]]
        assert (report["ok"], found) == (False, [("unknown_global", 1), ("undeclared_capability", 2)])
        report = await call(client, "check_lua", code="\n".join(f"{'u' * 120}{n}()" for n in range(300)))
        assert 0 < len(report["findings"]) == 300 - report["omitted"] < 100


async def test_check_lua_does_not_ask_a_script_to_use_every_grant(connect):
    async with connect("--allow", "env=COLOUR") as client:
        assert (await call(client, "check_lua", code="return 1"))["findings"] == []


async def test_describe_api_follows_the_options(connect, tmp_path):
    async def describe(*options):
        async with connect(*options) as client:
            return (await client.call_tool("describe_api", {})).content[0].text

    standard = await describe("--fuel", "1234", "--allow", "env=COLOUR")
    for part in ["fuel 1234", "env=COLOUR", "capabilities.has", "coroutine:", "json:"]:
        assert part in standard
    assert "storage.get" not in standard
    assert "storage.get" in await describe("--allow", f"storage={tmp_path / 'data'}")
    minimal = await describe("--preset", "minimal")
    assert "coroutine" not in minimal
    assert "capabilities.has" not in minimal
