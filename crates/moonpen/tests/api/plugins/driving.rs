//! Host functions that take time, and the runtime as a future.

use std::assert_matches;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Wake, Waker};
use std::time::Duration;
use std::{task, thread};

use moonpen::plugins::{Notice, Runtime, Tick};
use moonpen::{AsyncContext, ErrorCode, HostFunction, Slice};

use super::stage::{NOTHING, Stage, plugin, registry};

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Wakes>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

#[test]
fn the_host_answers_a_deferred_call_when_it_likes() {
    let mut stage = Stage::new();
    let id = stage.script("p", "app.on('e', function(word) note(ask(word)) end)");
    stage.emit("e", "one").unwrap();
    stage.emit("e", "two").unwrap();
    assert_matches!(stage.settle()[..], [Notice::Called(own)] if own == id);
    assert_eq!((stage.settle().len(), stage.idle_time()), (0, None));
    assert_eq!(stage.pending_call(id).unwrap().arguments, ["one".into()]);
    stage.answer(id, Ok("1")).unwrap();
    assert_matches!(stage.settle()[..], [Notice::Called(_)]);
    assert_eq!(stage.journal.take(), ["1"]);
    stage.stop(id).unwrap();
    assert_eq!(stage.answer(id, Ok("2")).unwrap_err().code(), ErrorCode::InvalidArgument);
}

#[test]
fn a_slow_host_function_holds_up_only_its_plugin_and_is_polled_only_when_woken() {
    let gate = Arc::new(Mutex::new((0, false, None::<Waker>)));
    let shared = gate.clone();
    let slow = HostFunction::new_async("slow", move |_: AsyncContext, (): ()| {
        let gate = shared.clone();
        std::future::poll_fn(move |cx| {
            let (polls, is_open, waker) = &mut *gate.lock().unwrap();
            (*polls, *waker) = (*polls + 1, Some(cx.waker().clone()));
            if *is_open { Poll::Ready(Ok(7)) } else { Poll::Pending }
        })
    });
    let registry = registry().to_builder().function(slow).build().unwrap();
    let mut stage = Stage::with(|builder| builder.registry(&registry));
    stage.script("waiter", "task.spawn(function() note(slow()) end) app.on('e', function() end)");
    stage.script("other", "app.on('e', function() note('other') end)");
    let polls = gate.lock().unwrap().0;
    for _ in 0..5 {
        assert_eq!(stage.notes_of("e"), ["other"]);
    }
    assert_eq!(gate.lock().unwrap().0, polls);
    gate.lock().unwrap().1 = true;
    let waker = gate.lock().unwrap().2.take().unwrap();
    thread::spawn(move || waker.wake()).join().unwrap();
    assert_eq!(stage.notes(), ["7"]);
}

#[test]
fn an_idle_runtimes_future_sleeps_until_an_event_comes() {
    let mut stage = Stage::new();
    stage.script("p", "app.on('e', note)");
    let (emitter, wakes) = (stage.emitter(), Arc::new(Wakes::default()));
    let waker = Waker::from(wakes.clone());
    {
        let mut tick = pin!(stage.runtime.next_tick(Slice::WHOLE));
        let mut poll = || tick.as_mut().poll(&mut task::Context::from_waker(&waker)).is_ready();
        assert_eq!((poll(), poll(), wakes.0.load(Ordering::Relaxed)), (false, false, 0));
        thread::scope(|scope| scope.spawn(|| emitter.emit("e", 1).unwrap()).join().unwrap());
        assert_eq!((wakes.0.load(Ordering::Relaxed), poll()), (1, true));
    }
    assert_eq!(stage.journal.take(), ["1 host"]);
    drop(stage);
    assert_eq!(emitter.emit("e", 2).unwrap_err().code(), ErrorCode::Terminated);
}

#[test]
fn a_busy_runtimes_future_yields_and_can_be_dropped() {
    let mut stage = Stage::new();
    stage.load(plugin("p", "note('ran')")).unwrap();
    let mut cx = task::Context::from_waker(Waker::noop());
    assert!(pin!(stage.runtime.next_tick(Slice::WHOLE)).poll(&mut cx).is_pending());
    assert_eq!(stage.journal.take(), NOTHING);
    pollster::block_on(stage.runtime.next_tick(Slice::WHOLE));
    assert_eq!(stage.journal.take(), ["ran"]);
}

#[test]
fn the_future_sleeps_for_timers_on_the_real_clock_and_moves_between_threads() {
    let mut runtime = Runtime::new();
    runtime.load(plugin("p", "task.delay(0.01, os.exit)")).unwrap();
    let driver = async move {
        loop {
            let Tick { notices, .. } = runtime.next_tick(Duration::from_millis(2)).await;
            if let Some(last @ (Notice::Exited(_) | Notice::Failed(..))) = notices.into_iter().last() {
                return last;
            }
        }
    };
    assert_matches!(thread::spawn(move || pollster::block_on(driver)).join().unwrap(), Notice::Exited(_));
}
