//! Installs packages and compiles bytecode, using an interpreter for this machine that is not shipped.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::conda::Conda;
use crate::platform::Layout;
use crate::requirements::Requirements;
use crate::tool;

/// Bytecode that is not checked against its source stays valid when unpacking changes the source's time.
/// Packages hold files that are not meant to compile, so the result is not checked. Nobody imports their tests.
const COMPILE: &str = r"
import compileall, py_compile, re
compileall.compile_dir('.', ddir='', force=True, quiet=2, workers=0, rx=re.compile(r'[\\/]tests[\\/]'),
                       invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
";

pub struct Pip<'a> {
    interpreter: PathBuf,
    layout: &'a Layout,
    scratch: &'a Path,
}

impl<'a> Pip<'a> {
    pub fn create(conda: &Conda, layout: &'a Layout, scratch: &'a Path) -> Result<Self> {
        Ok(Self { interpreter: conda.create_native(&scratch.join("native"), layout.python)?, layout, scratch })
    }

    pub fn install(&self, requirements: &Requirements) -> Result<()> {
        if requirements.packages.is_empty() {
            return Ok(());
        }
        let platform = self.layout.platform;
        let mut command = self.python(include_str!("pip_for_target.py"));
        command.current_dir(&requirements.folder).arg(platform.markers());
        command.args(["install", "--only-binary=:all:", "--no-compile", "--no-input", "--no-user", "--quiet"]);
        command.args(["--disable-pip-version-check", "--no-warn-conflicts"]).env("PIP_REQUIRE_VIRTUALENV", "false");
        command.args(platform.wheel_tags().iter().map(|tag| format!("--platform={tag}")));
        command.arg("--target").arg(self.layout.packages());
        for (kind, lines) in [("requirement", &requirements.packages), ("constraint", &requirements.constraints)] {
            let file = self.scratch.join(format!("{kind}s.txt"));
            fs::write(&file, lines.join("\n"))?;
            command.arg(format!("--{kind}")).arg(file);
        }
        let needed = format!("a wheel for Python {} on {}", self.layout.python.series(), platform.name);
        tool::run(command, &format!("pip could not install the requirements: check that each one has {needed}"))
    }

    pub fn compile_bytecode(&self) -> Result<()> {
        let mut command = self.python(COMPILE);
        command.current_dir(self.layout.standard_library());
        tool::run(command, "Python could not compile the packages")
    }

    /// Isolated from the user's own modules and `PYTHON*` variables.
    fn python(&self, script: &str) -> Command {
        let mut command = Command::new(&self.interpreter);
        command.args(["-I", "-c", script]);
        command
    }
}
