//! A net and the files that came with it. No path leads out of them, and none is looked up on this machine.

use anyhow::Result;
use gleaner_core::{bad_input, holdable_name};
use gleaner_document::shortened;
use gleaner_flow::Sources;
use gleaner_parameters::Text;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Component, Path};

const FILES_MAX: usize = 1000;
const NAME_BYTES_MAX: usize = 200;
/// A file is read again for each spelling of its path.
const NET_BYTES_READ_MAX: usize = 16 << 20;

pub struct Folder {
    net: String,
    files: BTreeMap<String, Vec<u8>>,
}

impl Folder {
    /// The net takes the place of any file of its name.
    pub fn new(net: String, text: &str, files: Vec<(String, Vec<u8>)>) -> Result<Self> {
        if files.len() > FILES_MAX {
            return Err(bad_input!("a net can bring at most {FILES_MAX} files: use `gleaner flow run`"));
        }
        let own = (net.clone(), crate::open(&shortened(&net), text.as_bytes())?.into_bytes());
        let folder = Self { net, files: files.into_iter().chain([own]).collect() };
        folder.files.keys().try_for_each(|name| folder.check_name(name))?;
        Ok(folder)
    }

    fn check_name(&self, name: &str) -> Result<()> {
        let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains(|c: char| c < ' ' || c == '\\');
        if name.len() > NAME_BYTES_MAX || !name.split('/').all(is_plain) || holdable_name(name) != name {
            let rule = format!("use a relative path of up to {NAME_BYTES_MAX} bytes, with `/` and without `..`");
            return Err(bad_input!("a file cannot be called {:?}: {rule}", shortened(name)));
        }
        match self.count_below(name) {
            0 => Ok(()),
            _ => Err(bad_input!("{name} is both a file and a folder: remove one")),
        }
    }

    pub fn net_name(&self) -> &str {
        &self.net
    }

    pub fn net_text(&self) -> &str {
        str::from_utf8(&self.files[&self.net]).expect("it was a string")
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()))
    }

    /// The plain name of the file or folder that the path means, and how many files that is.
    pub fn find(&self, path: &Path) -> Result<(String, usize)> {
        let name = plain(path).unwrap_or_else(|| "..".into());
        match usize::from(self.files.contains_key(&name)) + self.count_below(&name) {
            0 => Err(bad_input!(
                "{} is not among the net's files: add it under Files, or use `gleaner flow run` where it lies",
                shortened(path.display())
            )),
            count => Ok((name, count)),
        }
    }

    fn count_below(&self, folder: &str) -> usize {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.files.range(start.clone()..).take_while(|(name, _)| name.starts_with(&start)).count()
    }

    pub fn sources(&self) -> Result<Sources> {
        let read_bytes = Cell::new(0);
        Sources::gather(Path::new(&self.net), |path| {
            let (name, _) = self.find(path)?;
            let bytes = self.files.get(&name).ok_or_else(|| bad_input!("{} is a folder", path.display()))?;
            read_bytes.update(|sum| sum + bytes.len());
            if read_bytes.get() > NET_BYTES_READ_MAX {
                return Err(bad_input!("with {name}, the sub-nets are too large"));
            }
            Ok((name.clone().into(), Text::decode(name, bytes)?.content))
        })
    }
}

/// `None` if the path is absolute or climbs out.
pub(crate) fn plain(path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(part) => parts.push(part.to_str()?),
            Component::CurDir => {}
            Component::ParentDir => drop(parts.pop()?),
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(parts.join("/"))
}
