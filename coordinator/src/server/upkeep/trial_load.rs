//! Loading one job's records in another process, since records that contradict each other may end it.

use crate::clock::Clock;
use crate::server::grid::scheduler_settings;
use anyhow::Result;
use gleaner_core::{encode_behind_length, read_behind_length};
use gleaner_scheduler::Scheduler;
use std::io::{self, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub const COMMAND: &str = "load-jobs";

type Record = (Vec<u8>, Vec<u8>);

#[derive(Default)]
pub struct TrialLoader(Option<Child>);

impl TrialLoader {
    /// Why the records do not load, if they do not.
    pub fn fault_of(&mut self, records: &[Record]) -> Result<Option<String>> {
        let child = match &mut self.0 {
            Some(child) => child,
            absent => {
                let mut command = Command::new(std::env::current_exe()?);
                absent.insert(command.arg(COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?)
            }
        };
        let (stdin, stdout) = child.stdin.as_mut().zip(child.stdout.as_mut()).expect("both are piped");
        for record in records.iter().map(Some).chain([None]) {
            stdin.write_all(&encode_behind_length(&record))?;
        }
        read_behind_length(stdout, u32::MAX).or_else(|error| {
            // Being killed, as for lack of memory, says nothing of the records.
            let status = self.0.take().expect("it was started").wait()?;
            #[cfg(unix)]
            if std::os::unix::process::ExitStatusExt::signal(&status).is_some_and(|signal| signal != libc::SIGABRT) {
                return Err(error.context(format!("the process that loads jobs ended with {status}")));
            }
            #[cfg(not(unix))]
            let _ = (error, status);
            Ok(Some("they contradict each other".into()))
        })
    }
}

impl Drop for TrialLoader {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| drop(child.wait()));
    }
}

/// The other process. It ends with its input.
pub fn answer_trials() -> Result<()> {
    std::panic::set_hook(Box::new(|_| {}));
    let (mut input, mut records) = (BufReader::new(io::stdin()), Vec::new());
    while let Ok(record) = read_behind_length::<Option<Record>>(&mut input, u32::MAX) {
        let Some(record) = record else {
            let loaded = Scheduler::load(scheduler_settings(Duration::ZERO), Clock::start().now(), records.drain(..));
            io::stdout().write_all(&encode_behind_length(&loaded.err().map(|error| format!("{error:#}"))))?;
            io::stdout().flush()?;
            continue;
        };
        records.push(record);
    }
    Ok(())
}
