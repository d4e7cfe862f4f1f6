//! A named pipe. Its name is open to all, so each side checks who the other is.

#[allow(unsafe_code)]
mod security;

use crate::{Peer, Place};
use gleaner_core::windows::{SERVICE_SID, Token, owner_of};
use std::io::{self, ErrorKind};
use std::os::windows::io::AsHandle;
use std::time::Duration;
use std::{mem, path};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::windows::named_pipe::{NamedPipeClient, NamedPipeServer, ServerOptions};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep};
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;
use windows_sys::Win32::Security::Authorization::SE_KERNEL_OBJECT;
use windows_sys::Win32::Storage::FileSystem::{FILE_GENERIC_READ, FILE_WRITE_DATA};

pub const HOW_TO_START: &str =
    "start the service with `sc start GleanerClient` as an administrator, or your own client with `gleaner-client run`";

/// Not `GENERIC_WRITE`, which includes the right to make further instances and so to take other users' calls.
const VISITOR_ACCESS: u32 = FILE_GENERIC_READ | FILE_WRITE_DATA;
/// The pipe is busy from one visitor's arrival until the listener has made the next instance.
const BUSY_WAIT_MAX: Duration = Duration::from_secs(5);
const GREETING: u8 = b'\n';
/// Those who have not greeted are nobody's yet, so the oldest makes room for a newcomer.
const SILENT_VISITORS_MAX: usize = 64;

pub struct Door {
    name: String,
    descriptor: String,
    own_user: String,
    /// There is always one instance, so that the name is never free for a squatter.
    waiting: NamedPipeServer,
    greetings: JoinSet<io::Result<NamedPipeServer>>,
    /// Oldest first.
    silent: Vec<AbortHandle>,
}

impl Door {
    pub fn open(place: &Place) -> io::Result<Self> {
        let own_user = Token::own_user()?;
        let name = pipe_name(place, &own_user)?;
        let visitors = match place {
            Place::Service => format!("(A;;{VISITOR_ACCESS:#x};;;AU)"),
            Place::Home(_) => String::new(),
        };
        // Tasks run as the client's own user. The denial of restricted code and the medium label keep them out.
        let descriptor = format!("O:{own_user}D:P(D;;FA;;;RC)(A;;FA;;;{own_user}){visitors}S:(ML;;NWNR;;;ME)");
        let waiting = instance(&name, &descriptor, true)
            .map_err(|error| io::Error::new(error.kind(), format!("cannot be the first to serve {name}: {error}")))?;
        Ok(Self { name, descriptor, own_user, waiting, greetings: JoinSet::new(), silent: Vec::new() })
    }

    pub async fn next(&mut self) -> io::Result<NamedPipeServer> {
        loop {
            tokio::select! {
                biased;
                Some(greeted) = self.greetings.join_next() => if let Ok(Ok(stream)) = greeted {
                    return Ok(stream);
                },
                _ = self.waiting.connect() => {
                    let stream = mem::replace(&mut self.waiting, instance(&self.name, &self.descriptor, false)?);
                    self.await_greeting(stream);
                }
            }
        }
    }

    /// Windows promises to name a visitor only once something has been read from them.
    fn await_greeting(&mut self, mut stream: NamedPipeServer) {
        self.silent.retain(|greeting| !greeting.is_finished());
        if self.silent.len() == SILENT_VISITORS_MAX {
            self.silent.remove(0).abort();
        }
        self.silent.push(self.greetings.spawn(async move { stream.read_u8().await.map(|_| stream) }));
    }

    pub fn identify(&self, stream: &NamedPipeServer) -> Option<Peer> {
        let token = security::token_of_visitor(stream).ok().filter(|token| !token.is_restricted())?;
        let (user, session) = (token.user().ok()?, security::session(&token).ok()?);
        Some(Peer {
            is_administrator: user == self.own_user || security::is_elevated_administrator(&token),
            is_system_account: session == 0,
            seat: session.to_string(),
            user,
        })
    }
}

pub async fn dial(place: &Place) -> io::Result<NamedPipeClient> {
    let own_user = Token::own_user()?;
    let name = pipe_name(place, &own_user)?;
    let deadline = Instant::now() + BUSY_WAIT_MAX;
    let mut stream = loop {
        match security::open_for_identification(&name, VISITOR_ACCESS) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32) && Instant::now() < deadline => {
                sleep(Duration::from_millis(20)).await;
            }
            opened => break opened?,
        }
    };
    // Only an administrator can name somebody else as the owner of a pipe.
    let owner = owner_of(stream.as_handle(), SE_KERNEL_OBJECT)?.unwrap_or("nobody".into());
    if owner != own_user && owner != SERVICE_SID {
        return Err(io::Error::new(ErrorKind::PermissionDenied, format!("{name} is served by a stranger, {owner}")));
    }
    stream.write_u8(GREETING).await?;
    Ok(stream)
}

/// Whose bound a connection counts against.
pub fn answerable_for(peer: &Peer) -> String {
    peer.user.clone()
}

fn instance(name: &str, descriptor: &str, is_first: bool) -> io::Result<NamedPipeServer> {
    let mut options = ServerOptions::new();
    security::create_pipe(options.first_pipe_instance(is_first).reject_remote_clients(true), name, descriptor)
}

fn pipe_name(place: &Place, own_user: &str) -> io::Result<String> {
    let Place::Home(folder) = place else { return Ok(r"\\.\pipe\gleaner-client".into()) };
    let folder = path::absolute(folder)?.to_string_lossy().to_lowercase();
    let hash = blake3::hash(format!("{own_user} {folder}").as_bytes());
    Ok(format!(r"\\.\pipe\gleaner-client-{}", &hash.to_hex()[..32]))
}
