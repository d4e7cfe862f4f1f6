//! What happens on Ctrl-C. Nothing is installed until something needs it.

use parking_lot::{Mutex, MutexGuard};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Once;
use tempfile::TempDir;

/// What a shell reports for a program ended by Ctrl-C.
const INTERRUPTED: i32 = 130;

pub struct Arrangements {
    folders_to_remove: Vec<PathBuf>,
    pub farewell: Option<String>,
}

static ARRANGEMENTS: Mutex<Arrangements> = Mutex::new(Arrangements { folders_to_remove: Vec::new(), farewell: None });

/// An interrupt waits for as long as the guard is held.
pub fn arrangements() -> MutexGuard<'static, Arrangements> {
    static INSTALL: Once = Once::new();
    // This fails if the signals are being ignored, as under `nohup`, and then they should stay ignored.
    INSTALL.call_once(|| drop(ctrlc::try_set_handler(leave)));
    ARRANGEMENTS.lock()
}

/// A hidden folder that goes when it is dropped, or when the program is interrupted.
pub fn private_folder_in(parent: &Path) -> io::Result<TempDir> {
    let mut on_interrupt = arrangements();
    let folder = gleaner_core::private_temporary_folder(parent)?;
    on_interrupt.folders_to_remove.push(folder.path().into());
    Ok(folder)
}

fn leave() {
    let arrangements = ARRANGEMENTS.lock();
    for folder in &arrangements.folders_to_remove {
        // Another thread may still be writing into it, under the old name.
        let doomed = folder.with_extension("gone");
        gleaner_client::remove_all(if std::fs::rename(folder, &doomed).is_ok() { &doomed } else { folder });
    }
    arrangements.farewell.iter().for_each(|farewell| eprintln!("\n{farewell}"));
    std::process::exit(INTERRUPTED);
}
