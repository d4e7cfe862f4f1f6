//! One Slurm job step with one task on each node.

mod gpus;

use super::{Launch, Launcher, Meaning, ask, command, first_nodes};
use crate::parcel::{Grant, Parcel};
use crate::{HostList, clock, variable};
use anyhow::{Context, Result};
use gleaner_core::bad_input;
use std::ffi::OsString;
use std::time::{Duration, SystemTime};

const SRUN: [&str; 14] = [
    "srun",
    "--job-name=gleaner",
    "--ntasks-per-node=1",
    // All that the job has on each node, even if the head itself runs in a step.
    "--whole",
    "--overlap",
    "--cpu-bind=none",
    // One node's death leaves the others running.
    "--kill-on-bad-exit=0",
    "--no-kill",
    "--wait=0",
    "--mpi=none",
    "--export=ALL",
    "--input=all",
    // Passes SIGINT on to the nodes, which can then clean up. SIGTERM would make srun kill them outright.
    "--disable-status",
    "--quiet",
];

/// The beginnings of variables from which srun would take the shape of the job's own tasks, or redirect ours.
const TASK_SETTINGS: [&str; 19] = [
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPU_BIND",
    "SLURM_DEBUG",
    "SLURM_DISTRIBUTION",
    "SLURM_EXACT",
    "SLURM_EXCLUSIVE",
    "SLURM_GPUS_PER_TASK",
    "SLURM_GPU_BIND",
    "SLURM_HINT",
    "SLURM_LABELIO",
    "SLURM_MEM_BIND",
    "SLURM_NPROCS",
    "SLURM_NTASKS",
    "SLURM_STDERRMODE",
    "SLURM_TRES_BIND",
    "SLURM_TRES_PER_TASK",
    "SRUN_CPUS_PER_TASK",
    "SRUN_ERROR",
    "SRUN_OUTPUT",
];

pub struct Slurm {
    job: String,
    hosts: Vec<String>,
}

impl Slurm {
    pub fn find(nodes: Option<usize>) -> Result<Option<Self>> {
        let Some(job) = variable::<String>("SLURM_JOB_ID") else { return Ok(None) };
        if let Some(tasks @ 2..) = variable::<u32>("SLURM_STEP_NUM_TASKS") {
            return Err(bad_input!(
                "srun started {tasks} copies of this command, and each would run the whole job; \
                 leave srun out, because the command starts itself on every node"
            ));
        }
        let hosts = variable("SLURM_JOB_NODELIST")
            .map_or_else(|| squeue(&job, "%N"), Ok)
            .and_then(|hosts| hosts.parse::<HostList>().map_err(anyhow::Error::msg))
            .map_err(|error| bad_input!("cannot find the nodes of Slurm job {job} (SLURM_JOB_ID): {error:#}"))?;
        Ok(Some(Self { hosts: first_nodes(hosts.0, nodes, &format!("Slurm job {job}"))?, job }))
    }
}

impl Launcher for Slurm {
    fn nodes(&self) -> usize {
        self.hosts.len()
    }

    fn whereabouts(&self) -> String {
        format!("of Slurm job {}", self.job)
    }

    fn launches(&self, program: &[OsString], parcel: &Parcel) -> Result<Vec<Launch>> {
        let mut srun = command(&SRUN);
        gpus::request_all(&mut srun, &self.job);
        srun.args(["--nodes", "--ntasks"].map(|option| format!("{option}={}", self.nodes())));
        srun.arg(format!("--nodelist={}", self.hosts.join(","))).args(program);
        for (name, _) in std::env::vars_os() {
            if TASK_SETTINGS.iter().any(|setting| name.to_string_lossy().starts_with(setting)) {
                srun.env_remove(name);
            }
        }
        let parcel = Parcel { grant: Grant::Slurm, ..parcel.clone() };
        Ok(vec![Launch { meaning, ..Launch::piped("srun".into(), srun, &parcel) }])
    }

    fn time_left(&self) -> Result<Option<Duration>> {
        if let Some(end) = variable("SLURM_JOB_END_TIME").map(Duration::from_secs) {
            return Ok(Some(end.saturating_sub(SystemTime::UNIX_EPOCH.elapsed()?)));
        }
        match squeue(&self.job, "%L")?.as_str() {
            "UNLIMITED" | "NOT_SET" => Ok(None),
            // The job is already past its limit.
            "INVALID" => Ok(Some(Duration::ZERO)),
            left => clock::parse_slurm_time(left).map(Some).with_context(|| format!("squeue printed {left:?}")),
        }
    }
}

fn meaning(line: &str) -> Meaning {
    match line.strip_prefix("srun: ") {
        Some("cluster configuration lacks support for cpu binding") => Meaning::Noise,
        Some(news) if news.starts_with("error: ") && news.contains(": task") => Meaning::NodeFailed,
        _ => Meaning::ForTheUser,
    }
}

fn squeue(job: &str, field: &str) -> Result<String> {
    // An array's last task has the id of the whole array, for which squeue lists every task.
    let lines = ask(&["squeue", "--noheader", "--states=running", "--jobs", job, "--format", &format!("%A {field}")])?;
    let value = lines.lines().find_map(|line| line.strip_prefix(job)?.strip_prefix(' '));
    Ok(value.context("the job is not running")?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_of_a_task_counts_as_a_failure() {
        assert_eq!(meaning("srun: error: node2: task 1: Exited with exit code 1"), Meaning::NodeFailed);
        assert_eq!(meaning("srun: error: node[1-2]: tasks 0-1: Killed"), Meaning::NodeFailed);
        assert_eq!(meaning("srun: Job 7 step creation temporarily disabled, retrying"), Meaning::ForTheUser);
    }
}
