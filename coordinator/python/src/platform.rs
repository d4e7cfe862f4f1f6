//! What conda, pip and Python call each platform, and where an environment keeps things there.

use std::path::PathBuf;

use anyhow::Result;
use gleaner_core::bad_input;

use crate::version::Version;

/// glibc 2.28 is that of RHEL 8 and Debian 10.
pub const GLIBC_MINOR_MAX: u32 = 28;
pub const MACOS_MAJOR_MAX: u32 = 13;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum System {
    Linux,
    Windows,
    MacOs,
}

#[derive(Clone, Copy, Debug)]
pub struct Platform {
    pub name: &'static str,
    pub system: System,
    pub conda_name: &'static str,
    /// As Python's `platform.machine()` gives it.
    machine: &'static str,
}

const PLATFORMS: [Platform; 5] = [
    Platform { name: "linux-x86_64", system: System::Linux, conda_name: "linux-64", machine: "x86_64" },
    Platform { name: "linux-aarch64", system: System::Linux, conda_name: "linux-aarch64", machine: "aarch64" },
    Platform { name: "windows-x86_64", system: System::Windows, conda_name: "win-64", machine: "AMD64" },
    Platform { name: "macos-aarch64", system: System::MacOs, conda_name: "osx-arm64", machine: "arm64" },
    Platform { name: "macos-x86_64", system: System::MacOs, conda_name: "osx-64", machine: "x86_64" },
];

impl Platform {
    pub fn named(name: &str) -> Result<Self> {
        PLATFORMS.into_iter().find(|platform| platform.name == name).ok_or_else(|| {
            let known = PLATFORMS.map(|platform| platform.name).join(", ");
            bad_input!("--python builds for {known}, not for {name}: ship an environment with --archive instead")
        })
    }

    pub fn check_buildable_here(self) -> Result<()> {
        let (obstacle, machine) = if cfg!(windows) && self.system != System::Windows {
            ("Windows keeps neither its links nor its permissions", "Linux or macOS")
        } else if self.name == "macos-aarch64" && !cfg!(target_os = "macos") {
            ("its programs have to be signed again once installed", "a Mac")
        } else {
            return Ok(());
        };
        let name = self.name;
        Err(bad_input!("cannot build Python for {name} here, as {obstacle}: submit from {machine}, or use --archive"))
    }

    /// Best first. pip works out the older versions of macOS by itself, but not those of glibc.
    pub fn wheel_tags(self) -> Vec<String> {
        let machine = self.machine;
        match self.system {
            System::Windows => vec!["win_amd64".to_owned()],
            System::MacOs => vec![format!("macosx_{MACOS_MAJOR_MAX}_0_{machine}")],
            System::Linux => (5..=GLIBC_MINOR_MAX)
                .rev()
                .map(|minor| format!("manylinux_2_{minor}_{machine}"))
                .chain(["2014", "2010", "1"].map(|year| format!("manylinux{year}_{machine}")))
                .collect(),
        }
    }

    /// The values that conditions such as `; sys_platform == "win32"` are tested against, as JSON.
    pub fn markers(self) -> String {
        let (os_name, sys_platform, system) = match self.system {
            System::Linux => ("posix", "linux", "Linux"),
            System::Windows => ("nt", "win32", "Windows"),
            System::MacOs => ("posix", "darwin", "Darwin"),
        };
        let machine = self.machine;
        format!(
            r#"{{"os_name": "{os_name}", "sys_platform": "{sys_platform}",
                "platform_system": "{system}", "platform_machine": "{machine}"}}"#
        )
    }
}

pub struct Layout {
    pub root: PathBuf,
    pub platform: Platform,
    pub python: Version,
}

impl Layout {
    pub fn is_windows(&self) -> bool {
        self.platform.system == System::Windows
    }

    /// The folder that goes on `PATH`.
    pub fn programs(&self) -> PathBuf {
        if self.is_windows() { self.root.clone() } else { self.root.join("bin") }
    }

    pub fn standard_library(&self) -> PathBuf {
        self.root.join(if self.is_windows() { "Lib".to_owned() } else { format!("lib/python{}", self.python.series()) })
    }

    pub fn packages(&self) -> PathBuf {
        self.standard_library().join("site-packages")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn linux_wheels_need_no_new_glibc() {
        let tags = Platform::named("linux-aarch64").unwrap().wheel_tags();
        assert_eq!(tags[0], "manylinux_2_28_aarch64");
        assert!(tags.contains(&"manylinux2014_aarch64".to_owned()));
    }

    #[test]
    fn an_unknown_platform_is_refused_with_the_known_ones() {
        assert!(Platform::named("plan9-mips").unwrap_err().to_string().contains("windows-x86_64"));
    }
}
