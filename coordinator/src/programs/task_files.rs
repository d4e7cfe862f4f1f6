//! The files in a task's folder of results, whether that goes onto a disk or into a download.

use anyhow::Result;
use gleaner_core::{Data, holdable_name};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

pub struct TaskFile<'a> {
    /// Within the task's folder.
    pub name: &'a Path,
    pub is_executable: bool,
    pub bytes: u64,
    pub content: &'a mut dyn Read,
}

/// `files` is a tar that comes from another PC, so it yields only regular files below the folder.
pub fn for_each_task_file(
    [stdout, files, stderr]: [&Data; 3],
    mut put: impl FnMut(TaskFile) -> Result<()>,
) -> Result<()> {
    for (name, printed) in [("stdout", stdout)].into_iter().chain((!stderr.is_empty()).then_some(("stderr", stderr))) {
        let content = &mut printed.clone().into_reader();
        put(TaskFile { name: Path::new(name), is_executable: false, bytes: printed.len(), content })?;
    }
    for entry in tar::Archive::new(files.clone().into_reader()).entries()? {
        let mut entry = entry?;
        let name: PathBuf = match cfg!(windows) {
            true => holdable_name(&String::from_utf8_lossy(&entry.path_bytes())).into(),
            false => entry.path()?.into(),
        };
        let mut parts = name.components();
        let is_plain =
            entry.header().entry_type().is_file() && parts.clone().all(|part| matches!(part, Component::Normal(_)));
        let Some(first) = parts.next().filter(|_| is_plain) else { continue };
        let mut name = PathBuf::from(first.as_os_str());
        if first.as_os_str() == "stdout" || first.as_os_str() == "stderr" {
            name.add_extension("file");
        }
        name.extend(parts);
        let (is_executable, bytes) = (entry.header().mode()? & 0o111 != 0, entry.size());
        put(TaskFile { name: &name, is_executable, bytes, content: &mut entry })?;
    }
    Ok(())
}
