//! How much of its machine a node may use.

use crate::parcel::Grant;
use crate::variable;
use gleaner_core::machine;
use gleaner_core::units::MIB;
use std::fs;
use std::path::Path;

pub fn cores_and_memory_bytes(grant: Grant) -> (u16, u64) {
    let (cores, memory_bytes) = match grant {
        Grant::WholeMachine => (None, None),
        Grant::Slurm => slurm_share(),
        // Torque has no NCPUS, and one slot for each core.
        Grant::Pbs { slots, memory_bytes } => {
            (Some(slots.saturating_mul(variable("NCPUS").unwrap_or(1))), memory_bytes)
        }
    };
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = [memory_bytes, cgroup_limit_bytes(Path::new("/sys/fs/cgroup"), &groups)];
    (
        cores.unwrap_or(u16::MAX).clamp(1, machine::cores()),
        // To batch systems, zero means all there is.
        limits.into_iter().flatten().filter(|bytes| *bytes > 0).fold(machine::memory_bytes(), u64::min),
    )
}

fn slurm_share() -> (Option<u16>, Option<u64>) {
    let cores = variable::<u16>("SLURM_CPUS_ON_NODE");
    let per_core = || Some(variable::<u64>("SLURM_MEM_PER_CPU")? * u64::from(cores?));
    (cores, variable("SLURM_MEM_PER_NODE").or_else(per_core).map(|mebibytes| mebibytes * MIB))
}

/// Batch systems put the limit on the job's group, some levels above the process's own.
fn cgroup_limit_bytes(root: &Path, groups: &str) -> Option<u64> {
    let limit_of_line = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let file = match controllers {
            "" => "memory.max",
            "memory" => "memory.limit_in_bytes",
            _ => return None,
        };
        let limit = |group| fs::read_to_string(root.join(controllers).join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(limit).min()
    };
    groups.lines().filter_map(limit_of_line).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_above_the_process_holds_in_both_versions_of_cgroups() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("slurm/memory.max", "9000\n"),
            ("slurm/job/memory.max", "2000\n"),
            ("slurm/job/task/memory.max", "max\n"),
            ("memory/pbs/memory.limit_in_bytes", "3000\n"),
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, limit).unwrap();
        }
        assert_eq!(cgroup_limit_bytes(root.path(), "0::/slurm/job/task\n"), Some(2000));
        assert_eq!(cgroup_limit_bytes(root.path(), "5:cpuset:/slurm\n4:memory:/pbs/7\n0::/\n"), Some(3000));
        assert_eq!(cgroup_limit_bytes(root.path(), "0::/user\n"), None);
    }
}
