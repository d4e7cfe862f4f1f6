//! Follows one task from its start until its last process is gone.

use std::io::{self, PipeReader, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use super::child::Child;
use super::meter::Meter;
use super::process::Process;
use crate::output::{OutputCap, Stream};
use crate::sampling::FROZEN_GAP;
use crate::{Ending, Event, Launch, Observer, TICK};

/// About one tick of the system's timer.
const PULSE: Duration = Duration::from_millis(15);
const READ_BYTES: usize = 64 << 10;
const CHUNKS_WAITING_MAX: usize = 4;

type Chunk = (Stream, Vec<u8>);

struct Watch<'a> {
    process: &'a Process,
    chunks: Receiver<Chunk>,
    meter: Meter<'a>,
    output: OutputCap,
    time_left: Duration,
    may_be_frozen: bool,
}

pub fn until_gone(launch: &Launch, child: Child, may_be_frozen: bool, observe: Observer) -> io::Result<Ending> {
    let Child { process, job, outputs: [stdout, stderr] } = child;
    let (sender, chunks) = sync_channel(CHUNKS_WAITING_MAX);
    let forwarding = forward(stdout, Stream::Stdout, sender.clone()).and(forward(stderr, Stream::Stderr, sender));
    let mut watch = Watch {
        process: &process,
        chunks,
        meter: Meter::new(launch, &job),
        output: OutputCap::new(launch.limits.output_bytes),
        time_left: launch.limits.time.unwrap_or(Duration::MAX),
        may_be_frozen,
    };
    let ending = forwarding.and_then(|()| watch.until_ending(observe));
    job.end()?;
    let ending = ending?;
    while !watch.output.exceeded
        && let Ok((stream, bytes)) = watch.chunks.recv()
    {
        watch.output.pass(stream, &bytes, observe)?;
    }
    Ok(match ending {
        Ending::Exited(_) if watch.output.exceeded => Ending::OverOutput,
        Ending::Exited(_) => watch.meter.judge_afterwards(&process).unwrap_or(ending),
        limit => limit,
    })
}

/// An anonymous pipe cannot be waited for, so each has a thread.
fn forward(mut pipe: PipeReader, stream: Stream, sender: SyncSender<Chunk>) -> io::Result<()> {
    let read = move || {
        let mut buffer = vec![0; READ_BYTES];
        while let Ok(length @ 1..) = pipe.read(&mut buffer)
            && sender.send((stream, buffer[..length].to_vec())).is_ok()
        {}
    };
    thread::Builder::new().spawn(read).map(drop)
}

impl Watch<'_> {
    fn until_ending(&mut self, observe: Observer) -> io::Result<Ending> {
        let mut last_pulse = Instant::now();
        let mut next_tick = last_pulse + TICK;
        loop {
            let mut wait = Duration::ZERO;
            match self.chunks.recv_timeout(PULSE.saturating_sub(last_pulse.elapsed())) {
                Ok((stream, bytes)) => self.output.pass(stream, &bytes, observe)?,
                Err(RecvTimeoutError::Disconnected) => wait = PULSE,
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.output.exceeded {
                return Ok(Ending::OverOutput);
            }
            if let Some(status) = self.process.wait(wait) {
                return Ok(self.meter.check_processes()?.unwrap_or(Ending::Exited(status)));
            }
            let gap = last_pulse.elapsed();
            if gap < PULSE {
                continue;
            }
            last_pulse += gap;
            if gap <= FROZEN_GAP || !self.may_be_frozen {
                self.time_left = self.time_left.saturating_sub(gap);
            }
            if self.time_left.is_zero() {
                return Ok(Ending::TimedOut);
            }
            if let Some(ending) = self.meter.check()? {
                return Ok(ending);
            }
            if last_pulse >= next_tick {
                observe(Event::Tick)?;
                next_tick = last_pulse + TICK;
            }
        }
    }
}
