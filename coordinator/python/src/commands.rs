//! Puts the packages' commands on `PATH`. pip's own launchers suit this machine and name the build folder.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::platform::Layout;
use crate::prune::{children, name_of, remove};

const SHEBANG: &str = "#!/usr/bin/env python3\n";

pub fn install(layout: &Layout) -> Result<()> {
    let from_pip = layout.packages().join("bin");
    for package in children(&layout.packages())?.iter().filter(|path| name_of(path).ends_with(".dist-info")) {
        let Ok(entry_points) = fs::read_to_string(package.join("entry_points.txt")) else { continue };
        for (name, script) in launchers(&entry_points) {
            remove(&from_pip.join(name))?;
            remove(&from_pip.join(format!("{name}.exe")))?;
            write_script(layout, name, script.as_bytes())?;
        }
    }
    // What remains came ready-made in a wheel.
    for path in children(&from_pip)?.iter().filter(|path| path.is_file()) {
        match python_body(&fs::read(path)?) {
            Some(body) => write_script(layout, &name_of(path), body)?,
            None => fs::rename(path, layout.programs().join(name_of(path)))?,
        }
    }
    remove(&from_pip)
}

/// The name and the Python source of each command in an `entry_points.txt`.
fn launchers(entry_points: &str) -> Vec<(&str, String)> {
    let mut section = "";
    let launcher = entry_points.lines().map(str::trim).filter_map(|line| {
        if line.starts_with('[') {
            section = line;
        }
        let (name, target) =
            line.split_once('=').filter(|_| matches!(section, "[console_scripts]" | "[gui_scripts]"))?;
        let (module, function) = target.split('[').next()?.split_once(':')?;
        let (name, module, function) = (name.trim(), module.trim(), function.trim());
        let imported = function.split('.').next()?;
        let source = format!(
            "import sys\nfrom {module} import {imported}\nif __name__ == '__main__':\n    sys.exit({function}())\n"
        );
        (name_of(Path::new(name)) == name && !name.is_empty()).then_some((name, source))
    });
    launcher.collect()
}

/// What follows the first line, if that line starts Python.
fn python_body(script: &[u8]) -> Option<&[u8]> {
    let first_line = script.split_inclusive(|&byte| byte == b'\n').next()?;
    let starts_python = first_line.starts_with(b"#!") && String::from_utf8_lossy(first_line).contains("python");
    starts_python.then(|| &script[first_line.len()..])
}

fn write_script(layout: &Layout, name: &str, body: &[u8]) -> Result<()> {
    if layout.is_windows() {
        // Without the suffix, a script named after its package would import itself.
        let file = format!("{name}-script.py");
        fs::create_dir_all(layout.root.join("Scripts"))?;
        fs::write(layout.root.join("Scripts").join(&file), body)?;
        let batch = format!("@\"%~dp0python.exe\" \"%~dp0Scripts\\{file}\" %*\r\n");
        return Ok(fs::write(layout.programs().join(format!("{name}.cmd")), batch)?);
    }
    let path = layout.programs().join(name);
    remove(&path)?;
    fs::write(&path, [SHEBANG.as_bytes(), body].concat())?;
    // The interpreter's permissions are those of a program, on any system.
    Ok(fs::set_permissions(&path, layout.programs().join("python3").metadata()?.permissions())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commands_get_launchers() {
        let found = launchers("[plugins]\na = b:c\n[console_scripts]\nfit = pkg.cli:App.run [extra]\n../out = b:c\n");
        let [("fit", source)] = found.as_slice() else { panic!("{found:?}") };
        assert!(source.contains("from pkg.cli import App\n") && source.contains("sys.exit(App.run())"));
    }

    #[test]
    fn only_python_scripts_lose_their_first_line() {
        assert_eq!(python_body(b"#!/build/bin/python\nprint()"), Some(&b"print()"[..]));
        assert_eq!(python_body(b"#!/bin/sh\npython"), None);
    }
}
