//! Follows one task from its start until its last process is gone.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::io::Errno;

use super::child::Child;
use super::confine::Sandbox;
use super::meter::Meter;
use super::tree::{self, Reaped};
use crate::output::{OutputCap, Stream};
use crate::sampling::FROZEN_GAP;
use crate::{Ending, Event, Launch, Observer, TICK};

/// How often the meter is consulted. A fork loop gains about 50 processes a core in this time.
const PULSE: Duration = Duration::from_millis(5);
const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

/// We keep the write ends too, so that a task's exit wakes us once and not three times.
pub struct Pipes([(PipeReader, PipeWriter); 2]);

impl Pipes {
    pub fn new() -> io::Result<Self> {
        let pipes = [io::pipe()?, io::pipe()?];
        for (reader, _) in &pipes {
            fcntl_setfl(reader, OFlags::NONBLOCK)?;
        }
        Ok(Self(pipes))
    }

    pub fn write_ends(&self) -> [RawFd; 2] {
        self.0.each_ref().map(|(_, writer)| writer.as_raw_fd())
    }

    fn reader(&self, stream: Stream) -> &PipeReader {
        &self.0[stream as usize].0
    }
}

pub struct Watch<'a> {
    child: Child,
    child_reaped: bool,
    pipes: Pipes,
    meter: Meter<'a>,
    output: OutputCap,
    deadline: Option<Instant>,
    buffer: &'a mut [u8],
}

struct Ready {
    streams: [bool; 2],
    exit: bool,
    call: bool,
}

impl<'a> Watch<'a> {
    pub fn new(launch: &Launch, child: Child, pipes: Pipes, meter: Meter<'a>, buffer: &'a mut [u8]) -> Self {
        let output = OutputCap::new(launch.limits.output_bytes);
        let deadline = launch.limits.time.and_then(|time| Instant::now().checked_add(time));
        Self { child, child_reaped: false, pipes, meter, output, deadline, buffer }
    }

    pub fn until_gone(mut self, sandbox: Option<&mut Sandbox>, observe: Observer) -> io::Result<Ending> {
        let ending = self.until_ending(sandbox, observe);
        if !self.child_reaped {
            tree::kill_with_group(self.child.pid);
        }
        self.meter.note_peak(tree::end()?);
        let ending = ending?;
        for stream in STREAMS {
            while !self.output.exceeded && self.read(stream, observe)? {}
        }
        Ok(match ending {
            Ending::Exited(_) | Ending::Signalled(_) if self.output.exceeded => Ending::OverOutput,
            Ending::Exited(_) | Ending::Signalled(_) => self.meter.judge_afterwards(ending),
            limit => limit,
        })
    }

    fn until_ending(&mut self, mut sandbox: Option<&mut Sandbox>, observe: Observer) -> io::Result<Ending> {
        let mut now = Instant::now();
        let (mut next_pulse, mut next_tick) = (now + PULSE, now + TICK);
        loop {
            let ready = self.wait(sandbox.as_deref(), next_pulse.saturating_duration_since(now))?;
            for stream in STREAMS.into_iter().filter(|&stream| ready.streams[stream as usize]) {
                self.read(stream, observe)?;
            }
            if self.output.exceeded {
                return Ok(Ending::OverOutput);
            }
            if let Some(sandbox) = sandbox.as_mut().filter(|_| ready.call) {
                sandbox.answer_call();
            }
            let gap = now.elapsed();
            now = Instant::now();
            if gap > FROZEN_GAP && sandbox.is_some() {
                self.deadline = self.deadline.and_then(|deadline| deadline.checked_add(gap));
            }
            if (ready.exit || now >= next_pulse)
                && let Some(ending) = self.reap()?
            {
                return Ok(ending);
            }
            if now < next_pulse {
                continue;
            }
            if self.deadline.is_some_and(|deadline| now >= deadline) {
                return Ok(Ending::TimedOut);
            }
            if let Some(ending) = self.meter.check(sandbox.as_deref()) {
                return Ok(ending);
            }
            if now >= next_tick {
                observe(Event::Tick)?;
                next_tick = now + TICK;
            }
            now = Instant::now();
            next_pulse = now + PULSE;
        }
    }

    fn wait(&self, sandbox: Option<&Sandbox>, time: Duration) -> io::Result<Ready> {
        let [stdout, stderr] = STREAMS.map(|stream| self.pipes.reader(stream).as_fd());
        let exit = self.child.pidfd.as_fd();
        let calls = sandbox.map_or(exit, Sandbox::calls);
        let mut polled = [stdout, stderr, exit, calls].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        match poll(&mut polled, Timespec::try_from(time).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let [stdout, stderr, exit, call] = polled.map(|fd| fd.revents().contains(PollFlags::IN));
        Ok(Ready { streams: [stdout, stderr], exit, call })
    }

    /// Returns whether there was anything to read.
    fn read(&mut self, stream: Stream, observe: Observer) -> io::Result<bool> {
        match self.pipes.reader(stream).read(self.buffer) {
            Ok(length) => self.output.pass(stream, &self.buffer[..length], observe).map(|()| length > 0),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Reaps whatever has exited, orphans too. Returns an ending if the main process has.
    fn reap(&mut self) -> io::Result<Option<Ending>> {
        let mut ending = None;
        loop {
            match tree::reap()? {
                Reaped::One(exit) => {
                    self.meter.note_peak(exit.peak_bytes);
                    if exit.pid == self.child.pid {
                        self.child_reaped = true;
                        ending = Some(ending_of(exit.status));
                    }
                }
                Reaped::AllRunning if ending.is_some() => {
                    return Ok(self.meter.check_processes().or(ending));
                }
                Reaped::NoChildren if ending.is_none() => {
                    return Err(io::Error::other("another thread reaped the task"));
                }
                Reaped::AllRunning | Reaped::NoChildren => return Ok(ending),
            }
        }
    }
}

fn ending_of(status: i32) -> Ending {
    if libc::WIFSIGNALED(status) {
        Ending::Signalled(libc::WTERMSIG(status))
    } else {
        Ending::Exited(libc::WEXITSTATUS(status))
    }
}
