//! Reads a net in either language.

use crate::net::Net;
use crate::{pnml, workflow};
use anyhow::Result;
use gleaner_core::bad_input;
use gleaner_flow::JobCommand;
use std::fs::File;
use std::io::Read;
use std::path::Path;

const BYTES_MAX: u64 = 256 << 20;

/// The net in this file, and the user's sub-nets that it calls.
pub fn load(path: &Path) -> Result<(Net, Vec<Net>)> {
    load_checking(path, |_| Ok(()))
}

pub fn load_checking(path: &Path, check_job: impl Fn(&JobCommand) -> Result<()>) -> Result<(Net, Vec<Net>)> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(BYTES_MAX + 1).read_to_end(&mut bytes))
        .map_err(|error| bad_input!("cannot read {name}: {error}"))?;
    if bytes.len() as u64 > BYTES_MAX {
        return Err(bad_input!("{name} is larger than 256 MiB, which is the limit for a net"));
    }
    if has_ending(path, "pnml") || has_ending(path, "xml") || pnml::is_xml(&bytes) {
        return Ok((pnml::read(&name, &bytes)?, Vec::new()));
    }
    workflow::read(path, &bytes, check_job)
}

pub fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending))
}
