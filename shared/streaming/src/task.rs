//! What map and reduce tasks share: running a program over lines, and counting.

use crate::lines::Lines;
use crate::part::BUFFER_BYTES;
use crate::plan::Plan;
use crate::reporter::Reporter;
use crate::{Exit, ProgramFailed, Programs};
use anyhow::{Context, Result, ensure};
use gleaner_core::Counters;
use gleaner_mapreduce::Made;
use std::fmt;
use std::io::{BufWriter, Write};

/// Hadoop's name for the group of its own counters.
const FRAMEWORK: &str = "Map-Reduce Framework";

#[derive(Clone, Copy)]
pub enum Role {
    Mapper,
    Combiner,
    Reducer,
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Mapper => "mapper",
            Self::Combiner => "combiner",
            Self::Reducer => "reducer",
        })
    }
}

pub type Stdin<'a> = BufWriter<&'a mut dyn Write>;

pub struct Task<'a> {
    pub plan: &'a Plan<'a>,
    pub line_bytes_max: usize,
    programs: &'a mut dyn Programs,
    environment: Vec<(String, String)>,
    counters: Counters,
}

impl<'a> Task<'a> {
    pub fn new(
        plan: &'a Plan,
        programs: &'a mut dyn Programs,
        environment: Vec<(String, String)>,
        line_bytes_max: usize,
    ) -> Self {
        Self { plan, line_bytes_max, programs, environment, counters: Counters::new() }
    }

    /// Gives a program what `feed` writes, and `emit` the key and value of each line that it prints. With no
    /// `command`, the lines go straight through. Returns their number.
    pub fn pipe(
        &mut self,
        role: Role,
        command: Option<&[String]>,
        mut feed: impl FnMut(&mut Stdin) -> Result<()>,
        mut emit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<u64> {
        let fields = match role {
            Role::Mapper => self.plan.map_output,
            Role::Combiner => self.plan.combine_output,
            Role::Reducer => self.plan.reduce_output,
        };
        let mut count = 0;
        let mut stdout = Lines::new(self.line_bytes_max, |line, _| {
            count += 1;
            let (key, value) = fields.split(line);
            emit(key, value).with_context(|| format!("in line {count} from the {role}"))
        });
        let mut stdin = |writer: &mut dyn Write| {
            let mut writer = BufWriter::with_capacity(BUFFER_BYTES, writer);
            feed(&mut writer)?;
            Ok(writer.flush()?)
        };
        let Some(command) = command else {
            let fed = stdin(&mut stdout);
            return stdout.finish(fed).map(|()| count);
        };
        let name = format!("the {role} `{}`", command.join(" "));
        let ran = self.run(&name, command, &mut stdin, &mut stdout);
        let name_program = |error: anyhow::Error| match error.is::<ProgramFailed>() {
            true => error,
            false => error.context(format!("cannot run {name} to its end")),
        };
        stdout.finish(ran).map(|()| count).map_err(name_program)
    }

    fn run(
        &mut self,
        name: &str,
        command: &[String],
        stdin: &mut dyn FnMut(&mut dyn Write) -> Result<()>,
        stdout: &mut dyn Write,
    ) -> Result<()> {
        ensure!(!command.is_empty(), "the command is empty");
        let mut reporter = Reporter::new(self.plan.reporter_prefix, &mut self.counters);
        let Exit { failure, status } = self.programs.run(command, &self.environment, stdin, stdout, &mut reporter)?;
        let last_status = reporter.finish()?;
        // A program with no status never started or was ended, so its output cannot be trusted.
        let Some(failure) = failure.filter(|_| self.plan.exit_is_failure || status.is_none()) else { return Ok(()) };
        let last_status = last_status.map(|text| format!(" (it last reported: {text})")).unwrap_or_default();
        Err(ProgramFailed { cause: format!("{name} failed{last_status}: {failure}"), status }.into())
    }

    /// Sets one of Hadoop's own counters.
    pub fn count(&mut self, name: &str, amount: u64) {
        self.counters.entry(FRAMEWORK.into()).or_default().insert(name.into(), amount as i64);
    }

    pub fn finish(self, section_bytes: Vec<u64>) -> Made {
        Made { section_bytes, counters: self.counters }
    }
}
