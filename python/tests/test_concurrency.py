import _thread
import concurrent.futures
import copy
import multiprocessing
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import moonpen
from moonpen import Limits, Program, Sandbox

ENDLESS = Limits(fuel=None, actions=None)
SPINS = [
    "while true do end",
    "while true do pcall(python) end",
    "while true do pcall(builtin) end",
    "while true do pcall(call, function() while true do end end) end",
    "string.rep('a', 1e5):find('.-.-.-b')",
]


def spinner():
    started = threading.Event()
    tools = {"started": started.set, "python": lambda: None, "builtin": int, "call": lambda job: job()}
    return Sandbox(tools=tools, limits=ENDLESS), started


def once(started, action):
    """Does something on another thread, which it can only while the script does not keep the GIL."""
    thread = threading.Thread(target=lambda: started.wait() and action())
    thread.start()
    return thread


@pytest.mark.parametrize("code", SPINS)
def test_other_threads_run_meanwhile_and_can_cancel(code):
    sandbox, started = spinner()
    thread = once(started, sandbox.cancel)
    with pytest.raises(moonpen.Cancelled):
        sandbox.run(f"started() {code}")
    thread.join()
    assert sandbox.run("return 1") == 1


@pytest.mark.parametrize("code", SPINS)
def test_ctrl_c_stops_a_script(code):
    sandbox, started = spinner()
    thread = once(started, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        sandbox.run(f"started() {code}")
    thread.join()
    assert sandbox.run("return 1") == 1


@pytest.mark.parametrize("kind", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize(
    "code", ["pcall(stop)", "pcall(stop, print)", "pcall(swallow, function() pcall(stop) end)"]
)
def test_an_interruption_in_a_tool_always_gets_through(kind, code):
    def stop(_=None):
        raise kind

    def swallow(job):
        with pytest.raises(kind):
            job()

    sandbox = Sandbox(tools=[stop, swallow])
    with pytest.raises(kind):
        sandbox.run(f"{code} went_on = true")
    assert sandbox["went_on"] is None


def test_a_second_thread_is_refused_and_the_first_goes_on():
    sandbox, started = spinner()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        running = pool.submit(sandbox.run, "started() while true do end")
        started.wait()
        for attempt in [lambda: sandbox.run("return 1"), sandbox.close, sandbox.into_template]:
            with pytest.raises(moonpen.InvalidArgument, match="middle of a call"):
                attempt()
        sandbox.terminate("enough")
        with pytest.raises(moonpen.Terminated, match="enough"):
            running.result()


def test_forks_on_many_threads_share_tools_and_objects():
    @moonpen.expose("slow")
    class Shared:
        @property
        def slow(self):
            threading.Event().wait(0.0001)
            return 1

    template = Sandbox(tools={"one": lambda: 1}, globals={"shared": Shared()}).into_template()
    program = Program("local n = ... for i = 1, 50 do n = n + one() + shared.slow end return n")
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: template.fork().run(program, n), range(32))) == list(range(100, 132))


def test_the_interpreter_exits_while_a_script_runs_on_a_daemon_thread():
    code = """if True:
        import moonpen, threading
        started = threading.Event()
        sandbox = moonpen.Sandbox(tools=[started.set], limits=moonpen.Limits(fuel=None))
        script = "while true do set() for i = 1, 1e5 do end end"
        threading.Thread(target=sandbox.run, args=[script], daemon=True).start()
        started.wait()
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")


def test_programs_limits_and_errors_pickle():
    program, limits = pickle.loads(
        pickle.dumps((Program(b"error({})--\xff", "a.lua"), Limits(fuel=None, time=2)))
    )
    assert limits == Limits(fuel=None, time=2)
    with pytest.raises(moonpen.LuaRuntimeError) as caught:
        Sandbox(limits=limits).run(copy.deepcopy(program))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.file, str(error)) == (moonpen.LuaRuntimeError, "a.lua", str(caught.value))
    assert (error.repair, str(error.repair)) == (caught.value.repair, str(caught.value.repair))


def draw(program):
    return Sandbox().run(program)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_processes_draw_different_random_numbers():
    program = Program("return math.random(0)")
    draw(program)
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        assert len(set(pool.map(draw, [program] * 4, chunksize=1))) == 4


def test_the_dask_example_spreads_a_batch_over_processes():
    example = Path(__file__).parents[2] / "examples" / "dask_batch.py"
    done = subprocess.run([sys.executable, example], capture_output=True, text=True, timeout=300, check=True)
    assert done.stdout == "999 orders got 25000 in discounts\norder 13: BUDGET_EXCEEDED (fuel)\n"
