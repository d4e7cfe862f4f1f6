//! The texts of a net and of its sub-nets.

use anyhow::Result;
use gleaner_core::bad_input;
use gleaner_core::units::{MIB, show_size};
use gleaner_parameters::Text;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gleaner_document::Document;

/// Of all files together.
pub(crate) const BYTES_MAX: u64 = 2 * MIB;
const FILES_MAX: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sources {
    /// The root is first. None at all stands for MapReduce, so that no submitted text can pass for a shipped net.
    pub(crate) files: Vec<Source>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Source {
    pub path: String,
    pub text: String,
    /// The file that each value of `net` names.
    pub includes: BTreeMap<String, usize>,
}

impl Sources {
    pub fn read(path: &Path) -> Result<Self> {
        Self::gather(path, |path| {
            if path.metadata().is_ok_and(|metadata| metadata.len() > 2 * BYTES_MAX) {
                return Err(too_large(path));
            }
            Ok((path.canonicalize().unwrap_or_else(|_| path.to_owned()), Text::read(path)?.content))
        })
    }

    /// Paths with their texts, the root first.
    pub fn from_texts(texts: &[(&str, &str)]) -> Result<Self> {
        Self::gather(Path::new(texts.first().map_or("", |(path, _)| path)), |path| {
            let text = texts.iter().find(|(known, _)| Path::new(known) == path);
            let (_, text) = text.ok_or_else(|| bad_input!("there is no {}", path.display()))?;
            Ok((path.to_owned(), (*text).to_owned()))
        })
    }

    /// The shipped net of MapReduce as the root. Its steps belong to job 0.
    pub fn mapreduce() -> Self {
        Self { files: Vec::new() }
    }

    /// `read` gives a file's text, and a path that is the same however the file is reached.
    pub fn gather(root: &Path, read: impl Fn(&Path) -> Result<(PathBuf, String)>) -> Result<Self> {
        let (identity, text) = read(root)?;
        let mut known = BTreeMap::from([(identity, 0)]);
        let mut files = vec![Source::new(root, text)];
        let mut next = 0;
        while next < files.len() {
            for (name, location) in files[next].sub_nets()? {
                let path = beside(&files[next].path, &name);
                let (identity, text) = read(&path).map_err(|error| bad_input!("{location}: {error}"))?;
                let index = *known.entry(identity).or_insert_with(|| {
                    files.push(Source::new(&path, text));
                    files.len() - 1
                });
                files[next].includes.insert(name, index);
                if files.len() > FILES_MAX || files.iter().map(|file| file.text.len() as u64).sum::<u64>() > BYTES_MAX {
                    return Err(too_large(root));
                }
            }
            next += 1;
        }
        Ok(Self { files })
    }

    /// The words of each transition's `run`, as they are written.
    pub fn commands(&self) -> Vec<Vec<String>> {
        self.files.iter().take(FILES_MAX).flat_map(|file| file.commands().unwrap_or_default()).collect()
    }
}

impl Source {
    fn commands(&self) -> Result<Vec<Vec<String>>> {
        let document = parse_document(&self.path, &self.text)?;
        let transitions = document.root().entries_of("transitions")?;
        let commands = transitions.iter().filter_map(|transition| transition.get("run"));
        Ok(commands.map(|run| run.items().iter().filter_map(|word| word.scalar()).collect()).collect())
    }

    fn new(path: &Path, text: String) -> Self {
        Self { path: path.display().to_string(), text, includes: BTreeMap::new() }
    }

    /// Each name once, with its location. Compiling reports whatever has the wrong form.
    fn sub_nets(&self) -> Result<BTreeMap<String, String>> {
        let document = parse_document(&self.path, &self.text)?;
        let transitions = document.root().get("transitions").and_then(|item| item.entries().ok()).unwrap_or_default();
        let nets = transitions.iter().filter_map(|transition| transition.get("net"));
        Ok(nets.filter_map(|net| Some((net.text().ok()?.to_owned(), net.location()))).collect())
    }
}

/// Resolves a path that the file at `path` names.
pub(crate) fn beside(path: &str, named: &str) -> PathBuf {
    folder_of(path).join(named)
}

pub(crate) fn folder_of(path: &str) -> &Path {
    Path::new(path).parent().unwrap_or(Path::new(""))
}

pub(crate) fn parse_document<'a>(path: &'a str, text: &'a str) -> Result<Document<'a>> {
    if text.len() as u64 > BYTES_MAX { Err(too_large(Path::new(path))) } else { Document::parse(path, text) }
}

fn too_large(path: &Path) -> anyhow::Error {
    let limit = format!("{} in {FILES_MAX} files", show_size(BYTES_MAX));
    bad_input!("{}: with its sub-nets, the net is larger than {limit}: pass its data with --input", path.display())
}
