//! The local channel between a client and the people at its PC.

mod finding;
mod lines;
mod listener;
mod messages;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
#[cfg(test)]
mod tests;

pub use finding::{Finding, Level};
pub use lines::{Reader, Writer};
pub use listener::{Listener, Peer};
pub use messages::*;

use std::io::{self, ErrorKind};
use std::path::PathBuf;

/// Where a client listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// The system's service, which every login may reach.
    Service,
    /// A client that a user runs from this private folder. Only that user reaches it.
    Home(PathBuf),
}

/// Fails, before anything is sent, if somebody else has taken the client's place.
pub async fn connect(place: &Place) -> io::Result<(Reader<Notice>, Writer<Request>)> {
    Ok(lines::split(system::dial(place).await?, listener::Ticket::default()))
}

/// The first that answers. The error's kind is [`ErrorKind::NotFound`] if nothing listens at any of them.
pub async fn connect_to_any(places: &[Place]) -> io::Result<(Reader<Notice>, Writer<Request>)> {
    let mut failure = io::Error::new(ErrorKind::NotFound, format!("no client is running; {}", system::HOW_TO_START));
    for place in places {
        match connect(place).await {
            Ok(connection) => return Ok(connection),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {}
            Err(error) => failure = io::Error::new(error.kind(), format!("cannot reach the client: {error}")),
        }
    }
    Err(failure)
}
