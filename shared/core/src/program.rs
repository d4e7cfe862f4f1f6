//! A task that runs a user's program.
//!
//! It has two outputs. The first has a section for standard output and one for a tar of the files that it wrote.
//! A net's firing has a section for each file instead. The second is its standard error, which two right runs may differ in.

use crate::OutputUse;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// The program's name comes first.
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub stdin: Stdin,
    pub mounts: Vec<Mount>,
    pub timeout: Option<Duration>,
    pub firing: Option<Firing>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stdin {
    #[default]
    Empty,
    Bytes(Vec<u8>),
    /// The task's input in this place.
    Input(u32),
}

/// How a program that a net fires is judged, and what its [`crate::Answer`] holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Firing {
    /// The exit statuses that count as success.
    pub ok: Vec<i32>,
    pub answers_with_text: bool,
    /// Otherwise its section stays empty. If it is not the answer either, it joins the log.
    pub keeps_stdout: bool,
}

/// A file or folder that appears in the task's folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    /// Relative paths: its own, and then any that link to it. With none, it is only put on `PATH`.
    pub names: Vec<String>,
    pub origin: Origin,
    /// If given, other platforms do not get it.
    pub platform: Option<String>,
    /// It is shared rather than copied, its `bin` is put on `PATH`, and a worker may keep it for later jobs.
    pub is_environment: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// The task's input in this place is a tar, in which it is called [`Mount::ROOT`]. Such inputs come last.
    Input(u32),
    /// It is already on the machine, as in an embedded run.
    Local(PathBuf),
    /// The task's input in this place is the file's content.
    Content { input: u32, is_executable: bool },
}

impl Program {
    pub const OUTPUTS: [OutputUse; 2] = [OutputUse::Kept, OutputUse::Log];
    /// How many sections each output has.
    pub const SECTIONS: [usize; 2] = [2, 1];
}

impl Mount {
    pub const ROOT: &str = "root";

    pub fn is_for(&self, platform: &str) -> bool {
        self.platform.as_ref().is_none_or(|wanted| crate::is_platform(platform, wanted))
    }
}
