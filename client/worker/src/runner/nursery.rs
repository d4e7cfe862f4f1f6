//! The process that starts a desktop's runners on Linux, so that all of them share one session of the lowest weight.
//!
//! Linux may divide the CPU among sessions before it looks at any priority, and a session can only be inherited.
//! With one for each runner, their weights would add up to several percent of the owner's time.
//!
//! It also inherits the task of a runner that is killed, and ends it.

use super::{command, own_program};
use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use std::collections::HashSet;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, ExitStatus, Stdio};
use std::sync::Arc;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStdin, ChildStdout, Command};

/// The hidden subcommand that must lead to [`serve`].
pub const COMMAND: &str = "task-nursery";
/// A runner's input and output, and the socket on which its id and its ending are told.
const REQUEST_SPACE: usize = rustix::cmsg_space!(ScmRights(3));

/// It starts with the first runner, and ends when this is dropped.
#[derive(Default)]
pub struct Nursery(Mutex<Option<UnixStream>>);

/// A runner. Its id stays its own until this is dropped.
pub struct Ward(tokio::net::UnixStream);

impl Nursery {
    pub async fn start_runner(&self) -> io::Result<(u32, Ward, ChildStdin, ChildStdout)> {
        let ((its_input, input), (output, its_output), (news, its_news)) =
            (io::pipe()?, io::pipe()?, UnixStream::pair()?);
        self.ask([its_input.into(), its_output.into(), its_news.into()])?;
        news.set_nonblocking(true)?;
        let mut news = tokio::net::UnixStream::from_std(news)?;
        let pid = u32::try_from(news.read_i32().await?);
        let Ok(pid) = pid else { return Err(io::Error::from_raw_os_error(news.read_i32().await?)) };
        let (input, output) = (OwnedFd::from(input).into(), OwnedFd::from(output).into());
        Ok((pid, Ward(news), ChildStdin::from_std(input)?, ChildStdout::from_std(output)?))
    }

    fn ask(&self, descriptors: [OwnedFd; 3]) -> io::Result<()> {
        let (mut known, descriptors) = (self.0.lock(), descriptors.each_ref().map(AsFd::as_fd));
        let send = |socket: &UnixStream| {
            let mut space = [MaybeUninit::uninit(); REQUEST_SPACE];
            let mut control = SendAncillaryBuffer::new(&mut space);
            control.push(SendAncillaryMessage::ScmRights(&descriptors));
            sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)
        };
        // Someone may have killed the last.
        if known.as_ref().is_none_or(|socket| send(socket).is_err()) {
            let (socket, its_socket) = UnixStream::pair()?;
            Command::from(own_program(COMMAND)?).stdin(OwnedFd::from(its_socket)).stdout(Stdio::null()).spawn()?;
            send(known.insert(socket))?;
        }
        Ok(())
    }
}

impl Ward {
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.read_i32().await.map(ExitStatus::from_raw)
    }
}

/// The nursery's main function.
pub fn serve() -> Result<()> {
    gleaner_sandbox::lead_lowest_session();
    gleaner_sandbox::adopt_orphans()?;
    let runners = Arc::new(Mutex::new(HashSet::new()));
    loop {
        let mut space = [MaybeUninit::uninit(); REQUEST_SPACE];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        recvmsg(io::stdin(), &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
        let Some(RecvAncillaryMessage::ScmRights(descriptors)) = control.drain().next() else { return Ok(()) };
        let [input, output, news] = Vec::from_iter(descriptors).try_into().ok().context("out of descriptors")?;
        let (mut known, runners) = (runners.lock(), runners.clone());
        let runner = command().and_then(|mut command| command.stdin(input).stdout(output).spawn());
        known.extend(runner.iter().map(process::Child::id));
        std::thread::spawn(move || look_after(runner, news.into(), &runners));
    }
}

fn look_after(
    runner: io::Result<process::Child>,
    mut news: UnixStream,
    runners: &Mutex<HashSet<u32>>,
) -> io::Result<()> {
    let mut runner = match runner {
        Ok(runner) => runner,
        Err(error) => {
            return news.write_all([-1, error.raw_os_error().unwrap_or(0)].map(i32::to_be_bytes).as_flattened());
        }
    };
    let _ = news.write_all(&runner.id().to_be_bytes());
    if let Some(ending) = waitid(WaitId::Pid(Pid::from_child(&runner)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)?
    {
        gleaner_sandbox::end_orphans(&runners.lock());
        let status = ending.terminating_signal().or(ending.exit_status().map(|status| status << 8));
        let _ = news.write_all(&status.unwrap_or_default().to_be_bytes()).and_then(|()| news.read(&mut [0]));
    }
    let mut known = runners.lock();
    known.remove(&runner.id());
    runner.wait().map(drop)
}
