//! Finding a job's program before anything runs, and working out where it can run.

use super::file_type::{first_bytes, is_script, platform_of};
use super::{Shipper, plain_name};
use crate::planned::Venue;
use anyhow::Result;
use gleaner_core::{bad_input, is_platform, program_file, program_folders};
use gleaner_scheduler::bags::Shipment;
use std::collections::BTreeSet;
use std::env::{self, consts};
use std::path::{Component, Path, PathBuf};

/// What every worker's sandbox can read, and so what is not shipped.
const SYSTEM_FOLDERS: [&str; 5] = ["/usr", "/bin", "/sbin", "/lib", "/opt"];
const WINDOWS_FOLDERS: [&str; 3] = ["SystemRoot", "ProgramFiles", "ProgramFiles(x86)"];

/// Ships the program if it is the user's own, and may rename it. Returns the platforms that can run it.
pub fn arrange_program(name: &mut String, shipper: &mut Shipper, labels: &BTreeSet<String>) -> Result<Vec<String>> {
    // Labels are how a job asks for software that only some workers have, and that this machine may lack.
    let trusts_workers = shipper.venue == Venue::Grid && !labels.is_empty();
    let path = PathBuf::from(&*name);
    let is_bare = !name.contains(std::path::is_separator);
    let is_inside = is_inside(&path);
    let plain = plain_name(&path).map_err(|_| bad_input!("`{name}` is not a program's name"))?;
    if is_inside && cfg!(windows) {
        *name = name.replace('\\', "/");
    }
    let shipped = shipper.shipped.iter().filter(|_| is_inside).filter_map(|(shipment, root)| {
        Some((find_shipped(&plain, is_bare, shipment, root)?, shipment.platform.clone()))
    });
    let platforms = shipped
        .map(|(file, platform)| platform.map_or_else(|| runnable(name, &file, shipper.venue), Ok))
        .collect::<Result<Vec<_>>>()?;
    if !platforms.is_empty() {
        return Ok(platforms);
    }
    let installed = |venue, on_windows| {
        if trusts_workers { Vec::new() } else { vec![if on_windows { "windows" } else { unix(venue) }.into()] }
    };
    if shipper.sent.is_some() {
        return match is_bare || path.has_root() {
            true => Ok(installed(shipper.venue, false)),
            false => Err(bad_input!("there is no program {name} among the net's files: add it under Files")),
        };
    }

    let Some(file) = (if is_bare { on_path(&path) } else { program_file(&path, cfg!(windows)) }) else {
        return match (trusts_workers, is_bare && program_file(&path, cfg!(windows)).is_some()) {
            (_, true) => {
                Err(bad_input!("there is no program {name} on the PATH; for the one in this folder, write ./{name}"))
            }
            (true, _) => Ok(Vec::new()),
            (false, _) => {
                let is_for_others = cfg!(windows) && shipper.venue == Venue::Grid;
                let advice = match name.as_str() {
                    "python" if on_path(Path::new("python3")).is_some() => "; write python3, or ship one with --python",
                    "python" | "python3" => "; ship one with --python REQUIREMENTS",
                    _ if is_for_others => "; if Linux workers have it, add --needs linux",
                    _ => "",
                };
                Err(bad_input!("there is no program {name} on this machine or among the shipped files{advice}"))
            }
        };
    };
    let platform = runnable(name, &file, shipper.venue)?;
    if is_bare || is_installed(&path) {
        return Ok(installed(shipper.venue, cfg!(windows)));
    }
    if shipper.venue == Venue::Grid || !path.is_absolute() {
        shipper.ship_file(&file, None)?;
        if !is_inside {
            *name = format!("./{}", plain.rsplit('/').next().unwrap_or_default());
        }
    }
    Ok(vec![platform])
}

/// The file of a shipment that a task would start. It may be for another system than this one.
fn find_shipped(name: &str, is_bare: bool, shipment: &Shipment, root: &Path) -> Option<PathBuf> {
    let below = shipment.names.iter().find_map(|own| Path::new(name).strip_prefix(own).ok());
    let below = below.or(shipment.names.contains(&format!("{name}.exe")).then_some(Path::new("")));
    let find = |on_windows| {
        let named = below.map(|below| root.iter().chain(below).collect::<PathBuf>());
        let folders = program_folders(root, on_windows).into_iter().filter(|_| is_bare && shipment.is_environment);
        named
            .into_iter()
            .chain(folders.map(|folder| folder.join(name)))
            .find_map(|path| program_file(&path, on_windows))
    };
    let is_for_windows =
        |file: &PathBuf| platform_of(file).ok().flatten().is_some_and(|own| is_platform(&own, "windows"));
    let (for_windows, for_unix) = (find(true).filter(is_for_windows), find(false));
    if cfg!(windows) { for_windows.or(for_unix) } else { for_unix.or(for_windows) }
}

