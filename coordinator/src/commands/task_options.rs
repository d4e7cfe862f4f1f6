//! What `gleaner run` and `gleaner pairs` share: the program, what goes with it, and what it needs.

use super::launch::{JobOptions, Target};
use super::needs_options::NeedsOptions;
use crate::files::is_standard_stream;
use crate::planned::Venue;
use crate::programs::{
    Destination, Shipper, arrange_program, common_platforms, is_script, plain_name, platform_of, ship_python,
    ship_scripts,
};
use anyhow::Result;
use clap::Args;
use gleaner_core::{Encoded, Rules, TaskId, bad_input, is_platform, say};
use gleaner_net::Link;
use gleaner_parameters::{Template, shell_line};
use gleaner_scheduler::bags::{Builtin, Launch};
use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct TaskOptions {
    /// The program and its arguments, after --
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    command: Vec<String>,
    /// Keep each task's output and files here, with a results.csv [default: print the output in task order]
    #[arg(short, long, value_name = "DIR", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// Add each task's answer, printed as a JSON object, to results.csv
    #[arg(long)]
    collect: bool,
    /// Print the commands and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Run only the first N tasks
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,

    /// A file or folder that every task finds in its own folder
    #[arg(long = "file", value_name = "PATH", help_heading = "What tasks get")]
    files: Vec<PathBuf>,
    /// An environment (.tar, .tar.gz, .tar.zst, .zip or a folder), with its bin on the PATH
    #[arg(long = "archive", value_name = "PATH[#NAME]", help_heading = "What tasks get")]
    archives: Vec<String>,
    /// Build and ship a Python with these requirements
    #[arg(long, value_name = "REQUIREMENTS", help_heading = "What tasks get")]
    python: Option<PathBuf>,
    /// The build of PROGRAM for one platform, which is read from the file unless it is given
    #[arg(long = "program", value_name = "[PLATFORM=]PATH", help_heading = "What tasks get")]
    builds: Vec<String>,
    /// A variable, which may hold placeholders. Without a value, it is copied from here
    #[arg(long = "env", value_name = "NAME[=VALUE]", help_heading = "What tasks get")]
    variables: Vec<String>,

    #[command(flatten)]
    needs: NeedsOptions,
    /// Run each task on two PCs, and on a third if they disagree
    #[arg(long, help_heading = "What tasks need")]
    verify: bool,
    #[command(flatten)]
    job: JobOptions,
}

/// The tasks of one command.
pub trait Tasks {
    fn columns(&self) -> Vec<String>;
    fn count(&self) -> u64;
    fn row(&self, task: TaskId) -> Vec<String>;
    /// What follows a command that has no placeholder, as in `-- wc -l`.
    fn implied_arguments(&self) -> &[&str];
    fn is_table(&self) -> bool {
        false
    }
    fn into_bag(self, launch: Launch, tasks: u64, shipper: &mut Shipper) -> Result<Builtin>;
}

