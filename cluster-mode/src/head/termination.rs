//! SIGTERM as a request to save the job. At any other time it interrupts the run, as Ctrl-C does.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering};

static IS_REQUESTED: AtomicBool = AtomicBool::new(false);

/// Until it is dropped, the signal only sets [`is_requested`]. A batch system may send it more than once.
pub struct Caught {
    former_handler: libc::sighandler_t,
}

pub fn catch() -> Caught {
    extern "C" fn note(_: libc::c_int) {
        IS_REQUESTED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to an atomic.
    Caught { former_handler: unsafe { libc::signal(libc::SIGTERM, note as *const () as libc::sighandler_t) } }
}

pub fn is_requested() -> bool {
    IS_REQUESTED.load(Ordering::Relaxed)
}

impl Drop for Caught {
    fn drop(&mut self) {
        // SAFETY: it was the handler before.
        unsafe { libc::signal(libc::SIGTERM, self.former_handler) };
    }
}
