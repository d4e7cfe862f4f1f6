//! Chooses where files go in a program's folder.

use foldhash::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::value::File;

#[derive(Default)]
pub struct Mounts {
    list: Vec<(String, Arc<File>)>,
    positions: HashMap<Arc<File>, usize>,
    /// Whether each path in use is a folder. Paths are in lower case, since some systems ignore case.
    is_folder: HashMap<String, bool>,
    /// The number of the last subfolder made for a clash.
    subfolder: u64,
}

impl Mounts {
    pub fn beside(shipped: &[(PathBuf, PathBuf)]) -> Self {
        let names = shipped.iter().filter_map(|(_, path)| path.file_name());
        Self {
            is_folder: names.map(|name| (name.to_string_lossy().to_lowercase(), false)).collect(),
            ..Self::default()
        }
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
        if self.is_folder.contains_key(path) || folders().any(|folder| self.is_folder.get(folder) == Some(&false)) {
            return false;
        }
        self.is_folder.extend(folders().map(|folder| (folder.to_owned(), true)).chain([(path.to_owned(), false)]));
        true
    }
}
