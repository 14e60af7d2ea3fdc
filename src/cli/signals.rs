//! SIGINT and SIGTERM: the first asks the run to stop, and a second ends it at once.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

/// A repeat within this time is no second signal: `timeout` sends each to the process and again
/// to its group.
const GRACE: Duration = Duration::from_secs(1);

static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let [stop, armed] = <[Arc<AtomicBool>; 2]>::default();
    for signal in [SIGINT, SIGTERM] {
        // If this fails the signal ends the process, which checkpoints survive as well.
        let _ = flag::register_conditional_default(signal, Arc::clone(&armed))
            .and_then(|_| flag::register(signal, Arc::clone(&stop)));
    }
    let stopping = Arc::clone(&stop);
    let _ = thread::Builder::new().name("signals".into()).stack_size(1 << 16).spawn(move || {
        while !stopping.load(Ordering::Relaxed) {
            thread::sleep(GRACE / 4);
        }
        thread::sleep(GRACE);
        armed.store(true, Ordering::Relaxed);
    });
    stop
});

/// The flag that a signal sets. They are caught from the first call on.
pub(super) fn stop() -> Arc<AtomicBool> {
    Arc::clone(&STOP)
}
