//! A job's inputs as one run of whole records. Plain files stay where they are; streams are read into pages.

use super::is_standard_stream;
use crate::budget::Budget;
use crate::site::{self, Site};
use anyhow::{Result, ensure};
use gleaner_core::{Codec, Data, FileOnDemand, Hash, Pager, Stamp, Urgency, bad_input};
use gleaner_kernels::Format;
use serde::Serialize;
use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tempfile::TempDir;

/// A cluster's budget counts the cores of all its nodes.
const READERS_MAX: u16 = 64;
const READ_BYTES: usize = 256 << 10;
/// A file this small is read at once. Its stated size may be untrue, as it is under `/proc` and `/sys`.
const SMALL_FILE_BYTES: u64 = 4096;

/// How each input file looked when the job began, and the temporary folders that some lie in.
#[derive(Default)]
pub struct InputFiles {
    stamps: Vec<(PathBuf, Stamp)>,
    folders: Vec<TempDir>,
    /// Of each input that was read at once, if the job may be saved.
    hashes: Vec<Hash>,
    /// The files and folders that have no stamp.
    others: Vec<PathBuf>,
}

pub fn read_inputs(names: &[PathBuf], format: Format, budget: &Budget) -> Result<(Data, InputFiles)> {
    let mut files = InputFiles::default();
    let whole = read_files(list_files(names)?, format, budget, &mut files)?.into_iter().map(|(_, data)| data).collect();
    Ok((whole, files))
}

/// Each file's records, decompressed.
pub fn read_files(
    paths: Vec<PathBuf>,
    format: Format,
    budget: &Budget,
    files: &mut InputFiles,
) -> Result<Vec<(PathBuf, Data)>> {
    let next = AtomicUsize::new(0);
    let open_some = || {
        let (mut opened, mut buffer) = (Vec::new(), vec![0; READ_BYTES]);
        loop {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let Some(path) = paths.get(place) else { return Ok(opened) };
            let outcome = open(path, format, &budget.pager, &mut buffer);
            opened.push((place, outcome.inspect_err(|_| next.store(paths.len(), Ordering::Relaxed))?));
        }
    };
    let mut opened = std::thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..paths.len().min(budget.threads.min(READERS_MAX).into())).map(|_| scope.spawn(open_some)).collect();
        let shares =
            [open_some()].into_iter().chain(helpers.into_iter().map(|helper| helper.join().expect("no panic")));
        shares.collect::<Result<Vec<_>>>().map(|shares| shares.into_iter().flatten().collect::<Vec<_>>())
    })?;
    opened.sort_unstable_by_key(|(place, _)| *place);

    paths
        .into_iter()
        .zip(opened)
        .map(|(path, (_, (data, stamp)))| files.note(&path, &data, stamp).map(|()| (path, data)))
        .collect()
}

/// A file's bytes as they are.
pub fn read_raw(path: &Path, pager: &Pager, files: &mut InputFiles) -> Result<Data> {
    let (data, stamp) = open_as(Codec::Plain, path, pager, &mut [0; SMALL_FILE_BYTES as usize * 16])?;
    files.note(path, &data, stamp).map(|()| data)
}

/// For a process whose standard input is a regular file.
pub fn standard_input_file() -> io::Result<Data> {
    let file = super::output::as_file(io::stdin())?;
    let range = 0..file.metadata()?.len();
    Ok(Data::new(Arc::new(file), range))
}

impl InputFiles {
    pub fn watch(&mut self, path: PathBuf, metadata: &Metadata) {
        self.stamps.push((path, Stamp::of(metadata)));
    }

    pub fn remember(&mut self, path: &Path) {
        self.others.push(path.into());
    }

    /// Whether this file exists, and is an input or lies in a folder that is one.
    pub fn includes(&self, file: &Path) -> bool {
        let mut inputs = self.stamps.iter().map(|(path, _)| path).chain(&self.others);
        file.canonicalize()
            .is_ok_and(|file| inputs.any(|input| input.canonicalize().is_ok_and(|it| file.starts_with(it))))
    }

    /// Differs if any input does.
    pub fn identities(&self) -> impl Serialize {
        (Vec::from_iter(self.stamps.iter().map(|(path, stamp)| (path.as_os_str(), stamp))), &self.hashes)
    }

