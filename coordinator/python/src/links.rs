//! Leaves only links that still work once the folder has moved.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

/// Points each link straight at its target by a relative path, and removes those that dangle or lead outside.
pub fn keep_inside(root: &Path) -> Result<()> {
    let root = root.canonicalize()?;
    let mut links = Vec::new();
    for entry in WalkDir::new(&root) {
        let entry = entry?;
        if entry.path_is_symlink() {
            let target = entry.path().canonicalize().ok().filter(|target| target.starts_with(&root));
            links.push((entry.into_path(), target));
        }
    }
    for (link, target) in links {
        fs::remove_file(&link)?;
        if let (Some(folder), Some(target)) = (link.parent(), target) {
            make_link(relative(folder, &target), &link)?;
        }
    }
    Ok(())
}

fn relative(folder: &Path, target: &Path) -> PathBuf {
    let shared = folder.iter().zip(target).take_while(|(a, b)| a == b).count();
    let path: PathBuf = folder.iter().skip(shared).map(|_| "..".as_ref()).chain(target.iter().skip(shared)).collect();
    if path.as_os_str().is_empty() { PathBuf::from(".") } else { path }
}

#[cfg(unix)]
use std::os::unix::fs::symlink as make_link;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as make_link;

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn links_become_relative_or_go() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        fs::create_dir(root.join("bin")).unwrap();
        fs::write(root.join("real"), "").unwrap();
        make_link(root.join("real"), root.join("bin/absolute")).unwrap();
        make_link("..", root.join("outside")).unwrap();
        make_link("absent", root.join("dangling")).unwrap();
        keep_inside(root).unwrap();
        assert_eq!(root.join("bin/absolute").read_link().unwrap(), Path::new("../real"));
        assert!(!root.join("outside").is_symlink() && !root.join("dangling").is_symlink());
    }
}
