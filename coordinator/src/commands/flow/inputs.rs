//! `--input NAME=VALUE`.

use crate::budget::Budget;
use crate::files::{is_standard_stream, list_files, read_raw};
use crate::programs::{Shipper, plain_name};
use anyhow::Result;
use gleaner_core::bad_input;
use gleaner_flow::{File, Kind, Net};
use gleaner_scheduler::bags::Given;
use std::path::{Path, PathBuf};

pub fn read(net: &Net, arguments: &[String], shipper: &mut Shipper, budget: &Budget) -> Result<Vec<(String, Given)>> {
    let mut inputs = Vec::<(String, Given)>::new();
    for argument in arguments {
        let Some((name, text)) = argument.split_once('=') else {
            return Err(bad_input!("--input {argument} needs the name of a place or a parameter: NAME={argument}"));
        };
        let mut files = || read_files(Path::new(text), shipper, budget);
        match net.input_kind(name)? {
            Kind::File => inputs.extend(files()?.into_iter().map(|file| (name.into(), Given::File(file)))),
            Kind::List(item) if **item == Kind::File => match inputs.iter_mut().find(|(other, _)| other == name) {
                Some((_, Given::Files(earlier))) => earlier.extend(files()?),
                _ => inputs.push((name.into(), Given::Files(files()?))),
            },
            _ => inputs.push((name.into(), Given::Text(text.into()))),
        }
    }
    Ok(inputs)
}

/// The files below a folder are named by their paths within it.
fn read_files(given: &Path, shipper: &mut Shipper, budget: &Budget) -> Result<Vec<File>> {
    let given = &shipper.locate(Path::new(""), given)?;
    let paths = list_files(&[given.into()])?;
    if paths.is_empty() {
        return Err(bad_input!("there are no files in {}", given.display()));
    }
    let read = |path: &PathBuf| {
        let below = path.strip_prefix(given).ok().filter(|below| !below.as_os_str().is_empty());
        let own_name =
            Path::new(if is_standard_stream(path) { "stdin".as_ref() } else { path.file_name().unwrap_or_default() });
        let data = read_raw(path, &budget.pager, &mut shipper.files)?;
        let is_executable = path.metadata().is_ok_and(|metadata| crate::programs::is_executable_file(path, &metadata));
        Ok(shipper.file_token(plain_name(below.unwrap_or(own_name))?, data, is_executable))
    };
    paths.iter().map(read).collect()
}
