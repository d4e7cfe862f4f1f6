//! Reads a requirements file and those it includes. pip is given this reading, so the cache's key covers all it saw.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytes;
use gleaner_core::bad_input;

use crate::prune::children;
use crate::version::Version;

const INCLUDE_DEPTH_MAX: usize = 16;

#[derive(Debug)]
pub struct Requirements {
    pub python: Version,
    pub packages: Vec<String>,
    pub constraints: Vec<String>,
    /// Where relative paths start.
    pub folder: PathBuf,
    wheel_hashes: Vec<blake3::Hash>,
}

#[derive(Default)]
struct Reading {
    folder: PathBuf,
    python: Option<Version>,
    packages: Vec<String>,
    constraints: Vec<String>,
    wheel_hashes: Vec<blake3::Hash>,
}

impl Requirements {
    pub fn read(path: &Path) -> Result<Self> {
        let folder = std::path::absolute(path)?.parent().context("the requirements are in no folder")?.to_owned();
        let mut reading = Reading { folder, ..Reading::default() };
        reading.add_file(path, false, 0)?;
        let Reading { folder, python, packages, constraints, wheel_hashes } = reading;
        let python = python.map_or_else(|| version_in(&folder), Ok)?;
        Ok(Self { python, packages, constraints, folder, wheel_hashes })
    }

    pub fn fingerprint(&self) -> String {
        let wheels = self.wheel_hashes.iter().map(ToString::to_string).collect::<String>();
        let parts = [self.python.to_string(), self.packages.join("\n"), self.constraints.join("\n"), wheels];
        blake3::hash(parts.join("\n\n").as_bytes()).to_hex()[..24].to_owned()
    }
}

impl Reading {
    fn add_file(&mut self, path: &Path, is_constraints: bool, depth: usize) -> Result<()> {
        let text = read_text(path).map_err(|error| bad_input!("cannot read {}: {error}", path.display()))?;
        for (number, line) in logical_lines(&text) {
            let refuse = |problem: &str| bad_input!("{}, line {number}: `{line}` {problem}", path.display());
            let included = option_value(&line, "-r", "--requirement").map(|file| (file, is_constraints));
            if let Some((file, is_constraints)) =
                included.or(option_value(&line, "-c", "--constraint").map(|it| (it, true)))
            {
                if depth == INCLUDE_DEPTH_MAX {
                    return Err(refuse("makes the files include each other without end: remove it"));
                }
                self.add_file(&beside(path, file), is_constraints, depth + 1)?;
            } else if let Some(wanted) = python_condition(&line) {
                let version = wanted.strip_prefix('=').and_then(|rest| Version::parse(rest.trim_start_matches('=')));
                let version = version.ok_or_else(|| refuse("names no single version: write it like python==3.11"))?;
                if self.python.replace(version).is_some_and(|earlier| earlier != version) {
                    return Err(refuse("contradicts an earlier line: keep one version of Python"));
                }
            } else if let Some(folder) = option_value(&line, "-f", "--find-links").map(|it| self.folder.join(it))
                && folder.is_dir()
            {
                let mut wheels = children(&folder)?;
                wheels.retain(|file| file.extension().is_some_and(|ending| ending == "whl"));
                wheels.sort();
                for wheel in wheels {
                    self.wheel_hashes.push(hash(&wheel).map_err(|error| refuse(&format!("cannot be read: {error}")))?);
                }
                self.packages.push(line);
            } else if line.ends_with(".whl") && !line.contains("://") {
                let wheel = std::path::absolute(beside(path, &line))?;
                self.wheel_hashes.push(hash(&wheel).map_err(|error| refuse(&format!("cannot be read: {error}")))?);
                self.packages.push(wheel.display().to_string());
            } else if option_value(&line, "-e", "--editable").is_some() || is_local(&line) {
                return Err(refuse(
                    "is local source code: ship it with --file, or give the path of a wheel built from it",
                ));
            } else if is_constraints {
                self.constraints.push(line);
            } else {
                self.packages.push(line);
            }
        }
        Ok(())
    }
}

fn hash(wheel: &Path) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(wheel)?)?.finalize())
}

/// `pip freeze > requirements.txt` in PowerShell writes UTF-16.
fn read_text(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    DecodeReaderBytes::new(File::open(path)?).read_to_string(&mut text)?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Numbered lines, without comments, and joined where one ends in a backslash.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let starts_comment = |&at: &usize| at == 0 || line[..at].ends_with(char::is_whitespace);
        let end = line.match_indices('#').map(|(at, _)| at).find(starts_comment).unwrap_or(line.len());
        let line = line[..end].trim_end();
        match lines.last_mut() {
            Some((_, unfinished)) if unfinished.ends_with('\\') => {
                unfinished.pop();
                unfinished.push_str(line);
            }
            _ if line.is_empty() => {}
            _ => lines.push((index + 1, line.trim_start().to_owned())),
        }
    }
    lines
}

fn option_value<'a>(line: &'a str, short: &str, long: &str) -> Option<&'a str> {
    let value = line.strip_prefix(long).or_else(|| line.strip_prefix(short))?;
    Some(value.trim_start_matches('=').trim().trim_matches(['"', '\'']))
}

/// What follows the name in `python==3.11`, but not in `python-dateutil`.
fn python_condition(line: &str) -> Option<&str> {
    let (name, rest) = line.split_at_checked("python".len())?;
    let rest = rest.trim_start();
    let is_python = name.eq_ignore_ascii_case("python");
    (is_python && (rest.is_empty() || rest.starts_with(['=', '<', '>', '~', '!']))).then_some(rest)
}

fn is_local(line: &str) -> bool {
    line.starts_with(['.', '/']) || (!line.starts_with('-') && line.contains("file:"))
}

fn beside(file: &Path, name: &str) -> PathBuf {
    file.parent().unwrap_or(file).join(name)
}

fn version_in(folder: &Path) -> Result<Version> {
    let path = folder.join(".python-version");
    if !path.exists() {
        return Ok(Version::DEFAULT);
    }
    let text = read_text(&path).map_err(|error| bad_input!("cannot read {}: {error}", path.display()))?;
    logical_lines(&text).first().and_then(|(_, line)| Version::parse(line)).ok_or_else(|| {
        bad_input!("{} names no version such as 3.11: mend it, or put python==3.11 in the requirements", path.display())
    })
}

#[cfg(test)]
mod tests;
