//! What a user's own machines offer to a job, and whether that is enough.

use anyhow::Result;
use gleaner_core::{Capacity, bad_input, machine};
use gleaner_scheduler::{Kind, unmet_need};

/// A user's own machine is taken to have any label that they ask for, but not any platform.
pub fn capacity_for(kinds: &[Kind], cores: u16, memory_bytes: u64, gpus: u16) -> Capacity {
    let labels = kinds.iter().flat_map(|kind| &kind.needs.labels);
    Capacity {
        cores,
        cores_elsewhere: 0,
        prefetch: 1,
        memory_bytes,
        disk_bytes: u64::MAX,
        gpus,
        platform: machine::platform(),
        labels: labels.filter(|label| !names_a_platform(label)).cloned().collect(),
        runs_programs: true,
    }
}

/// In any spelling that [`Capacity::has_label`] knows.
fn names_a_platform(label: &str) -> bool {
    let (is_os, is_arch) = (|it| ["linux", "windows", "macos"].contains(&it), |it| ["x86_64", "aarch64"].contains(&it));
    let is_whole = label.split_once('-').is_some_and(|(os, arch)| is_os(os) && is_arch(arch));
    label.starts_with("os=") || label.starts_with("arch=") || is_os(label) || is_arch(label) || is_whole
}

/// `lacking` ends the message, as in "this machine does not have".
pub fn refuse_unmet_needs(kinds: &[Kind], capacities: &[Capacity], lacking: &str) -> Result<()> {
    // The scheduler rounds a worker's memory down by up to a sixteenth.
    let round = |capacity: &Capacity| Capacity { memory_bytes: capacity.memory_bytes / 16 * 15, ..capacity.clone() };
    let rounded: Vec<Capacity> = capacities.iter().map(round).collect();
    for Kind { name, needs, .. } in kinds {
        if let Some(need) = unmet_need(rounded.iter(), needs, 0) {
            return Err(bad_input!(
                "{} needs {need}, which {lacking}",
                if name.is_empty() { "each task" } else { name }
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_platform_is_told_from_a_label_however_it_is_spelt() {
        let platforms = ["os=windows", "windows", "arch=aarch64", "aarch64", "macos-aarch64"];
        assert!(platforms.into_iter().all(names_a_platform));
        assert!(!["matlab", "windows-11", "linux-lab"].into_iter().any(names_a_platform));
    }
}
