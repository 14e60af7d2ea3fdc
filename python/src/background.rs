//! Runs native work on a thread of its own, while the caller's stays able to hear Ctrl-C.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use pyo3::{exceptions::PyRuntimeError, prelude::*};
use streamlearner::job::embed::{Options, Task};

use crate::errors::{raise, tell};

const LISTEN_EVERY: Duration = Duration::from_millis(50);
/// Work that was told to stop has this long to save its state. Then it is left to end by itself.
const GRACE: Duration = Duration::from_millis(700);

/// Does `work` with the GIL released, and passes its messages on. `stop` is set on Ctrl-C.
pub fn carry_out<T: Send + 'static>(
    py: Python<'_>,
    options: Options,
    stop: Arc<AtomicBool>,
    work: impl FnOnce(&Task) -> streamlearner::Result<T> + Send + 'static,
) -> PyResult<T> {
    let ((say, messages), (finish, mut outcome)) = (mpsc::channel(), mpsc::channel());
    let task = Task::new(options, move |message| _ = say.send(message), Arc::clone(&stop));
    // Python's own threads get as much stack, and users' callables may run on this one.
    let worker = thread::Builder::new().name("streamlearner".into()).stack_size(8 << 20);
    worker.spawn(move || _ = finish.send(work(&task)))?;
    let mut wait = |time| {
        let outcome = &mut outcome;
        py.detach(move || outcome.recv_timeout(time))
    };
    loop {
        let ended = wait(LISTEN_EVERY);
        let heard =
            messages.try_iter().try_for_each(|it| tell(py, &it)).and_then(|()| py.check_signals());
        if let Err(interruption) = heard {
            stop.store(true, Relaxed);
            if ended.is_err() {
                _ = wait(GRACE);
            }
            return Err(interruption);
        }
        match ended {
            Ok(result) => return result.map_err(raise),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err(
                    "StreamLearner has a bug; see its standard error",
                ));
            }
        }
    }
}
