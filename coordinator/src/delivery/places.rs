//! A workflow's outputs: a folder for each place's files and `outputs.json`, or else standard output.

use super::Placement;
use super::layout::{Filing, INDEX_NAME, LENGTH_BYTES};
use crate::files::{Output, StagedFolder, is_standard_stream};
use anyhow::{Context, Result, ensure};
use gleaner_core::{Data, bad_input, create_file, decode, say};
use gleaner_flow::Value;
use gleaner_scheduler::bags::Ending;
use serde_json::Value as Json;
use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub struct Places {
    target: Target,
    /// The start of the result, until it holds the whole [`Ending`].
    head: Data,
    /// What is still to be written. `None` until the ending has come.
    pending: Option<VecDeque<Item>>,
    file: Option<(fs::File, PathBuf)>,
    leftovers: Option<String>,
    is_in_line: bool,
}

enum Target {
    Stream(Output),
    Folder(StagedFolder),
}

enum Item {
    Text(Vec<u8>),
    Open(PathBuf, bool),
    /// Ends the line that a file may have left open.
    NewLine,
    /// This many bytes of the parts to come.
    Content(u64),
}

impl Places {
    /// An earlier workflow's outputs may be replaced. Nothing else is.
    pub fn create(path: &Path) -> Result<Self> {
        let target = if is_standard_stream(path) {
            Target::Stream(Output::create(path)?)
        } else {
            let is_free = !path.exists() || path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
            if let (false, Err(error)) = (is_free, own_entries(path)) {
                let is_a_file_within = error.kind() == io::ErrorKind::AlreadyExists;
                let path = if is_a_file_within { error.to_string() } else { path.display().to_string() };
                return Err(bad_input!(
                    "{path} is in the way, and is not an earlier workflow's; give -o another folder"
                ));
            }
            Target::Folder(StagedFolder::create(path)?)
        };
        Ok(Self { target, head: Data::default(), pending: None, file: None, leftovers: None, is_in_line: false })
    }

    pub fn take(&mut self, mut part: Data) -> Result<()> {
        if self.pending.is_none() {
            self.head.append(std::mem::take(&mut part));
            let mut length = [0; LENGTH_BYTES as usize];
            self.head.read_at(0, &mut length)?;
            if self.head.len() - LENGTH_BYTES < u64::from_le_bytes(length) {
                return Ok(());
            }
            let ending: Ending =
                decode(&std::mem::take(&mut self.head).read(LENGTH_BYTES..LENGTH_BYTES + u64::from_le_bytes(length))?)?;
            self.pending = Some(if let Target::Stream(_) = self.target { printed(&ending) } else { filed(&ending)? });
            self.leftovers = ending.leftovers;
        }
        self.advance(part.len(), |places, range| {
            places.is_in_line = part.read(range.end - 1..range.end)? != b"\n";
            Ok(part.slice(range).write_to(places.writer())?)
        })
    }

    pub(super) fn place(&mut self, bytes: u64) -> Result<Option<Vec<Placement>>> {
        if self.pending.is_none() || matches!(self.target, Target::Stream(_)) {
            return Ok(None);
        }
        let mut placements = Vec::new();
        self.advance(bytes, |places, range| {
            let ((file, path), bytes) = (places.file.as_mut().expect("it has been opened"), range.end - range.start);
            let offset = file.seek(SeekFrom::Current(bytes as i64))? - bytes;
            placements.push(Placement { range, path: path.clone(), offset });
            Ok(())
        })?;
        Ok(Some(placements))
    }

