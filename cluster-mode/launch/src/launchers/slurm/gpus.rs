//! Giving a step all of its job's GPUs.
//!
//! A step inherits `--gpus` and `--gpus-per-task` from the job, and with one task on each node it then gets only some.

use super::ask;
use crate::variable;
use std::process::Command;

pub fn request_all(srun: &mut Command, job: &str) {
    if ["SLURM_GPUS", "SLURM_GPUS_PER_TASK"].into_iter().any(|name| variable::<String>(name).is_some())
        && let Ok(details) = ask(&["scontrol", "--details", "show", "job", job])
        && let Some(gpus) = gpus_on_every_node(&details)
    {
        srun.env_remove("SLURM_GPUS").arg(format!("--gpus-per-node={gpus}"));
    }
}

/// `None` if the nodes differ, which srun has no way to ask for.
fn gpus_on_every_node(details: &str) -> Option<u16> {
    let mut counts = details.lines().filter(|line| line.trim_start().starts_with("Nodes=")).map(|line| {
        let (kind_and_count, _) = line.split_once("gpu:")?.1.split_once('(')?;
        kind_and_count.rsplit(':').next()?.parse().ok()
    });
    let first = counts.next()??;
    counts.all(|count| count == Some(first)).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_must_be_the_same_on_every_node() {
        let first = "   JOB_GRES=gpu:6\n     Nodes=node[1-2] CPU_IDs=0-1 Mem=0 GRES=gpu:2(IDX:0-1)\n";
        let with = |third| gpus_on_every_node(&format!("{first}     Nodes=node3 CPU_IDs=0 Mem=0 GRES={third}\n"));
        assert_eq!(with("gpu:a100:2(IDX:2-3)"), Some(2));
        assert_eq!(with("gpu:1(IDX:0)"), None);
        assert_eq!(with(""), None);
    }
}
