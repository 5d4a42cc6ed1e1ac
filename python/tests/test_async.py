import asyncio
import contextvars

import pytest

import moonpen
from moonpen import Limits, Sandbox

pytestmark = pytest.mark.filterwarnings("error")

ENDLESS = Limits(fuel=None)


async def fetch(key: str) -> dict:
    await asyncio.sleep(0)
    return {"key": key}


class Stuck:
    """A tool that never answers."""

    def __init__(self):
        self.started, self.has_cleaned_up = asyncio.Event(), False

    async def __call__(self):
        self.started.set()
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            self.has_cleaned_up = True


def test_scripts_call_async_tools_as_plain_functions_from_anywhere():
    sandbox = Sandbox(tools={"fetch": fetch, "later": lambda key: fetch(key), "plain": lambda: 1})
    code = """
        local inner = coroutine.wrap(function() coroutine.yield(later('b').key) end)
        return fetch('a').key, inner(), plain(), (('c'):gsub('.', function(c) return fetch(c).key end))
    """
    assert asyncio.run(sandbox.run_async(code)) == ("a", "b", 1, "c")


def test_an_async_tool_under_run_is_the_hosts_mistake():
    sandbox = Sandbox(tools=[fetch])
    with pytest.raises(TypeError, match="run_async"):
        sandbox.run("pcall(fetch, 'a')")
    assert sandbox.run("return 1") == 1


def test_sandboxes_wait_side_by_side_and_keep_their_context():
    request = contextvars.ContextVar("request")

    async def main():
        arrived, everyone = [], asyncio.Event()

        async def meet():
            arrived.append(1)
            if len(arrived) == 50:
                everyone.set()
            await everyone.wait()
            return request.get()

        async def serve(number):
            request.set(number)
            return await Sandbox(tools=[meet]).run_async("return meet()")

        return await asyncio.gather(*map(serve, range(50)))

    assert asyncio.run(main()) == list(range(50))


@pytest.mark.parametrize("code", ["while true do end", "while true do tick() end", "acall(spin)"])
def test_cancelling_the_task_stops_a_running_script(code):
    async def main():
        started = asyncio.Event()

        tools = {"started": started.set, "tick": lambda: None, "acall": lambda job: job.call_async()}
        sandbox = Sandbox(tools=tools, limits=Limits(fuel=None, actions=None))
        task = asyncio.create_task(sandbox.run_async(f"function spin() while 1 do end end started() {code}"))
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert await sandbox.run_async("return 1") == 1

    asyncio.run(main())


@pytest.mark.parametrize(
    ("stop", "limits", "error"),
    [
        (lambda sandbox, task: task.cancel(), ENDLESS, asyncio.CancelledError),
        (lambda sandbox, task: sandbox.cancel(), ENDLESS, moonpen.Cancelled),
        (lambda sandbox, task: sandbox.terminate(), ENDLESS, moonpen.Terminated),
        (lambda sandbox, task: None, Limits(wall=0.3), moonpen.BudgetExceeded),
    ],
)
def test_a_stop_cancels_the_tool_that_is_awaited(stop, limits, error):
    async def main():
        stuck = Stuck()
        sandbox = Sandbox(tools={"stuck": stuck}, limits=limits)
        task = asyncio.create_task(sandbox.run_async("pcall(stuck) went_on = true"))
        await stuck.started.wait()
        stop(sandbox, task)
        with pytest.raises(error):
            await task
        assert stuck.has_cleaned_up
        sandbox.revive()
        assert sandbox["went_on"] is None

    asyncio.run(main())


def test_an_async_tools_exception_is_the_cause():
    async def fail():
        raise OSError("disk")

    with pytest.raises(moonpen.HostError) as caught:
        asyncio.run(Sandbox(tools=[fail]).run_async("fail()"))
    assert isinstance(caught.value.__cause__, OSError)


def test_an_async_tool_calls_back_into_code_that_waits_in_turn():
    async def twice(job):
        return [await job.call_async("a"), await job.call_async("b"), sandbox["base"]]

    sandbox = Sandbox(tools=[twice, fetch], globals={"base": 7})
    assert asyncio.run(sandbox.run_async("return twice(function(k) return fetch(k).key end)")) == [
        "a",
        "b",
        7,
    ]


def test_another_task_cannot_enter_a_waiting_sandbox():
    async def main():
        arrived, release = asyncio.Event(), asyncio.Event()

        async def hold():
            arrived.set()
            await release.wait()

        sandbox = Sandbox(tools=[hold])
        first = asyncio.create_task(sandbox.run_async("print 'so far' hold() return 'first'"))
        await arrived.wait()
        with pytest.raises(moonpen.InvalidArgument, match="middle of a call"):
            await sandbox.run_async("return 'second'")
        assert sandbox.take_output() == "so far\n"
        release.set()
        assert await first == "first"

    asyncio.run(main())


def test_a_tool_that_leaves_its_callback_running_ends_the_run():
    async def main():
        tasks = []

        async def careless(job):
            tasks.append(asyncio.create_task(job.call_async()))
            await asyncio.sleep(0)

        sandbox = Sandbox(tools=[careless], limits=ENDLESS)
        with pytest.raises(moonpen.InvalidArgument, match="'careless' returned while"):
            await sandbox.run_async("careless(function() while true do end end)")
        assert await sandbox.run_async("for i = 1, 1e6 do end return 1") == 1
        with pytest.raises(moonpen.Error):
            await tasks[0]

    asyncio.run(main())


def test_storage_waits_on_the_loop(tmp_path):
    sandbox = Sandbox(allow=[f"storage={tmp_path / 'data.db'}"])
    assert asyncio.run(sandbox.run_async("storage.set('a', {1}) return storage.get 'a'")) == [1]