impl TaskOptions {
    pub fn run(self, verb: &str, tasks: impl Tasks) -> Result<()> {
        let (columns, count) = (tasks.columns(), tasks.count().min(self.sample.unwrap_or(u64::MAX)));
        let environment =
            self.variables.iter().map(|variable| parse_variable(variable, &columns)).collect::<Result<Vec<_>>>()?;
        let mut words = self.command.clone();
        if words[0].split_once(' ').is_some_and(|(first, rest)| !first.contains('{') && rest.contains('{')) {
            return Err(bad_input!(
                "the command is one quoted word, and no shell will split it; leave out the quotes, or write sh -c 'SCRIPT' sh {{}}"
            ));
        }
        let template = Template::parse(&words, &columns)?;
        if !template.uses_row() && !environment.iter().any(|(_, value)| value.uses_row()) {
            if tasks.is_table() {
                say!("the command names no column, such as {{{}}}, so no task gets its row", columns[0]);
            }
            // A shell's first argument after its script is $0.
            if let [.., shell, flag, _] = &words[..]
                && shell.ends_with("sh")
                && flag == "-c"
                && !tasks.implied_arguments().is_empty()
            {
                words.push(shell.clone());
            }
            words.extend(tasks.implied_arguments().iter().map(|word| word.to_string()));
        }
        if self.collect && is_standard_stream(&self.output) {
            return Err(bad_input!("--collect adds columns to results.csv, so it needs -o DIR"));
        }
        if self.dry_run {
            let (template, mut lines) = (Template::parse(&words, &columns)?, BufWriter::new(std::io::stdout().lock()));
            for task in (0..count).map(TaskId) {
                writeln!(lines, "{}", shell_line(&template.expand(Launch::number(task), &tasks.row(task))))?;
            }
            return Ok(lines.flush()?);
        }

        self.job.clone().run(
            &self.output,
            |path| Destination::create(path).map(Target::PerTask),
            |link, _| {
                if self.verify && link.is_none() {
                    return Err(bad_input!("--verify compares different PCs, so it needs a grid"));
                }
                let mut shipper = Shipper::new(Venue::of(link), 0);
                let mut needs = self.needs.needs();
                needs.platforms =
                    self.ship(&mut shipper, template.program().is_some().then(|| &mut words[0]), &needs.labels, link)?;
                let (command, shipments) = (Template::parse(&words, &columns)?, shipper.shipments());
                let launch = Launch {
                    command,
                    environment,
                    shipments,
                    timeout: self.needs.timeout,
                    collects_answers: self.collect,
                };
                let bag = Encoded::new(&tasks.into_bag(launch, count, &mut shipper)?);
                let rules = Rules { needs, priority: 0, retries: self.needs.retries, verify: self.verify };
                let name = format!("{verb} {}", shell_line(&self.command)).chars().take(80).collect();
                Ok(shipper.into_job(name, bag, rules))
            },
        )
    }

    /// Returns the platforms that the tasks can run on. `program` is `None` if it differs from task to task.
    fn ship(
        &self,
        shipper: &mut Shipper,
        program: Option<&mut String>,
        labels: &BTreeSet<String>,
        link: Option<&Link>,
    ) -> Result<Vec<String>> {
        for build in &self.builds {
            let (platform, path) = match build.split_once('=').filter(|_| !Path::new(build).exists()) {
                Some((platform, path)) => (Some(platform.to_lowercase()), Path::new(path)),
                None => (platform_of(Path::new(build))?, Path::new(build)),
            };
            let platform =
                platform.filter(|platform| ["linux", "windows", "macos"].iter().any(|os| is_platform(platform, os)));
            let platform = platform
                .ok_or_else(|| bad_input!("--program {build} needs linux=, windows= or macos= before its path"))?;
            if let Some(actual) =
                platform_of(path)?.filter(|actual| !is_platform(actual, &platform) && !is_platform(&platform, actual))
            {
                return Err(bad_input!("--program {build} names a program for {actual}"));
            }
            shipper.ship_as(vec![plain_name(Path::new(&self.command[0]))?], path, Some(platform), false)?;
        }
        self.files.iter().try_for_each(|path| shipper.ship_file(path, None))?;
        self.archives.iter().try_for_each(|archive| shipper.ship_archive(archive))?;
        let python =
            self.python.as_ref().map(|requirements| ship_python(shipper, requirements, labels, link)).transpose()?;
        let platforms = program.map(|name| arrange_program(name, shipper, labels)).transpose()?;
        let scripts: Vec<_> = self.command[1..].iter().filter(|word| is_script(Path::new(word))).cloned().collect();
        ship_scripts(&scripts, Path::new(""), shipper)?;
        Ok(common_platforms(python.unwrap_or_default(), platforms.unwrap_or_default()))
    }
}

fn parse_variable(variable: &str, columns: &[String]) -> Result<(String, Template)> {
    match variable.split_once('=') {
        Some(("", _)) => Err(bad_input!("--env {variable} has no name")),
        Some((name, value)) => Ok((name.into(), Template::parse_value(value, columns)?)),
        None => {
            let value = std::env::var(variable)
                .map_err(|_| bad_input!("--env {variable}: it is not set here; write {variable}=VALUE"))?;
            Ok((variable.into(), Template::literal(value)))
        }
    }
}
