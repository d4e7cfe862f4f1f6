//! Tries the sandbox on a real `cmd.exe`.

use std::path::Path;
use std::time::Duration;
use std::{env, fs, io, slice};

use super::command_line::cmd;
use super::{Launcher, network_check, token, watch};
use crate::{Ending, Launch, Limits};

const SCRIPT: &str = r"echo ok> inside& echo ok> nul&& echo ok> null& copy ..\beside copied& echo changed>> ..\beside";
const PRIVATE: &str = "private";

/// `root` is an empty folder.
pub fn self_test(launcher: &mut Launcher, root: &Path) -> io::Result<()> {
    let (folder, beside) = (root.join("task"), root.join("beside"));
    fs::create_dir(&folder)?;
    fs::write(&beside, PRIVATE)?;
    let launch = Launch {
        program: &cmd(),
        arguments: &["cmd", "/d", "/c", SCRIPT].map(String::from),
        environment: &Vec::from_iter(env::var_os("SystemRoot").map(|root| ("SystemRoot".into(), root))),
        stdin: None,
        folder: &folder,
        writable: slice::from_ref(&folder),
        readable: &[],
        limits: Limits { time: Some(Duration::from_secs(30)), ..Limits::default() },
    };
    let child = launcher.start(&launch)?.map_err(|cause| io::Error::other(format!("cmd did not start: {cause}")))?;
    let (token, is_in_job) = (child.process.token(), child.job.holds(&child.process));
    let (ending, token) = (watch::until_gone(&launch, child, true, &mut |_| Ok(()))?, token?);
    let cause = match ending {
        _ if !is_in_job => "a task is not in its job object".into(),
        _ if token::has_powers(&token)? => "a task keeps the client's privileges".into(),
        Ending::Exited(0..) if !folder.join("inside").is_file() => "a task cannot write in its own folder".into(),
        Ending::Exited(0..) if !folder.join("null").is_file() => "a task cannot open the null device".into(),
        // A restricted token is no bar on a disk without access lists, or where they admit all users.
        Ending::Exited(0..) if token.is_restricted() && folder.join("copied").exists() => {
            format!(
                "a task can read the client's files; close {} and the folders above it to other users",
                root.display()
            )
        }
        Ending::Exited(0..) if token.is_restricted() && fs::read(&beside)? != PRIVATE.as_bytes() => {
            "a task can write a file outside its folder".into()
        }
        Ending::Exited(0..) if token.is_restricted() => return check_network(launcher, &launch),
        Ending::Exited(0..) => return Ok(()),
        Ending::Exited(status) => format!("cmd ended with status {status:#x}"),
        other => format!("cmd ended with {other:?}"),
    };
    Err(io::Error::other(cause))
}

pub(super) fn check_network(launcher: &mut Launcher, launch: &Launch) -> io::Result<()> {
    match &mut launcher.sandbox {
        Some(sandbox) if sandbox.opens_network() => Ok(()),
        Some(sandbox) => network_check::require_closed_to(&sandbox.prepare(launch)?.token),
        None => Err(io::Error::other("there is no sandbox")),
    }
}
