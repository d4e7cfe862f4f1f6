//! What happens on Ctrl-C. Nothing is installed until something needs it.

use parking_lot::{Mutex, MutexGuard};
use std::path::PathBuf;
use std::sync::Once;

/// What a shell reports for a program ended by Ctrl-C.
const INTERRUPTED: i32 = 130;

pub struct Arrangements {
    pub folder_to_remove: Option<PathBuf>,
    pub farewell: Option<String>,
}

static ARRANGEMENTS: Mutex<Arrangements> = Mutex::new(Arrangements { folder_to_remove: None, farewell: None });

/// An interrupt waits for as long as the guard is held.
pub fn arrangements() -> MutexGuard<'static, Arrangements> {
    static INSTALL: Once = Once::new();
    // This fails if the signals are being ignored, as under `nohup`, and then they should stay ignored.
    INSTALL.call_once(|| drop(ctrlc::try_set_handler(leave)));
    ARRANGEMENTS.lock()
}

fn leave() {
    let arrangements = ARRANGEMENTS.lock();
    let _ = arrangements.folder_to_remove.as_ref().map(std::fs::remove_dir_all);
    arrangements.farewell.iter().for_each(|farewell| eprintln!("\n{farewell}"));
    std::process::exit(INTERRUPTED);
}
