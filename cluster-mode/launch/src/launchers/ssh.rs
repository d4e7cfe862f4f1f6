//! One ssh session for each host.

use super::{Launch, Launcher, command, with_library_path};
use crate::SshCommand;
use crate::parcel::Parcel;
use anyhow::Result;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// No terminal, which would mangle the parcel, no questions, and no endless wait for a host that is down.
/// ssh keeps the first value that it sees, so an `-o` in the user's own command wins.
const OPTIONS: [&str; 4] = ["-T", "-oBatchMode=yes", "-oConnectTimeout=20", "-oServerAliveInterval=30"];

pub struct Ssh {
    pub hosts: Vec<String>,
    pub command: SshCommand,
}

impl Launcher for Ssh {
    fn nodes(&self) -> usize {
        self.hosts.len()
    }

    fn whereabouts(&self) -> String {
        "over ssh".into()
    }

    fn launches(&self, program: &[OsString], parcel: &Parcel) -> Result<Vec<Launch>> {
        let script = shlex::bytes::try_join(with_library_path(program).iter().map(|word| word.as_bytes()))?;
        let launch = |host: &String| {
            let mut ssh = command(&self.command.0);
            ssh.args(OPTIONS).arg(host).arg("exec").arg(OsStr::from_bytes(&script));
            ssh.env("SSH_ASKPASS_REQUIRE", "never");
            Launch::piped(format!("ssh to {host}"), ssh, &parcel.addressed_to(host).with_environment())
        };
        Ok(self.hosts.iter().map(launch).collect())
    }
}