    /// Goes through the items until a part of this size is used up. `put` gets each range of it that is one file's.
    fn advance(&mut self, part_bytes: u64, mut put: impl FnMut(&mut Self, Range<u64>) -> Result<()>) -> Result<()> {
        let mut used = 0;
        while let Some(item) = self.pending.as_mut().and_then(VecDeque::pop_front) {
            match (item, &self.target) {
                (Item::Text(text), _) => self.writer().write_all(&text)?,
                (Item::Open(name, is_executable), Target::Folder(folder)) => {
                    let path = folder.path().join(&name);
                    let file = fs::create_dir_all(path.parent().unwrap_or(&path))
                        .and_then(|()| create_file(&path, is_executable));
                    self.file = Some((
                        file.with_context(|| format!("cannot write {}", folder.target.join(name).display()))?,
                        path,
                    ));
                }
                (Item::NewLine, _) if std::mem::take(&mut self.is_in_line) => self.writer().write_all(b"\n")?,
                (Item::Open(..) | Item::NewLine, _) => {}
                (Item::Content(bytes), _) => {
                    let now = bytes.min(part_bytes - used);
                    if now > 0 {
                        put(self, used..used + now)?;
                    }
                    used += now;
                    if now < bytes {
                        self.pending.iter_mut().for_each(|pending| pending.push_front(Item::Content(bytes - now)));
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn publish(self) -> Result<()> {
        ensure!(self.pending.is_some_and(|pending| pending.is_empty()), "the workflow's result is cut short");
        self.leftovers.inspect(|tokens| say!("the net ended with tokens that no transition could take: {tokens}"));
        match self.target {
            Target::Stream(output) => Ok(output.publish()?),
            Target::Folder(folder) => folder.publish(|target| own_entries(target).or(Ok(Vec::new()))),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match (&mut self.target, &mut self.file) {
            (Target::Stream(output), _) => output,
            (_, file) => &mut file.as_mut().expect("a file is opened before it is written").0,
        }
    }
}

/// A string is a line, a file is its content, and any other value is a line of JSON, followed by the files in it.
fn printed(ending: &Ending) -> VecDeque<Item> {
    let (mut items, mut text) = (VecDeque::new(), Vec::new());
    for (place, tokens) in &ending.outputs {
        if ending.outputs.len() > 1 {
            items.extend([Item::Text(std::mem::take(&mut text)), Item::NewLine]);
            text.extend(format!("== {place}\n").bytes());
        }
        for token in tokens {
            match token {
                Value::File(_) => {}
                Value::Text(line) => text.extend(line.bytes().chain(*b"\n")),
                other => text.extend(format!("{}\n", other.to_json(&mut |file| file.name.clone().into())).bytes()),
            }
            token.for_each_file(&mut |file| {
                items.extend([Item::Text(std::mem::take(&mut text)), Item::Content(file.bytes)])
            });
        }
    }
    items.push_back(Item::Text(text));
    items
}

fn filed(ending: &Ending) -> Result<VecDeque<Item>> {
    let Filing { files, index } = Filing::of(ending)?;
    let items =
        files.into_iter().flat_map(|file| [Item::Open(file.path, file.is_executable), Item::Content(file.bytes)]);
    Ok(items.chain([Item::Open(INDEX_NAME.into(), false), Item::Text(index)]).collect())
}

/// What an earlier workflow left in the folder, by its index. It fails if a place's folder holds any other file.
fn own_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let index: HashMap<String, Vec<Json>> = serde_json::from_slice(&fs::read(folder.join(INDEX_NAME))?)?;
    let (mut tokens, mut named): (Vec<&Json>, _) =
        (index.values().flatten().collect(), HashSet::from([folder.join(INDEX_NAME)]));
    while let Some(token) = tokens.pop() {
        named.extend(token.as_str().map(|path| folder.join(path)));
        tokens.extend(
            token.as_array().into_iter().flatten().chain(token.as_object().into_iter().flat_map(|map| map.values())),
        );
    }
    let mut entries = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.retain(|path| {
        path.file_name().and_then(OsStr::to_str).is_some_and(|name| name == INDEX_NAME || index.contains_key(name))
    });
    let mut below = entries.iter().flat_map(walkdir::WalkDir::new).flatten();
    match below.find(|entry| !entry.file_type().is_dir() && !named.contains(entry.path())) {
        Some(other) => Err(io::Error::new(io::ErrorKind::AlreadyExists, other.path().display().to_string())),
        None => Ok(entries),
    }
}
