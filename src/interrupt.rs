//! Ctrl-C and SIGTERM as a flag, so that commands can clean up before they exit.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

static REQUESTED: Mutex<bool> = Mutex::new(false);
static CHANGED: Condvar = Condvar::new();

/// The conventional status of a process ended by SIGINT.
const INTERRUPTED: i32 = 130;

/// From here on the first signal only sets the flag. A second one ends the process.
pub fn catch() -> anyhow::Result<()> {
    ctrlc::set_handler(|| {
        let mut requested = REQUESTED.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(&mut *requested, true) {
            std::process::exit(INTERRUPTED);
        }
        CHANGED.notify_all();
    })?;
    Ok(())
}

pub fn requested() -> bool {
    *REQUESTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sleeps, but wakes on a signal.
pub fn sleep(duration: Duration) {
    let requested = REQUESTED.lock().unwrap_or_else(PoisonError::into_inner);
    drop(CHANGED.wait_timeout_while(requested, duration, |requested| !*requested));
}

/// Blocks until a signal arrives.
pub fn wait() {
    let requested = REQUESTED.lock().unwrap_or_else(PoisonError::into_inner);
    drop(CHANGED.wait_while(requested, |requested| !*requested));
}
