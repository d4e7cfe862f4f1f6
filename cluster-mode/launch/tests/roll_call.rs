//! Launches the `roll_call` example: on this machine, and through stand-ins for PBS's commands.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open};
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};

const PATH: &str = "/usr/bin:/bin";
const STAND_INS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stand-ins");

#[test]
fn local_nodes_have_their_own_names_and_no_input() {
    let output = succeed(roll_call().args(["--nodes", "4", "--script", "cat; echo $COLOUR"]).env("COLOUR", "green"));
    assert!(output.starts_with("4 nodes on this machine, time left None\n"), "{output}");
    for number in 1..=4 {
        let answer = answer_of(&format!("local{number}"), &output);
        assert!(answer.contains("own=false") && answer.ends_with("says=green"), "{answer}");
    }
}

#[test]
fn the_message_is_in_no_command_line_or_environment() {
    let output = succeed(roll_call().args(["--script", "cat /proc/$PPID/cmdline /proc/$PPID/environ"]));
    assert!(output.contains("--node") && !output.contains("127.0.0.1"), "{output}");
}

#[test]
fn a_node_that_cannot_start_is_reported_with_its_last_words() {
    let errors = fail(roll_call().args(["--script", "echo no licence >&2; false"]), 1);
    assert!(
        errors.contains("node local1 ended (exit status: 1)\n  roll_call: the script failed: no licence"),
        "{errors}"
    );
}

#[test]
fn a_killed_head_takes_along_nodes_that_have_not_dialled_in() {
    // The script speaks through the node's standard error, and lasts as long as the node.
    let script = "echo $PPID >/proc/$PPID/fd/2; exec tail -f --pid=$PPID /dev/null";
    let mut head = roll_call().args(["--script", script]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let node = BufReader::new(head.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let node = pidfd_open(parse_pid(&node), PidfdFlags::empty()).unwrap();
    head.kill().unwrap();
    head.wait().unwrap();
    await_end(&node);
}

#[test]
fn a_node_that_hangs_is_ended() {
    let (mut head, node) = hold_one_node();
    let watched = pidfd_open(node, PidfdFlags::empty()).unwrap();
    kill_process(node, Signal::STOP).unwrap();
    assert!(head.wait().unwrap().success());
    await_end(&watched);
}

#[test]
fn nodes_are_out_of_the_terminals_reach() {
    let (mut head, node) = hold_one_node();
    assert_eq!(rustix::process::getsid(Some(node)), Ok(node));
    assert!(head.wait().unwrap().success());
}

#[test]
fn slurm_refuses_more_nodes_than_it_has_and_copies_started_by_srun() {
    let job = [("SLURM_JOB_ID", "17"), ("SLURM_JOB_NODELIST", "n[1-3]")];
    assert!(fail(roll_call().envs(job).args(["--nodes", "4"]), 2).contains("Slurm job 17 has 3"));
    assert!(fail(roll_call().envs(job).env("SLURM_STEP_NUM_TASKS", "3"), 2).contains("leave srun out"));
}

#[test]
fn pbs_nodes_get_the_users_surroundings_from_a_private_file() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().canonicalize().unwrap();
    fs::write(folder.join("nodes"), "a\na\nb\n").unwrap();

    let mut head = roll_call();
    head.args(["--script", "echo $COLOUR $PBS_VNODENUM; pwd"]).current_dir(&folder);
    head.envs([("PBS_JOBID", "7.server"), ("PBS_VNODENUM", "9"), ("PBS_NODEFILE", "nodes"), ("COLOUR", "green")]);
    let output = succeed(head.env("PATH", format!("{STAND_INS}:{PATH}")).env("GLEANER_HOME", folder.join("home")));

    assert!(output.starts_with("2 nodes of PBS job 7.server, time left Some(35"), "{output}");
    assert!(answer_of("a", &output).contains("memory=200M own=true"), "{output}");
    assert!(answer_of("b", &output).contains("cores=1 memory=100M"), "{output}");
    assert!(answer_of("b", &output).ends_with(&format!("says=green 2 {}", folder.display())), "{output}");
    assert_eq!(fs::read_to_string(folder.join("modes")).unwrap(), "600\n600\n");
    assert_eq!(fs::read_dir(folder.join("home")).unwrap().count(), 0);
}

fn roll_call() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap().with_file_name("../examples/roll_call"));
    command.env_clear().env("PATH", PATH);
    command
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn fail(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status));
    String::from_utf8(output.stderr).unwrap()
}

fn answer_of<'a>(node: &str, output: &'a str) -> &'a str {
    output.lines().find(|line| line.split(' ').next() == Some(node)).expect(output)
}

/// The head finishes when it is waited for, because that closes its standard input.
fn hold_one_node() -> (Child, Pid) {
    let mut head = roll_call();
    let mut head =
        head.args(["--hold", "--script", "echo $PPID"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let answer = BufReader::new(head.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    (head, parse_pid(answer.rsplit('=').next().unwrap()))
}

fn parse_pid(text: &str) -> Pid {
    Pid::from_raw(text.parse().expect(text)).unwrap()
}

fn await_end(process: &OwnedFd) {
    let patience = Timespec { tv_sec: 30, tv_nsec: 0 };
    assert_eq!(poll(&mut [PollFd::new(process, PollFlags::IN)], Some(&patience)), Ok(1), "the node is still running");
}
