//! What Ctrl-C does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{process, thread};

use moonpen::Sandbox;

use crate::failure::DENIED_OR_CANCELLED;

/// How long a cancelled run has, at least, to write what is left.
const GRACE: Duration = Duration::from_secs(1);

fn raise_on_interrupt(flag: Arc<AtomicBool>) {
    signal_hook::flag::register(signal_hook::consts::SIGINT, flag).expect("any process may handle SIGINT");
}

/// Makes it cancel the sandbox's call.
pub fn cancels(sandbox: &Sandbox) {
    raise_on_interrupt(sandbox.canceller().into_flag());
}

/// Makes it end the process soon, even one that is blocked on a reader that takes no output.
pub fn ends_process() {
    let is_interrupted = Arc::new(AtomicBool::new(false));
    raise_on_interrupt(is_interrupted.clone());
    // Without this thread, a run that is not blocked is still cancelled.
    let _ = thread::Builder::new().spawn(move || {
        while !is_interrupted.load(Ordering::Relaxed) {
            thread::sleep(GRACE / 4);
        }
        thread::sleep(GRACE);
        process::exit(DENIED_OR_CANCELLED.into());
    });
}
