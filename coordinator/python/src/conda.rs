//! Fetches interpreters from conda-forge.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use gleaner_core::bad_input;

use crate::platform::{GLIBC_MINOR_MAX, Layout, MACOS_MAJOR_MAX, System};
use crate::tool;
use crate::version::Version;

/// Fastest first.
const PROGRAMS: [&str; 3] = ["micromamba", "mamba", "conda"];
const EXTENSIONS: &[&str] = if cfg!(windows) { &["exe", "bat"] } else { &[""] };

pub struct Conda {
    program: PathBuf,
}

impl Conda {
    pub fn find() -> Result<Self> {
        let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        let candidates = PROGRAMS.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
        let mut files = candidates.flat_map(|path| EXTENSIONS.iter().map(move |end| path.with_extension(end)));
        let program = files.find(|path| path.is_file()).ok_or_else(|| {
            bad_input!(
                "--python needs micromamba, mamba or conda on this machine's PATH. Install one: \
                 `winget install Mamba.Micromamba` on Windows, `brew install micromamba` on macOS, \
                 or on Linux the distribution's micromamba package or the Miniforge installer"
            )
        })?;
        Ok(Self { program })
    }

    /// The interpreter that is shipped.
    pub fn create_interpreter(&self, layout: &Layout) -> Result<()> {
        let mut command = self.create(&layout.root, &layout.python.to_string());
        // Files are changed afterwards, so they must not be links into conda's own cache.
        command.args(["--copy", "--platform", layout.platform.conda_name]);
        // Choose packages for the oldest PC, not for this one.
        match layout.platform.system {
            System::Linux => command.env("CONDA_OVERRIDE_GLIBC", format!("2.{GLIBC_MINOR_MAX}")),
            System::MacOs => command.env("CONDA_OVERRIDE_OSX", format!("{MACOS_MAJOR_MAX}.0")),
            System::Windows => command.env("CONDA_OVERRIDE_WIN", "10"),
        };
        self.run(command, layout.python)
    }

    /// An interpreter of the same series that runs on this machine, with pip. Returns its program.
    pub fn create_native(&self, folder: &Path, python: Version) -> Result<PathBuf> {
        let mut command = self.create(folder, &python.series());
        command.arg("pip");
        self.run(command, python)?;
        Ok(folder.join(if cfg!(windows) { "python.exe" } else { "bin/python" }))
    }

    fn create(&self, folder: &Path, version: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        command.arg(folder).arg(format!("python={version}"));
        // These folders are not for the user to activate, so conda need not list them. micromamba always does.
        command.env("CONDA_REGISTER_ENVS", "false");
        command
    }

    fn run(&self, command: Command, python: Version) -> Result<()> {
        let program = self.program.display();
        tool::run(command, &format!("{program} could not install Python {python}: check the version and the network"))
    }
}