/// For a command whose relative paths start from `folder`. Returns its program's name in a task, and its platforms.
pub fn arrange_command(
    words: &[String],
    folder: &Path,
    shipper: &mut Shipper,
    labels: &BTreeSet<String>,
) -> Result<(String, Vec<String>)> {
    let (mut program, path) = (words[0].clone(), Path::new(&words[0]));
    // A bare name is first of all a program on the PATH.
    let is_own = program.contains(std::path::is_separator) || shipper.sent.is_some() || on_path(path).is_none();
    if is_own && is_inside(path) {
        if let Some(file) = shipper.file_named(folder, path).filter(|_| !is_shipped(path, shipper)) {
            shipper.ship_executable(plain_name(path)?, &file)?;
        }
    } else if is_own && shipper.sent.is_none() {
        program = folder.join(program).display().to_string();
    } else if is_own && !path.has_root() {
        shipper.ship_file_of(folder, path, None)?;
        program = format!("./{}", path.file_name().unwrap_or_default().display());
    }
    ship_scripts(&words[1..], folder, shipper)?;
    arrange_program(&mut program, shipper, labels).map(|platforms| (program, platforms))
}

/// Ships each word that names a script below `folder`. Any other file there may be an earlier run's output.
pub fn ship_scripts(words: &[String], folder: &Path, shipper: &mut Shipper) -> Result<()> {
    for path in words.iter().map(Path::new).filter(|path| is_inside(path)) {
        let Some(file) = shipper.file_named(folder, path) else { continue };
        match (is_shipped(path, shipper), is_script(&file)) {
            (true, _) => {}
            (false, true) => shipper.ship_as(vec![plain_name(path)?], &file, None, false)?,
            (false, false) => shipper.note(format!(
                "{} is not shipped; if a command reads it, name it in `ship` or --file",
                folder.join(path).display()
            )),
        }
    }
    Ok(())
}

/// A link, such as a virtual environment's python, works only from where it is.
pub fn is_installed(path: &Path) -> bool {
    let on_windows = WINDOWS_FOLDERS.iter().filter(|_| cfg!(windows)).filter_map(env::var_os);
    let mut folders = on_windows.chain(SYSTEM_FOLDERS.map(Into::into));
    let folded = |path: &std::ffi::OsStr| if cfg!(windows) { path.to_ascii_lowercase() } else { path.into() };
    let folded_path = PathBuf::from(folded(path.as_os_str()));
    path.is_absolute() && (path.is_symlink() || folders.any(|folder| folded_path.starts_with(folded(&folder))))
}

/// Where scripts and the usual tools run. No Mac takes a grid's programs, as it has no sandbox.
fn unix(venue: Venue) -> &'static str {
    if venue == Venue::Grid { "linux" } else { consts::OS }
}

fn is_shipped(path: &Path, shipper: &Shipper) -> bool {
    let mut names = shipper.shipped.iter().flat_map(|(shipment, _)| &shipment.names);
    plain_name(path).is_ok_and(|name| names.any(|shipped| Path::new(&name).starts_with(shipped)))
}

/// No platforms means any. If the two have none in common, the second decide.
pub fn common_platforms(mut first: Vec<String>, second: Vec<String>) -> Vec<String> {
    first.retain(|platform| second.is_empty() || second.iter().any(|wanted| is_platform(platform, wanted)));
    if first.is_empty() { second } else { first }
}

pub(super) fn is_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn on_path(name: &Path) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).find_map(|folder| program_file(&folder.join(name), cfg!(windows)))
}

fn runnable(name: &str, file: &Path, venue: Venue) -> Result<String> {
    let first_line = first_bytes(file)?.split(|&byte| byte == b'\n').next().unwrap_or_default().to_vec();
    if first_line.starts_with(b"#!") && first_line.ends_with(b"\r") {
        return Err(bad_input!(
            "{name} has Windows line ends, which its #! line cannot have; save it with LF line ends"
        ));
    }
    let platform = platform_of(file)?.unwrap_or_else(|| unix(venue).into());
    #[cfg(unix)]
    if !platform.starts_with("windows") && std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o111 == 0 {
        return Err(bad_input!("{name} is not executable; run `chmod +x` on it, or name its interpreter first"));
    }
    Ok(platform)
}
