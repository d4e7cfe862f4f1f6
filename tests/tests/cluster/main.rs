//! `gleaner-cluster`, with real nodes. The rigs in `tests/rigs` run `jobs` again over RDMA, Slurm and ssh.

mod faults;
mod jobs;
mod lending;
mod reports;
mod saving;

use gleaner_tests::{Desk, Process};
use std::fs;

/// The start of a command line. A rig says in `GLEANER_TEST_CLUSTER` how to place and connect the nodes.
fn cluster() -> String {
    format!("gleaner-cluster {}", std::env::var("GLEANER_TEST_CLUSTER").unwrap_or("--nodes 2".into()))
}

/// The processes that this desk has started, at any remove, each with its command line.
fn processes(desk: &Desk) -> Vec<(i32, String)> {
    let mark = format!("GLEANER_HOME={}\0", desk.home().display());
    let describe = |entry: fs::DirEntry| {
        let text = |name: &str| Some(String::from_utf8_lossy(&fs::read(entry.path().join(name)).ok()?).into_owned());
        text("environ").filter(|variables| variables.contains(&mark))?;
        Some((entry.file_name().to_str()?.parse().ok()?, text("cmdline")?.replace('\0', " ")))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
}

fn nodes(desk: &Desk) -> Vec<i32> {
    let is_node = |line: &str| line.split(' ').nth(1) == Some("cluster-node");
    processes(desk).into_iter().filter(|(_, line)| is_node(line)).map(|(id, _)| id).collect()
}

fn start_with(desk: &Desk, line: &str, variable: (&str, &str)) -> Process {
    let mut command = desk.command(line);
    command.env(variable.0, variable.1);
    Process::start(command)
}
