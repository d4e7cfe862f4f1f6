//! Which files the parts of a result make, whether they go into a folder or into a download.

use crate::programs::plain_name;
use anyhow::Result;
use gleaner_core::{Encoded, holdable_name};
use gleaner_flow::File;
use gleaner_scheduler::bags::{Builtin, Ending, Flow, MapReducePlan, PartFiles, Start};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub const INDEX_NAME: &str = "outputs.json";
pub const SUCCESS_NAME: &str = "_SUCCESS";
/// A workflow's result starts with the length of its [`Ending`].
pub const LENGTH_BYTES: u64 = 8;

pub enum Shape {
    Joined,
    Parts(PartFiles),
    Places,
}

/// A workflow's outputs as a folder.
pub struct Filing {
    /// In the order in which their contents follow the [`Ending`].
    pub files: Vec<FiledFile>,
    /// The content of [`INDEX_NAME`].
    pub index: Vec<u8>,
}

pub struct FiledFile {
    pub path: PathBuf,
    pub is_executable: bool,
    pub bytes: u64,
}

impl Shape {
    pub fn of(bag: &Encoded) -> Result<Self> {
        Ok(match bag.decode()? {
            Builtin::Flow(Flow { start: Start::Net { .. }, .. }) => Self::Places,
            Builtin::Flow(Flow { start: Start::MapReduce(MapReducePlan { part_files: Some(files), .. }), .. }) => {
                Self::Parts(files)
            }
            _ => Self::Joined,
        })
    }
}

/// `None` if a part of this size gets no file.
pub fn part_name(files: &PartFiles, part: u32, bytes: u64) -> Option<String> {
    (bytes > 0 || !files.is_lazy).then(|| format!("part-{part:05}{}", files.extension))
}

impl Filing {
    pub fn of(ending: &Ending) -> Result<Self> {
        let (mut filed, mut index) = (Vec::new(), serde_json::Map::new());
        for (place, tokens) in &ending.outputs {
            let mut files = Vec::new();
            tokens.iter().for_each(|token| token.for_each_file(&mut |file| files.push(file.clone())));
            let names = files
                .iter()
                .map(|file| plain_name(Path::new(&holdable_name(&file.name))))
                .collect::<Result<Vec<_>>>()?;
            // If one name is another's, or another's folder, each file gets a numbered folder.
            let mut uses: HashMap<&Path, usize> = HashMap::new();
            names
                .iter()
                .flat_map(|name| Path::new(name).ancestors())
                .for_each(|path| *uses.entry(path).or_default() += 1);
            let is_numbered = names.iter().any(|name| uses[Path::new(name)] > 1);
            let folder = plain_name(Path::new(place))?;
            let mut paths = (1..).zip(&names).map(|(number, name)| match is_numbered {
                true => format!("{folder}/{number}/{name}"),
                false => format!("{folder}/{name}"),
            });
            let mut file_it = |file: &File| {
                let path = paths.next().unwrap_or_default();
                filed.push(FiledFile {
                    path: path.clone().into(),
                    is_executable: file.is_executable,
                    bytes: file.bytes,
                });
                path.into()
            };
            index.insert(place.clone(), tokens.iter().map(|token| token.to_json(&mut file_it)).collect());
        }
        let mut index = serde_json::to_vec_pretty(&index)?;
        index.push(b'\n');
        Ok(Self { files: filed, index })
    }
}
