//! Gleaner's wire protocol, identities and QUIC transport. No other crate knows quinn.

mod authority;
mod compression;
mod credentials;
pub mod enrolment;
mod error;
mod frame;
mod invite;
mod link;
pub mod protocol;
mod quic;
mod stream;
mod tls;
mod transfer;

pub use authority::{Authority, random_bytes};
pub use credentials::Credentials;
pub use error::{Damaged, Disconnected, Refusal};
pub use invite::{Coordinator, DEFAULT_PORT, Invite};
pub use link::Link;
pub use quic::{Connection, Listener, Visitor};
pub use stream::{Receiver, Sender, Stream};
