//! `gleaner run` and `gleaner pairs`.

use super::task_options::{TaskOptions, Tasks};
use crate::files::list_files;
use crate::programs::{Shipper, plain_name};
use anyhow::Result;
use clap::Args;
use gleaner_core::{TaskId, bad_input};
use gleaner_parameters::Parameters;
use gleaner_scheduler::bags::{Builtin, Launch, Pairs, Shipment, Sweep, pair};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "Placeholders: {} is the task's value, {id} its number, and {column} a cell of its row.

Examples:
  gleaner run --array 1-100 -- ./simulate --seed {}
  gleaner run --each-file logs/ -- grep -c ERROR {}
  gleaner run --table params.csv --python requirements.txt --file fit.py -o out --collect -- python fit.py {alpha}")]
pub struct RunArgs {
    /// One task for each number
    #[arg(long, value_name = "FIRST-LAST[:STEP]", group = "rows", allow_hyphen_values = true)]
    array: Option<String>,
    /// One task for each line of a file, or of - for standard input
    #[arg(long, value_name = "FILE", group = "rows")]
    each_line: Option<PathBuf>,
    /// One task for each of these files, and each file below these folders
    #[arg(long, value_name = "PATH", group = "rows", num_args = 1..)]
    each_file: Vec<PathBuf>,
    /// One task for each row of a table with a header
    #[arg(long, value_name = "FILE.csv", group = "rows")]
    table: Option<PathBuf>,
    #[command(flatten)]
    options: TaskOptions,
}

#[derive(Args)]
#[command(after_help = "Example:
  gleaner pairs genomes/ -o out --collect -- ./compare {a} {b}")]
pub struct PairsArgs {
    /// Files, and folders of files
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: TaskOptions,
}

struct Rows {
    parameters: Parameters,
    files: Vec<PathBuf>,
    implied_arguments: &'static [&'static str],
    is_table: bool,
}

/// Each with the name that tasks see.
struct PairedFiles(Vec<(String, PathBuf)>);

impl RunArgs {
    pub fn run(self) -> Result<()> {
        let files = named_files(&self.each_file)?;
        let (parameters, implied_arguments): (_, &[_]) = match (&self.array, &self.each_line, &self.table) {
            (Some(range), ..) => (Parameters::array(range)?, &[]),
            (_, Some(path), _) => (Parameters::lines(path)?, &["{}"]),
            (.., Some(path)) => (Parameters::table(path)?, &[]),
            _ if self.each_file.is_empty() => (Parameters::single(), &[]),
            _ if files.is_empty() => return Err(bad_input!("--each-file found no files")),
            _ => (Parameters::values("file", files.iter().map(|(name, _)| name.clone())), &["{}"]),
        };
        self.options.run(
            "run",
            Rows {
                parameters,
                files: files.into_iter().map(|(_, path)| path).collect(),
                implied_arguments,
                is_table: self.table.is_some(),
            },
        )
    }
}

impl PairsArgs {
    pub fn run(self) -> Result<()> {
        let files = named_files(&self.paths)?;
        if !(2..=Pairs::FILES_MAX).contains(&files.len()) {
            return Err(bad_input!("pairs takes from 2 to {} files, and found {}", Pairs::FILES_MAX, files.len()));
        }
        self.options.run("pairs", PairedFiles(files))
    }
}

impl Tasks for Rows {
    fn columns(&self) -> Vec<String> {
        self.parameters.columns()
    }

    fn count(&self) -> u64 {
        self.parameters.len()
    }

    fn row(&self, task: TaskId) -> Vec<String> {
        self.parameters.row(task.0)
    }

    fn implied_arguments(&self) -> &[&str] {
        self.implied_arguments
    }

    fn is_table(&self) -> bool {
        self.is_table
    }

    fn into_bag(self, launch: Launch, tasks: u64, shipper: &mut Shipper) -> Result<Builtin> {
        let files =
            self.files.iter().take(tasks as usize).map(|path| own_file(path, shipper)).collect::<Result<_>>()?;
        Ok(Builtin::Sweep(Sweep { launch, parameters: self.parameters, tasks, files }))
    }
}

impl Tasks for PairedFiles {
    fn columns(&self) -> Vec<String> {
        Pairs::COLUMNS.map(String::from).into()
    }

    fn count(&self) -> u64 {
        Pairs::count(self.0.len())
    }

    fn row(&self, task: TaskId) -> Vec<String> {
        pair(task, self.0.len()).map(|file| self.0[file].0.clone()).into()
    }

    fn implied_arguments(&self) -> &[&str] {
        &["{a}", "{b}"]
    }

    fn into_bag(self, launch: Launch, tasks: u64, shipper: &mut Shipper) -> Result<Builtin> {
        // A sample pairs the first file with the next few, and needs no others.
        let needed = self.0.iter().take(tasks as usize + 1);
        let files = needed.map(|(_, path)| own_file(path, shipper)).collect::<Result<_>>()?;
        Ok(Builtin::Pairs(Pairs { launch, files, tasks }))
    }
}

/// It must not hide a file that every task gets, nor be hidden by one.
fn own_file(path: &Path, shipper: &mut Shipper) -> Result<Shipment> {
    let name = plain_name(path)?;
    for (shipment, root) in &shipper.shipped {
        let Some(below) = shipment.path_to(&name) else { continue };
        let other: PathBuf = root.iter().chain(below).collect();
        if other.canonicalize().ok() != Some(path.canonicalize()?) {
            return Err(same_name(&other, path, &name));
        }
    }
    shipper.parameter_file(path)
}

fn same_name(one: &Path, other: &Path, name: &str) -> anyhow::Error {
    bad_input!("{} and {} would both be called {name}", one.display(), other.display())
}

/// A file that is named twice counts once.
fn named_files(paths: &[PathBuf]) -> Result<Vec<(String, PathBuf)>> {
    let (mut files, mut seen) = (Vec::new(), HashMap::<String, PathBuf>::new());
    for path in list_files(paths)? {
        let name = plain_name(&path)?;
        match seen.insert(name.clone(), path.clone()) {
            None => files.push((name, path)),
            Some(other) if other.canonicalize()? == path.canonicalize()? => {}
            Some(other) => return Err(same_name(&other, &path, &name)),
        }
    }
    Ok(files)
}
