//! Removes what no task needs, since every byte goes to every PC.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::platform::Layout;

const IN_ROOT: &str = "conda-meta compiler_compat etc/conda include libs man sbin Scripts Tools lib/cmake \
    lib/pkgconfig lib/terminfo share/doc share/info share/man share/terminfo Library/cmake Library/include";
/// conda's copy of pip is in `site-packages`, and is of no use in a read-only folder.
const IN_STANDARD_LIBRARY: &str = "ensurepip idlelib site-packages test turtledemo";
const BUILD_EXTENSIONS: [&str; 4] = ["a", "lib", "pdb", "pc"];

/// To be called before any package is installed: packages stay whole.
pub fn interpreter(layout: &Layout) -> Result<()> {
    let (root, library) = (&layout.root, layout.standard_library());
    let mut unwanted: Vec<_> = IN_ROOT.split_whitespace().map(|name| root.join(name)).collect();
    unwanted.extend(IN_STANDARD_LIBRARY.split_whitespace().map(|name| library.join(name)));
    // On a Windows layout these hold only what conda misplaced when run on another system.
    if layout.is_windows() {
        unwanted.extend(children(root)?.into_iter().filter(|path| path.ends_with("bin") || path.ends_with("lib")));
    } else {
        // The rest would hide the PC's own programs, and its scripts point at the build folder.
        let is_interpreter = |name: &str| name.starts_with("python") && !name.ends_with("-config");
        unwanted.extend(children(&layout.programs())?.into_iter().filter(|path| !is_interpreter(&name_of(path))));
    }
    for entry in WalkDir::new(root).min_depth(1) {
        let path = entry?.into_path();
        let name = name_of(&path);
        let is_for_compilers = BUILD_EXTENSIONS.iter().any(|end| path.extension().is_some_and(|it| it == *end))
            || name.starts_with("config-3.")
            || name.ends_with("Config.sh")
            || (name.contains("-conda") && path.is_dir());
        if is_for_compilers || name == "__pycache__" {
            unwanted.push(path);
        }
    }
    unwanted.iter().try_for_each(|path| remove(path))?;
    Ok(fs::create_dir_all(layout.packages())?)
}

/// Removes a file, link or folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        _ => fs::remove_file(path),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

/// A missing folder has none.
pub fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
