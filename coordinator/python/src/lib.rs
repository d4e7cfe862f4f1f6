//! Builds a Python environment that runs from any folder, for any platform of a grid.

mod commands;
mod conda;
mod links;
mod pip;
mod platform;
mod prune;
mod relocate;
mod requirements;
mod tool;
mod version;

use gleaner_core::say;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::conda::Conda;
use crate::pip::Pip;
use crate::platform::{Layout, Platform};
pub use crate::requirements::Requirements;

/// Raise this when the same requirements should give a different folder, so that older builds are not reused.
const RECIPE_VERSION: u32 = 2;

/// Returns a folder in `cache_folder` that holds an interpreter and the packages, building it if need be.
///
/// `platform` is Rust's `OS-ARCH`, such as `linux-x86_64`. The folder may be moved and made read-only.
/// Its `bin` (on Windows, the folder itself) belongs first on `PATH`.
pub fn build(requirements: &Path, platform: &str, cache_folder: &Path) -> Result<PathBuf> {
    let platform = Platform::named(platform)?;
    let requirements = Requirements::read(requirements)?;
    let name = format!("python-{}-{RECIPE_VERSION}-{}", platform.name, requirements.fingerprint());
    let cache_folder = std::path::absolute(cache_folder)?;
    let finished = cache_folder.join(&name);
    if finished.is_dir() {
        return Ok(finished);
    }
    platform.check_buildable_here()?;
    let conda = Conda::find()?;
    let _lock = lock(&cache_folder, &name).with_context(|| format!("cannot write to {}", cache_folder.display()))?;
    if finished.is_dir() {
        return Ok(finished);
    }

    say!("Building Python {} for {}; later jobs will reuse it.", requirements.python, platform.name);
    // The name is fixed so that the next build clears away what a killed one left.
    let scratch = cache_folder.join(format!("{name}.building"));
    prune::remove(&scratch)?;
    fs::create_dir(&scratch)?;
    let outcome = assemble(&conda, &requirements, platform, &scratch).and_then(|root| Ok(fs::rename(root, &finished)?));
    let cleared = prune::remove(&scratch);
    outcome.and(cleared).with_context(|| format!("cannot build Python for {}", platform.name))?;
    Ok(finished)
}

/// Whether this machine can build for that platform.
pub fn check_buildable(platform: &str) -> Result<()> {
    Platform::named(platform)?.check_buildable_here()
}

/// Waits for any other build of the same environment. The lock ends with the file, or with the process.
fn lock(cache_folder: &Path, name: &str) -> Result<File> {
    fs::create_dir_all(cache_folder)?;
    let file = File::create(cache_folder.join(format!("{name}.lock")))?;
    file.lock()?;
    Ok(file)
}

fn assemble(conda: &Conda, requirements: &Requirements, platform: Platform, scratch: &Path) -> Result<PathBuf> {
    // conda writes the resolved path into files, and that is the one to look for afterwards.
    let scratch = if cfg!(unix) { scratch.canonicalize()? } else { scratch.to_owned() };
    let layout = Layout { root: scratch.join("environment"), platform, python: requirements.python };
    conda.create_interpreter(&layout)?;
    prune::interpreter(&layout)?;
    let pip = Pip::create(conda, &layout, &scratch)?;
    pip.install(requirements)?;
    commands::install(&layout)?;
    relocate::interpreter(&layout)?;
    links::keep_inside(&layout.root)?;
    pip.compile_bytecode()?;
    Ok(layout.root)
}
