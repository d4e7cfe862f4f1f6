//! One pbsdsh for each host of a PBS Professional, OpenPBS or Torque job.
//!
//! `pbsdsh -n LINE` is the only way to pick a host that they share. None of them passes on standard input or the
//! caller's environment.

use super::{Launch, Launcher, ask, command, first_nodes, with_library_path};
use crate::parcel::{Grant, Parcel};
use crate::{clock, variable};
use anyhow::{Context, Result};
use gleaner_core::{bad_input, machine, units};
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;
use tempfile::TempPath;

/// Makes the file `$0` the node's standard input, and deletes it even if the head is no longer there to do so.
const OPEN_PARCEL: &str = r#"exec <"$0" && /bin/rm -f "$0" && exec "$@""#;

pub struct Pbs {
    job: String,
    node_file: PathBuf,
    hosts: Vec<Host>,
    slots_in_job: u64,
}

#[derive(Debug, PartialEq)]
pub struct Host {
    name: String,
    first_line: usize,
    /// How often the node file names it: once per core in Torque, once per MPI process in the others.
    slots: u16,
}

impl Pbs {
    pub fn find(nodes: Option<usize>) -> Result<Option<Self>> {
        let (Some(job), Some(node_file)) = (variable::<String>("PBS_JOBID"), variable::<PathBuf>("PBS_NODEFILE"))
        else {
            return Ok(None);
        };
        let unusable = |cause: String| bad_input!("cannot use {} (PBS_NODEFILE): {cause}", node_file.display());
        let hosts = parse_node_file(&fs::read_to_string(&node_file).map_err(|error| unusable(error.to_string()))?);
        if hosts.is_empty() {
            return Err(unusable("it names no host".into()));
        }
        let slots_in_job = hosts.iter().map(|host| u64::from(host.slots)).sum();
        let hosts = first_nodes(hosts, nodes, &format!("PBS job {job}"))?;
        Ok(Some(Self { job, node_file, hosts, slots_in_job }))
    }

    fn status(&self) -> Result<String> {
        ask(&["qstat", "-f", &self.job])
    }
}

impl Launcher for Pbs {
    fn nodes(&self) -> usize {
        self.hosts.len()
    }

    fn whereabouts(&self) -> String {
        format!("of PBS job {}", self.job)
    }

    fn launches(&self, program: &[OsString], parcel: &Parcel) -> Result<Vec<Launch>> {
        // Some sites keep qstat off their nodes. The limit then comes from the cgroup or the machine.
        let slot_bytes = self.status().ok().and_then(|status| memory_bytes_per_slot(&status, self.slots_in_job));
        let launch = |Host { name, first_line, slots }: &Host| {
            let grant = Grant::Pbs { slots: *slots, memory_bytes: slot_bytes.map(|bytes| bytes * u64::from(*slots)) };
            let file = write_parcel(&Parcel { grant, ..parcel.addressed_to(name).with_environment() })?;
            let mut command = command(&["pbsdsh", "-n", &first_line.to_string(), "--", "/bin/sh", "-c", OPEN_PARCEL]);
            command.arg(&file).args(with_library_path(program));
            Ok(Launch { parcel_file: Some(file), ..Launch::new(format!("pbsdsh to {name}"), command) })
        };
        self.hosts.iter().map(launch).collect()
    }

    fn time_left(&self) -> Result<Option<Duration>> {
        let limit = match variable("PBS_WALLTIME") {
            Some(seconds) => Some(Duration::from_secs(seconds)),
            None => resource(&self.status()?, "walltime").and_then(clock::parse_slurm_time),
        };
        // The node file is written as the job starts, whereas qstat's figure for the time used lags behind.
        let used = fs::metadata(&self.node_file)?.modified()?.elapsed().unwrap_or_default();
        Ok(limit.map(|limit| limit.saturating_sub(used)))
    }
}

pub fn parse_node_file(text: &str) -> Vec<Host> {
    let mut hosts: Vec<Host> = Vec::new();
    for (line, name) in text.split_whitespace().enumerate() {
        match hosts.iter_mut().rfind(|host| host.name == name) {
            Some(host) => host.slots = host.slots.saturating_add(1),
            None => hosts.push(Host { name: name.into(), first_line: line, slots: 1 }),
        }
    }
    hosts
}

/// Finds what the job asked for in the output of `qstat -f`.
fn resource<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    let label = format!("Resource_List.{name} = ");
    status.lines().find_map(|line| line.trim().strip_prefix(&label))
}

/// `pmem` is for each process, and `mem` for the whole job.
fn memory_bytes_per_slot(status: &str, slots_in_job: u64) -> Option<u64> {
    let size = |name| units::parse_size(resource(status, name)?).ok();
    size("mem").map(|bytes| bytes / slots_in_job).or_else(|| size("pmem"))
}

/// The file is for this user alone, in a folder that the nodes share.
fn write_parcel(parcel: &Parcel) -> Result<TempPath> {
    let folder = machine::home()?;
    gleaner_core::create_private_folder(&folder)?;
    let write = || -> Result<TempPath> {
        let mut file = tempfile::NamedTempFile::with_prefix_in("launch-", &folder)?;
        file.write_all(&gleaner_core::encode_behind_length(parcel))?;
        Ok(file.into_temp_path())
    };
    write().with_context(|| format!("cannot write in {}; set GLEANER_HOME to a shared folder", folder.display()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use gleaner_core::units::GIB;

    #[test]
    fn each_host_counts_once_however_its_lines_are_spread() {
        let host = |name: &str, first_line, slots| Host { name: name.into(), first_line, slots };
        assert_eq!(parse_node_file("a\na\nb\nc\na\n"), [host("a", 0, 3), host("b", 2, 1), host("c", 3, 1)]);
    }

    #[test]
    fn memory_may_be_for_the_job_or_for_each_process() {
        assert_eq!(memory_bytes_per_slot("Job Id: 7\n    Resource_List.mem = 8gb\n", 4), Some(2 * GIB));
        assert_eq!(memory_bytes_per_slot("    Resource_List.pmem = 1048576kb\n", 4), Some(GIB));
        assert_eq!(memory_bytes_per_slot("    resources_used.mem = 5kb\n", 4), None);
    }
}
