//! The client's end.

use crate::{Notice, Place, Reader, Request, Writer, lines, system};
use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// A tray for each of a user's logins, and some terminals.
pub(crate) const CONNECTIONS_PER_USER_MAX: usize = 16;
/// A shortage of descriptors or memory lasts a while, and must not make the listener spin.
const SHORTAGE_WAIT: Duration = Duration::from_millis(100);

/// Who is at the other end, on the operating system's word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    /// The uid in decimal, or the SID.
    pub user: String,
    /// The uid on Unix and the session id on Windows, in decimal.
    pub seat: String,
    /// Root, an elevated administrator, or the client's own user.
    pub is_administrator: bool,
    /// A daemon's account, which no person sits at.
    pub is_system_account: bool,
}

/// Each open connection holds one, and they are counted for each user.
pub(crate) type Ticket = Arc<Arc<()>>;

pub struct Listener {
    door: system::Door,
    open: HashMap<String, Arc<()>>,
}

impl Listener {
    /// Needs a tokio runtime. For [`Place::Home`], the caller must hold the folder's lock.
    pub fn bind(place: &Place) -> io::Result<Self> {
        Ok(Self { door: system::Door::open(place)?, open: HashMap::new() })
    }

    /// Cancel-safe. A visitor who is unknown, unwelcome or over their bound is dropped, and the wait goes on.
    pub async fn accept(&mut self) -> (Peer, Reader<Request>, Writer<Notice>) {
        loop {
            let Ok(stream) = self.door.next().await else {
                tokio::time::sleep(SHORTAGE_WAIT).await;
                continue;
            };
            if let Some(peer) = self.door.identify(&stream)
                && let Some(ticket) = self.ticket(system::answerable_for(&peer))
            {
                let (reader, writer) = lines::split(stream, ticket);
                return (peer, reader, writer);
            }
            tokio::task::yield_now().await;
        }
    }

    fn ticket(&mut self, user: String) -> Option<Ticket> {
        self.open.retain(|_, count| Arc::strong_count(count) > 1);
        let count = self.open.entry(user).or_default();
        (Arc::strong_count(count) <= CONNECTIONS_PER_USER_MAX).then(|| Arc::new(count.clone()))
    }
}
