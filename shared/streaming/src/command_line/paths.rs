//! Paths as Hadoop writes them, and the files that are shipped to tasks.

use super::Disk;
use anyhow::Result;
use gleaner_core::bad_input;
use std::path::{Path, PathBuf};

/// Takes `file:` off a path, and refuses any other file system.
pub fn local(path: &str) -> Result<&str> {
    let is_scheme = |scheme: &str| scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let Some((scheme, rest)) = path.split_once(':').filter(|(scheme, rest)| is_scheme(scheme) && rest.starts_with('/'))
    else {
        return Ok(path);
    };
    let rest = rest.strip_prefix("//").map_or(rest, |rest| rest.strip_prefix("localhost").unwrap_or(rest));
    if scheme != "file" || !rest.starts_with('/') {
        return Err(bad_input!(
            "{path} is not supported: only this machine's files can be read and written; copy or mount the data here"
        ));
    }
    Ok(rest)
}

/// Something to ship, and its name in the task's folder.
pub type Shipped = (PathBuf, String);

/// Reads each `PATH[#NAME]`. Their names must differ from those that are `taken`.
pub fn shipped<'a>(
    specifications: impl Iterator<Item = &'a str>,
    taken: &[Shipped],
    disk: Disk,
) -> Result<Vec<Shipped>> {
    let mut all: Vec<Shipped> = Vec::new();
    for specification in specifications {
        let (path, name) = path_and_name(local(specification)?, disk)?;
        match taken.iter().chain(&all).find(|(_, other)| *other == name) {
            None => all.push((path, name)),
            Some((other, _)) if disk.is_same_file(other, &path) && all.iter().any(|(_, other)| *other == name) => {}
            Some((other, _)) => {
                let (other, path) = (other.display(), path.display());
                return Err(bad_input!("{other} and {path} would both be {name} in a task's folder; use PATH#NAME"));
            }
        }
    }
    Ok(all)
}

fn path_and_name(specification: &str, disk: Disk) -> Result<Shipped> {
    let named = specification.rsplit_once('#').filter(|_| !disk.has(specification));
    let path = Path::new(named.map_or(specification, |(path, _)| path));
    let name = named.map(|(_, name)| name).or_else(|| path.file_name()?.to_str());
    let name = name.filter(|name| Path::new(name).file_name().is_some_and(|last| last == *name));
    let name = name.ok_or_else(|| bad_input!("cannot ship {specification}: give it a plain name, as in PATH#NAME"))?;
    Ok((path.to_owned(), name.to_owned()))
}
