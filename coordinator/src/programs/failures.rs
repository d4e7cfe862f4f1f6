//! A failed job's summary: its tasks grouped by cause, with the standard error of each group's first.

use crate::planned::EndedTask;
use gleaner_core::{Data, say};
use gleaner_parameters::shell_line;
use gleaner_scheduler::bags::Launch;
use gleaner_views::job::{exception, missing_module};
use std::io;
use std::path::Path;

const CAUSES_MAX: usize = 10;
const NUMBERS_MAX: usize = 8;
const STDERR_BYTES_MAX: u64 = 4096;
const STDERR_LINES_MAX: usize = 20;

#[derive(Default)]
pub struct Failures {
    groups: Vec<Group>,
    with_other_causes: u64,
}

struct Group {
    cause: String,
    /// Each module that is missing needs its own remedy.
    missing_module: Option<String>,
    count: u64,
    numbers: Vec<String>,
    first: String,
}

impl Failures {
    pub fn add(&mut self, task: &EndedTask, cause: &str, launch: &Launch, row: &[String]) -> io::Result<()> {
        let (cause, stderr) = full_cause(cause, &task.stderr)?;
        let is_alike =
            |group: &Group| group.cause == cause && group.missing_module.as_deref() == missing_module(&stderr);
        let place = match self.groups.iter().position(is_alike) {
            Some(place) => place,
            None if self.groups.len() < CAUSES_MAX => {
                self.groups.push(Group {
                    cause,
                    missing_module: missing_module(&stderr).map(String::from),
                    count: 0,
                    numbers: Vec::new(),
                    first: describe(task, &stderr, launch, row),
                });
                self.groups.len() - 1
            }
            None => {
                self.with_other_causes += 1;
                return Ok(());
            }
        };
        let group = &mut self.groups[place];
        group.count += 1;
        if group.numbers.len() < NUMBERS_MAX {
            group.numbers.push(Launch::number(task.report.task).to_string());
        }
        Ok(())
    }

    pub fn print(mut self) {
        self.groups.sort_by_key(|group| std::cmp::Reverse(group.count));
        for Group { cause, count, numbers, first, .. } in self.groups {
            let (plural, more) =
                (if count == 1 { "" } else { "s" }, if count > NUMBERS_MAX as u64 { ", ..." } else { "" });
            say!("{count} task{plural} failed: {cause} ({}{more})\n{first}", numbers.join(", "));
        }
        if self.with_other_causes > 0 {
            say!("{} more failed for other causes", self.with_other_causes);
        }
    }
}

/// With the name of any exception. The end of standard error comes too.
pub fn full_cause(cause: &str, stderr: &Data) -> io::Result<(String, String)> {
    let end = stderr.read(stderr.len().saturating_sub(STDERR_BYTES_MAX)..stderr.len())?;
    let end = String::from_utf8_lossy(&end).into_owned();
    Ok((exception(&end).map_or(cause.into(), |name| format!("{cause}, {name}")), end))
}

fn describe(task: &EndedTask, stderr: &str, launch: &Launch, row: &[String]) -> String {
    let (id, arguments) = (task.report.task, launch.arguments(task.report.task, row));
    let mut lines =
        vec![format!("  task {} on {} ran: {}", Launch::number(id), task.report.worker, shell_line(&arguments))];
    let skipped = stderr.lines().count().saturating_sub(STDERR_LINES_MAX);
    lines.extend(stderr.lines().skip(skipped).map(|line| format!("  | {}", line.replace(char::is_control, " "))));

    // The commonest first mistake, since a task starts in an empty folder.
    let is_shipped = |name: &str| {
        launch
            .shipments
            .iter()
            .flat_map(|shipment| &shipment.names)
            .any(|shipped| Path::new(name.trim_start_matches("./")).starts_with(shipped))
    };
    let says_missing = ["no such file", "not found", "permission denied", "can't open", "cannot open"]
        .iter()
        .any(|words| stderr.to_lowercase().contains(words));
    let left_behind = arguments
        .iter()
        .skip(1)
        .find(|name| says_missing && stderr.contains(*name) && Path::new(name).is_file() && !is_shipped(name));
    lines.extend(left_behind.filter(|name| !row.contains(name)).map(|name| {
        match Path::new(name).file_name().and_then(|own| own.to_str()).filter(|own| is_shipped(own)) {
            Some(own) => format!("  in the task's folder, {name} is called {own}"),
            None => format!("  {name} is here but was not shipped to the task; add --file {name}"),
        }
    }));
    lines.extend(missing_module(stderr).map(|module| {
        match [format!("{module}.py"), module.into()].iter().find(|own| Path::new(own).exists() && !is_shipped(own)) {
            Some(own) => format!("  {own} is here but was not shipped to the task; add --file {own}"),
            None => format!("  name the package that has {module} in a requirements file, and give --python FILE"),
        }
    }));
    lines.join("\n")
}
