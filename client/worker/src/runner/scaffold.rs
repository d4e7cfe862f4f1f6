//! The folders above a task's file. A deep path can take longer to make and remove than the task does, and the next
//! task usually needs the same one.

use crate::remove_all;
use std::fs::{self, Permissions};
use std::io;
use std::path::{Path, PathBuf};

pub struct Scaffold {
    stash: PathBuf,
    /// The path whose folders lie there, with its first under the stash's name.
    stashed: Option<PathBuf>,
    standing: Option<Standing>,
}

struct Standing {
    first: PathBuf,
    folders: PathBuf,
    permissions: Permissions,
}

impl Scaffold {
    pub fn new(stash: PathBuf) -> Self {
        Self { stash, stashed: None, standing: None }
    }

    /// Makes the first of these folders at `first`. The others may then be there too.
    pub fn raise(&mut self, first: &Path, folders: &Path) -> io::Result<()> {
        match self.stashed.take_if(|stashed| stashed == folders) {
            Some(_) => fs::rename(&self.stash, first)?,
            None => fs::create_dir(first)?,
        }
        let permissions = first.metadata()?.permissions();
        self.standing = Some(Standing { first: first.into(), folders: folders.into(), permissions });
        Ok(())
    }

    /// Keeps the latest for the next task, if this one has left them as they were made.
    pub fn take_down(&mut self) {
        let Some(standing) = self.standing.take().filter(Standing::is_bare) else { return };
        self.stashed.take().inspect(|_| remove_all(&self.stash));
        self.stashed = fs::rename(standing.first, &self.stash).is_ok().then_some(standing.folders);
    }
}

impl Standing {
    fn is_bare(&self) -> bool {
        let mut path = self.first.clone();
        self.folders.iter().skip(1).map(Some).chain([None]).all(|child| {
            let is_bare = path.symlink_metadata().is_ok_and(|it| it.is_dir() && it.permissions() == self.permissions)
                && path.read_dir().is_ok_and(|entries| entries.count() == usize::from(child.is_some()));
            path.extend(child);
            is_bare
        })
    }
}
