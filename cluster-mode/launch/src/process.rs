//! One launcher's process: kept away from the terminal, watched, and never left behind.

use crate::launchers::{Launch, Meaning};
use anyhow::{Context, Result};
use parking_lot::{Condvar, Mutex};
use rustix::io::retry_on_intr;
use rustix::process::{self as system, Pid, Signal, WaitId, WaitIdOptions};
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

const LAST_LINES: usize = 5;
const LINE_BYTES_MAX: u64 = 4096;
/// A descendant, such as ssh's shared connection, can hold the output open long after the process has ended.
const LAST_WORDS_WAIT: Duration = Duration::from_millis(200);

pub struct Process {
    title: String,
    /// Stays open, because its end tells the node that the head is gone.
    input: Option<PipeWriter>,
    watch: Arc<Watch>,
}

#[derive(Default)]
struct Watch {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Reaped only under the lock, so that no signal goes to a process that took over its id.
    child: Option<Child>,
    last_lines: VecDeque<String>,
    is_output_closed: bool,
    has_lost_node: bool,
    ending: Option<String>,
}

impl Process {
    pub fn start(launch: Launch) -> Result<Self> {
        let (title, program) = (launch.title.clone(), launch.command.get_program().to_owned());
        let watch = Arc::<Watch>::default();
        let input = start_watched(launch, &watch).with_context(|| format!("cannot run {}", program.display()))?;
        Ok(Self { title, input: Some(input), watch })
    }

    pub fn failure(&self) -> Option<String> {
        let state = self.watch.state.lock();
        let headline = match &state.ending {
            Some(ending) => format!("{} ended ({ending})", self.title),
            None if state.has_lost_node => format!("{} lost a node", self.title),
            None => return None,
        };
        Some(state.last_lines.iter().fold(headline, |text, line| text + "\n  " + line))
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(child) = &self.watch.state.lock().child {
            let _ = system::kill_process(Pid::from_child(child), signal);
        }
    }

    pub fn wait_until(&self, deadline: Instant) {
        self.watch.changed.wait_while_until(&mut self.watch.state.lock(), |state| state.ending.is_none(), deadline);
    }
}

fn start_watched(launch: Launch, watch: &Arc<Watch>) -> Result<PipeWriter> {
    let Launch { mut command, input, meaning, .. } = launch;
    let (input_reader, mut input_writer) = io::pipe()?;
    let (output_reader, output_writer) = io::pipe()?;
    let kept_input = input_writer.try_clone()?;
    command.stdin(input_reader).stdout(output_writer.try_clone()?).stderr(output_writer);
    detach(&mut command);

    let (relay, watch) = (watch.clone(), watch.clone());
    thread::Builder::new().spawn(move || relay.relay_output(output_reader, meaning))?;
    let (report, started) = mpsc::channel();
    // The death signal comes when the spawning *thread* ends, so that must be one which outlives the process.
    thread::Builder::new().spawn(move || {
        let pid = command.spawn().map(|child| Pid::from_child(watch.state.lock().child.insert(child)));
        drop(command);
        let running = pid.as_ref().ok().copied();
        let _ = report.send(pid);
        let Some(pid) = running else { return };
        // A process that does not read this has failed, and its ending says why.
        let _ = input_writer.write_all(&input);
        drop(input_writer);
        watch.await_end(pid);
    })?;
    started.recv()??;
    Ok(kept_input)
}

/// In a session of its own the process gets no Ctrl-C and cannot prompt. It gets SIGINT when the head dies.
#[expect(unsafe_code)]
fn detach(command: &mut Command) {
    let head = system::getpid();
    let prepare = move || {
        system::setsid()?;
        // SAFETY: no handler is installed. A shell starts background commands with this signal ignored.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        system::set_parent_process_death_signal(Some(Signal::INT))?;
        if system::getppid() == Some(head) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
    };
    // SAFETY: `prepare` makes only system calls that are safe after a fork, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

impl Watch {
    fn relay_output(&self, output: PipeReader, meaning: fn(&str) -> Meaning) {
        let mut output = BufReader::new(output);
        let mut line = Vec::new();
        while output.by_ref().take(LINE_BYTES_MAX).read_until(b'\n', &mut line).is_ok_and(|bytes| bytes > 0) {
            let text = String::from_utf8_lossy(&line).trim_end().to_owned();
            let meaning = meaning(&text);
            if meaning != Meaning::Noise {
                let _ = io::stderr().write_all(&line);
                let mut state = self.state.lock();
                state.has_lost_node |= meaning == Meaning::NodeFailed;
                if state.last_lines.len() == LAST_LINES {
                    state.last_lines.pop_front();
                }
                state.last_lines.push_back(text);
            }
            line.clear();
        }
        self.state.lock().is_output_closed = true;
        self.changed.notify_all();
    }

    fn await_end(&self, pid: Pid) {
        let _ = retry_on_intr(|| system::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
        let mut state = self.state.lock();
        self.changed.wait_while_for(&mut state, |state| !state.is_output_closed, LAST_WORDS_WAIT);
        let status = state.child.take().expect("only this thread takes the child").wait();
        state.ending = Some(status.map_or_else(|error| error.to_string(), |status| status.to_string()));
        self.changed.notify_all();
    }
}