    fn note(&mut self, path: &Path, data: &Data, stamp: Option<Stamp>) -> Result<()> {
        match stamp {
            Some(stamp) => self.stamps.push((path.into(), stamp)),
            None => self.remember(path),
        }
        if stamp.is_none() && site::current().is_some_and(Site::may_save) {
            self.hashes.push(data.hash()?);
        }
        Ok(())
    }

    pub fn keep(&mut self, folder: Option<TempDir>) {
        self.folders.extend(folder);
    }

    /// Call once everything has been read.
    pub fn confirm_unchanged(&self) -> Result<()> {
        for (path, stamp) in &self.stamps {
            let is_same = fs::metadata(path).is_ok_and(|now| Stamp::of(&now) == *stamp);
            ensure!(is_same, "{} changed while the job was reading it; run the job again", path.display());
        }
        Ok(())
    }
}

/// A folder stands for every regular file below it.
pub fn list_files(names: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> = Vec::new();
    for name in &names.iter().flat_map(|name| expand_wildcards(name)).collect::<Vec<_>>() {
        if is_standard_stream(name) {
            // A second reader would get nothing, or tear lines from the first.
            if !paths.contains(name) {
                paths.push(name.clone());
            }
            continue;
        }
        if !fs::metadata(name).map_err(|error| unreadable(name, error))?.is_dir() {
            paths.push(name.clone());
            continue;
        }
        for entry in walkdir::WalkDir::new(name).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| match (error.path(), error.io_error()) {
                (Some(path), Some(cause)) => unreadable(path, cause),
                _ => unreadable(name, error),
            })?;
            if entry.file_type().is_file() {
                paths.push(entry.into_path());
            }
        }
    }
    Ok(paths)
}

/// Windows' shells leave this to each program. No name there holds a `*` or a `?`.
fn expand_wildcards(name: &Path) -> Vec<PathBuf> {
    let pattern = name.to_str().filter(|text| cfg!(windows) && text.contains(['*', '?']) && !name.exists());
    let options = glob::MatchOptions { case_sensitive: false, ..Default::default() };
    let found = pattern.and_then(|text| glob::glob_with(&text.replace('[', "[[]"), options).ok());
    let paths: Vec<PathBuf> = found.into_iter().flatten().flatten().collect();
    if paths.is_empty() { vec![name.into()] } else { paths }
}

/// The stamp is for a file that will be read later.
fn open_as(codec: Codec, path: &Path, pager: &Pager, buffer: &mut [u8]) -> Result<(Data, Option<Stamp>)> {
    if is_standard_stream(path) {
        return Ok((spool(path, &mut io::stdin(), pager, buffer)?, None));
    }
    let file = File::open(path).map_err(|error| unreadable(path, error))?;
    let metadata = file.metadata()?;
    Ok(if codec == Codec::Plain && metadata.is_file() && metadata.len() > SMALL_FILE_BYTES {
        (FileOnDemand::data(path.into(), 0..metadata.len()), Some(Stamp::of(&metadata)))
    } else {
        (spool(path, &mut codec.decoder(file)?, pager, buffer)?, None)
    })
}

fn open(path: &Path, format: Format, pager: &Pager, buffer: &mut [u8]) -> Result<(Data, Option<Stamp>)> {
    let (mut data, stamp) = open_as(Codec::of(path), path, pager, buffer)?;
    let bytes = data.len();
    match format.record_bytes() {
        Some(length) if bytes % length as u64 != 0 => {
            let name = shown(path);
            return Err(bad_input!(
                "{name} has {bytes} bytes, which is not a multiple of the {length}-byte record size of {format}"
            ));
        }
        None => data.end_line()?,
        _ => {}
    }
    Ok((data, stamp))
}

fn spool(path: &Path, source: &mut dyn Read, pager: &Pager, buffer: &mut [u8]) -> Result<Data> {
    let mut pages = pager.writer(0, Urgency::Later);
    loop {
        match source.read(buffer) {
            Ok(0) => return Ok(pages.finish()),
            Ok(count) => pages.write_all(&buffer[..count])?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.raw_os_error().is_some() => return Err(unreadable(path, error)),
            Err(error) => return Err(unreadable(path, format_args!("the archive is truncated or damaged ({error})"))),
        }
    }
}

fn unreadable(path: &Path, cause: impl Display) -> anyhow::Error {
    bad_input!("cannot read {}: {cause}", shown(path))
}

fn shown(path: &Path) -> String {
    if is_standard_stream(path) { "standard input".into() } else { path.display().to_string() }
}
