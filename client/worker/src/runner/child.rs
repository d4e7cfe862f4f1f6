//! The runner's own side.

use super::stage::Stage;
use super::{Assignment, Message, Setup, program, read_message, step};
use crate::remove_all;
use anyhow::{Context, Result};
use gleaner_core::{Data, FileOnDemand, Location, Pager, create_private_folder, encode_behind_length};
use gleaner_kernels::Procedure;
use gleaner_steps::CoreMemory;
use parking_lot::Mutex;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Held while a program's files are being made or read, so that the clean-up does not race with that.
pub(super) static TOUCHING_FOLDER: Mutex<()> = Mutex::new(());

/// The runner's main function.
pub fn serve_tasks() -> Result<()> {
    #[cfg(target_os = "linux")]
    if std::env::var_os(super::keeper::VARIABLE).is_some() {
        return super::keeper::keep();
    }
    // Its worker may have gone already.
    let Ok((setup, folder)) = read_message::<(Setup, PathBuf)>(&mut io::stdin()) else { return Ok(()) };
    if setup.yields_to_owner {
        gleaner_sandbox::yield_to_owner();
    }
    create_private_folder(&folder)?;
    let signalled = folder.clone();
    ctrlc::set_handler(move || leave(&signalled))?;

    let mut memory =
        CoreMemory::new(setup.memory_bytes / 4 * 3, Pager::new(setup.memory_bytes / 4, setup.parent_folder.clone()));
    let mut stage = None;
    for assignment in assignments(folder.clone()) {
        let answer = perform(assignment, &mut memory, &mut stage, &setup, &folder);
        if send(&answer.unwrap_or_else(|error| Message::Error(format!("{error:#}")))).is_err() {
            break;
        }
    }
    leave(&folder)
}

pub(super) fn send(message: &Message) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(&encode_behind_length(message))?;
    output.flush()
}

fn perform(
    assignment: Assignment,
    memory: &mut CoreMemory,
    stage: &mut Option<Stage>,
    setup: &Setup,
    folder: &Path,
) -> Result<Message> {
    if stage.is_none() && !matches!(assignment, Assignment::Builtin { .. } | Assignment::Step { run: None, .. }) {
        *stage = Some(Stage::new(setup, folder)?);
    }
    let join = |inputs: &[Vec<Location>]| inputs.iter().map(|input| FileOnDemand::join(input)).collect::<Vec<Data>>();
    match assignment {
        Assignment::Builtin { procedure, inputs, outputs } => {
            let open = |path: &PathBuf| {
                File::options().write(true).open(path).with_context(|| format!("cannot write {}", path.display()))
            };
            let mut outputs = outputs.iter().map(open).collect::<Result<Vec<_>>>()?;
            procedure.decode::<Procedure>()?.run(&join(&inputs), &mut outputs, memory.workspace()?).map(Message::Done)
        }
        Assignment::Program { run, inputs } => {
            program::run(stage.as_mut().expect("just made"), &run, &join(&inputs), folder).map(Message::Ran)
        }
        Assignment::Step { job, operation, run, inputs } => {
            let programs = stage.as_mut().zip(run.as_ref());
            step::run(job, &operation.decode()?, &join(&inputs), programs, memory, folder).map(Message::Ran)
        }
        Assignment::TestSandbox => {
            stage.as_mut().expect("just made").test_sandbox().map(|()| Message::Done(Vec::new()))
        }
    }
}

fn leave(folder: &Path) -> ! {
    gleaner_sandbox::end_all_tasks();
    let _for_good = TOUCHING_FOLDER.lock();
    remove_all(folder);
    std::process::exit(0)
}

/// A thread leaves as soon as the input closes. It reads nothing, so that assignments need no hand-over.
#[cfg(unix)]
fn assignments(folder: PathBuf) -> impl Iterator<Item = Assignment> {
    use rustix::event::{PollFd, PollFlags, poll};
    std::thread::spawn(move || {
        while poll(&mut [PollFd::new(&io::stdin(), PollFlags::HUP)], None).is_err() {}
        leave(&folder)
    });
    let mut input = io::stdin().lock();
    std::iter::from_fn(move || read_message(&mut input).ok())
}

/// Only a read shows that a Windows pipe has closed. The worker sends nothing more until it has its answer.
#[cfg(windows)]
fn assignments(folder: PathBuf) -> impl Iterator<Item = Assignment> {
    let (sender, assignments) = std::sync::mpsc::sync_channel(1);
    std::thread::spawn(move || {
        while read_message(&mut io::stdin()).is_ok_and(|assignment| sender.send(assignment).is_ok()) {}
        leave(&folder)
    });
    assignments.into_iter()
}
