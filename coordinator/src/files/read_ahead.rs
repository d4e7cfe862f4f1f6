//! Loading a task's files while the task before it computes.

use gleaner_core::units::MIB;
use gleaner_core::{Data, Location};

/// Below this, the system's own read-ahead does as well.
const BYTES_MIN: u64 = 16 * MIB;

/// Returns at once. The bytes go to the system's cache, so they take none of `--memory`.
pub fn read_ahead(data: Data) {
    let locations: Vec<Location> = data.stretches().filter_map(|(_, location)| location).collect();
    if locations.iter().map(|(_, range)| range.end - range.start).sum::<u64>() >= BYTES_MIN {
        std::thread::spawn(move || locations.iter().try_for_each(advise));
    }
}

#[cfg(target_os = "linux")]
fn advise((path, range): &Location) -> std::io::Result<()> {
    // Linux cuts a longer request short.
    const STEP_BYTES: u64 = MIB;
    let (file, will_need) = (std::fs::File::open(path)?, rustix::fs::Advice::WillNeed);
    let mut starts = range.clone().step_by(STEP_BYTES as usize);
    Ok(starts.try_for_each(|start| rustix::fs::fadvise(&file, start, std::num::NonZero::new(STEP_BYTES), will_need))?)
}

#[cfg(not(target_os = "linux"))]
fn advise((path, range): &Location) -> std::io::Result<()> {
    gleaner_core::FileOnDemand::data(path.clone(), range.clone()).write_to(&mut std::io::sink())
}
