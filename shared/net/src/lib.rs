//! Gleaner's wire protocol, identities and QUIC transport. No other crate knows quinn.

pub mod audit;
mod authority;
mod backoff;
mod bandwidth;
mod compression;
mod congestion;
mod credentials;
mod dial;
pub mod enrolment;
mod error;
mod frame;
pub mod from_memory;
mod invite;
mod link;
mod listener;
mod probe;
pub mod protocol;
mod proxy;
mod quic;
mod route;
mod stream;
mod survey;
#[cfg(test)]
mod tests;
mod tls;
mod traffic;
mod transfer;
mod tunnel;
mod udp;
pub mod upkeep;

pub use authority::{Authority, random_bytes};
pub use backoff::Backoff;
pub use credentials::Credentials;
pub use error::{Damaged, Disconnected, Obstacle, Refusal};
pub use frame::release_spare_buffers;
pub use invite::{Coordinator, DEFAULT_PORT, Invite, parse_host};
pub use link::Link;
pub use listener::{Listener, Visitor};
pub use proxy::use_proxy;
pub use quic::Connection;
pub use stream::{MESSAGE_BYTES_MAX, Receiver, Sender, Stream};
pub use survey::{Survey, survey};
pub use tls::provider as tls_provider;
