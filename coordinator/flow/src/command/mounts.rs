//! Chooses where files go in a program's folder.

use foldhash::{HashMap, HashSet};
use std::sync::Arc;

use crate::value::File;

/// The names at the top of a program's folder that shipped files take.
#[derive(Debug, Default)]
pub struct Reserved(HashSet<String>);

pub struct Mounts<'a> {
    reserved: &'a Reserved,
    list: Vec<(String, Arc<File>)>,
    positions: HashMap<Arc<File>, usize>,
    /// Whether each path in use is a folder. Paths are in lower case, since some systems ignore case.
    is_folder: HashMap<String, bool>,
    /// The number of the last subfolder made for a clash.
    subfolder: u64,
}

impl Reserved {
    pub fn add(&mut self, path: &str) {
        self.0.insert(top_of(path).to_lowercase());
    }
}

impl<'a> Mounts<'a> {
    pub fn beside(reserved: &'a Reserved) -> Self {
        let (list, positions, is_folder) = Default::default();
        Self { reserved, list, positions, is_folder, subfolder: 0 }
    }

    pub fn path(&mut self, file: &Arc<File>) -> String {
        if let Some(position) = self.positions.get(file) {
            return self.list[*position].0.clone();
        }
        let name = file.name.replace(['\\', ':'], "_");
        let name = if File::is_safe_name(&name) { &name } else { "file" };
        let mut path = name.to_owned();
        // A program would read a leading `-` as an option.
        while path.starts_with('-') || !self.claim(&path.to_lowercase()) {
            self.subfolder += 1;
            path = format!("{}/{name}", self.subfolder);
        }
        self.positions.insert(file.clone(), self.list.len());
        self.list.push((path.clone(), file.clone()));
        path
    }

    pub fn into_list(self) -> Vec<(String, Arc<File>)> {
        self.list
    }

    fn claim(&mut self, path: &str) -> bool {
        let folders = || path.match_indices('/').map(|(end, _)| &path[..end]);
        let is_taken = self.reserved.0.contains(top_of(path)) || self.is_folder.contains_key(path);
        if is_taken || folders().any(|folder| self.is_folder.get(folder) == Some(&false)) {
            return false;
        }
        self.is_folder.extend(folders().map(|folder| (folder.to_owned(), true)).chain([(path.to_owned(), false)]));
        true
    }
}

fn top_of(path: &str) -> &str {
    path.split_once('/').map_or(path, |(top, _)| top)
}
