//! The little that reading a command line asks about files.

use std::path::{Component, Path};

/// Where the files that a command line names lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disk {
    Local,
    /// Someone else's, so this machine's files say nothing about them. They go by their spelling alone.
    Foreign,
}

impl Disk {
    pub(super) fn has(self, path: &str) -> bool {
        self == Self::Local && Path::new(path).exists()
    }

    pub(super) fn may_be_file(self, path: &Path) -> bool {
        self == Self::Foreign || path.is_file()
    }

    pub(super) fn is_same_file(self, left: &Path, right: &Path) -> bool {
        let is_step = |part: &Component| *part != Component::CurDir;
        left.components().filter(is_step).eq(right.components().filter(is_step))
            || self == Self::Local
                && left.canonicalize().is_ok_and(|left| right.canonicalize().is_ok_and(|right| left == right))
    }
}
