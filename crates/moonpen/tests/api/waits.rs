//! Async host functions, calls that the host answers, and the run as a future.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use moonpen::{
    Budget, Call, Error, ErrorCode, Function, HostFunction, HostResult, Limits, Sandbox, Slice, Source, Step,
    Value, Variadic,
};

use crate::{offering, untimed};

fn sleep() -> HostFunction {
    HostFunction::new_async("sleep", |_, milliseconds: u64| async move {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        Ok(milliseconds)
    })
}

/// Never ends, and holds a clone of `token` meanwhile.
fn hang(token: &Arc<()>) -> HostFunction {
    let token = Arc::downgrade(token);
    HostFunction::new_async("hang", move |_, ()| {
        let held = token.upgrade();
        async move {
            pending::<()>().await;
            Ok(held.is_some())
        }
    })
}

fn apply() -> HostFunction {
    HostFunction::new_async("apply", |context, (function, rest): (Function, Variadic<Value>)| async move {
        context.with(|context| context.charge(100)).await??;
        Ok(context.invoke::<Variadic<Value>>(&function, rest).await?)
    })
}

fn start(sandbox: &mut Sandbox, script: &str) {
    sandbox.start_call(Call::source(Source::new("=script", script).unwrap()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_is_a_future_that_can_move_between_threads() {
    let mut sandbox = offering([sleep(), apply()]).build();
    let script = "local t = { 3, 1, 2 } table.sort(t, function(a, b) return sleep(a) < b end)
        return coroutine.wrap(function() return apply(sleep, 1) + t[3] end)()";
    let results = tokio::spawn(async move { sandbox.run_async(script).await }).await;
    assert_eq!(results.unwrap().unwrap(), [4.into()]);
}

#[tokio::test]
async fn a_run_lets_other_tasks_have_their_turn() {
    let turns = Arc::new(AtomicU32::new(0));
    let seen = turns.clone();
    let mut sandbox =
        offering([HostFunction::new("turns", move |_, ()| Ok(seen.load(Ordering::Relaxed))).actions(0)])
            .build();
    tokio::spawn(async move { turns.store(1, Ordering::Relaxed) });
    sandbox.run_async("while turns() == 0 do end").await.unwrap();
}

#[tokio::test]
async fn dropping_the_future_cancels_the_script_and_the_hosts_work() {
    let token = Arc::new(());
    let mut sandbox = offering([hang(&token)]).build();
    let mut run = Box::pin(sandbox.run_async("pcall(hang) ran = true"));
    while Arc::strong_count(&token) == 1 {
        assert!(tokio::time::timeout(Duration::from_millis(1), &mut run).await.is_err());
    }
    drop(run);
    assert_eq!(Arc::strong_count(&token), 1);
    assert!(!sandbox.is_running() && sandbox.eval::<bool>("return ran == nil").unwrap());
}

#[tokio::test]
async fn waiting_counts_against_wall_and_not_time() {
    let token = Arc::new(());
    let mut sandbox = offering([sleep(), hang(&token)]).build();
    sandbox.run_async("sleep(300)").await.unwrap();
    assert!(sandbox.usage().time < Duration::from_millis(300));
    sandbox.set_limits(Limits { wall: Some(Duration::from_millis(20)), ..untimed() });
    assert_eq!(sandbox.run_async("pcall(hang)").await.unwrap_err().budget(), Some(Budget::Wall));
    assert_eq!(sandbox.run("pcall(hang)").unwrap_err().budget(), Some(Budget::Wall));
    assert_eq!(Arc::strong_count(&token), 1);
}

#[tokio::test]
async fn a_cancellation_wakes_a_call_that_waits() {
    let mut sandbox = offering([hang(&Arc::new(()))]).build();
    let canceller = sandbox.canceller();
    tokio::spawn(async move { canceller.cancel() });
    let error = sandbox.run_async("\nhang()").await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::Cancelled);
    sandbox.run("return 1").unwrap();
}

#[test]
fn an_async_failure_or_panic_shows_the_script_nothing() {
    let fail = HostFunction::new_async("fail", |_, panics: bool| async move {
        assert!(!panics, "secret");
        HostResult::<()>::Err("secret".into())
    });
    let script = "return select(2, pcall(fail, true)) .. '/' .. select(2, pcall(fail, false)).code";
    assert_eq!(
        offering([fail]).build().eval::<String>(script).unwrap(),
        "the host's function 'fail' failed/HOST_ERROR"
    );
}

#[test]
fn a_host_with_no_executor_answers_later() {
    let mut sandbox = offering([HostFunction::deferred::<(String, i64), bool>("approve")]).build();
    start(
        &mut sandbox,
        "return approve('pay', 5), select(2, pcall(approve, 'pay', 5000)).code, pcall(approve)",
    );
    for answer in [Ok(true), Err(Error::new(ErrorCode::AccessDenied, "too much").into())] {
        for _ in 0..2 {
            assert_eq!(sandbox.resume(Slice::WHOLE).unwrap(), Step::Waiting);
        }
        let call = sandbox.pending_call().unwrap();
        assert_eq!((&*call.function, &call.arguments[0]), ("approve", &"pay".into()));
        assert_eq!(sandbox.finish().unwrap_err().code(), ErrorCode::HostError);
        sandbox =
            std::thread::spawn(move || sandbox.answer(answer).map(|()| sandbox)).join().unwrap().unwrap();
    }
    assert_eq!(sandbox.finish().unwrap()[..3], [true.into(), "ACCESS_DENIED".into(), false.into()]);
    assert!(sandbox.pending_call().is_none() && sandbox.answer(Ok(())).is_err());
}

#[test]
fn callbacks_of_async_functions_pause_and_use_the_same_fuel() {
    let script = "local function f(n) local s = {} for i = 1, 50 do s[i] = ('x'):rep(i) end
        return n == 0 and #s or apply(f, n - 1) + 1 end return f(5), pcall(apply, error, 'no')";
    let run = |slice| {
        let (mut sandbox, mut pauses) = (offering([apply()]).build(), 0);
        start(&mut sandbox, script);
        loop {
            match sandbox.resume(slice).unwrap() {
                Step::Finished(values) => return (values, sandbox.usage().fuel, pauses),
                _ => pauses += 1,
            }
        }
    };
    let (whole, sliced) = (run(Slice::WHOLE), run(Slice::fuel(7)));
    assert_eq!(whole.0, [55.into(), false.into(), "no".into()]);
    assert!(
        (&whole.0, whole.1, whole.2) == (&sliced.0, sliced.1, 0) && sliced.2 > 100,
        "{whole:?} {sliced:?}"
    );
    let mut stressed = offering([apply()]).stress(0).build();
    assert_eq!(stressed.run(script).unwrap(), whole.0);
    let endless = stressed.run("local function f() return 1 + apply(f) end f()").unwrap_err();
    assert!(endless.message().contains("stack overflow"));
}

#[test]
fn a_plain_functions_callback_cannot_wait() {
    let plain =
        HostFunction::new("plain", |context, function: Function| Ok(context.invoke::<()>(&function, ())?));
    let mut sandbox = offering([plain, hang(&Arc::new(()))]).build();
    assert!(sandbox.run("plain(hang)").unwrap_err().message().contains("cannot wait"));
}

#[test]
fn a_panic_in_an_errand_is_the_functions_failure() {
    let fail = HostFunction::new_async("fail", |context, ()| async move {
        Ok(context.with(|_| -> i64 { panic!("secret") }).await?)
    });
    assert_eq!(
        offering([fail]).build().eval::<String>("return select(2, pcall(fail)).code").unwrap(),
        "HOST_ERROR"
    );
}
