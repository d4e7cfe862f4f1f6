//! The memory tier: one address space over the RAM of a cluster run's nodes, reached by RDMA or TCP.
//!
//! A program that `gleaner-cluster` starts calls [`Tier::attach`], and can then allocate an [`Object`], put and get
//! its bytes, and free it. An object may be larger than any one node's memory. It outlives the program, so the
//! programs of a workflow hand data on by printing the object as a word and parsing that word.
//!
//! ```no_run
//! use gleaner_memory::{Object, Tier};
//!
//! # fn main() -> anyhow::Result<()> {
//! let tier = Tier::attach()?;
//! let object = tier.allocate(1 << 30)?;
//! let mut buffer = tier.buffer(5)?;
//! buffer.copy_from_slice(b"hello");
//! let transfer = tier.put(&object, 1000, buffer);
//! // The program is free to compute here.
//! let buffer = transfer.wait()?;
//! let word = object.to_string();
//!
//! // In any later program of the same run:
//! let object: Object = word.parse()?;
//! assert_eq!(&tier.get(&object, 1000, buffer).wait()?[..], b"hello");
//! tier.free(object)?;
//! # Ok(())
//! # }
//! ```
//!
//! Transfers are not ordered among themselves: wait for a put before starting a get that should see it. Where a put
//! overlaps another transfer, each byte is either old or new. An object is kept once, so it is lost with any of its
//! nodes, and transfers then fail with [`Unreachable`].
//!
//! The engine runs a [`Node`] on each machine, publishes blocks with [`Node::seal`] and streams them with
//! [`Tier::read`]. Only holders of the run's [`Secret`] can connect. Traffic is not encrypted.

mod allocation;
mod buffer;
mod fabric;
mod gate;
mod link;
mod movers;
mod node;
mod object;
mod peers;
mod rdma;
mod reading;
mod secret;
mod server;
mod store;
mod tcp;
mod tier;
mod transfer;
mod windows;
mod wire;
mod word;

pub use buffer::Buffer;
pub use fabric::{Choice, Fabric, Transport};
pub use gate::Gate;
pub use link::Unreachable;
pub use node::{Node, NodeSettings, Sealed};
pub use object::Object;
pub use peers::Peer;
pub use secret::Secret;
pub use tier::Tier;
pub use transfer::Transfer;
