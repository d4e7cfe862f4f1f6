//! One-sided READ and WRITE on InfiniBand and RoCE. This is the only crate that knows libibverbs.
//!
//! The library is loaded when the first [`Device`] is opened, so a program builds and starts without it.
//!
//! A [`QueuePair`] owns the [`Memory`] of its operations until they end, and memory is deregistered before it is
//! freed, so the device never touches freed memory. What Rust cannot check is a peer: whoever is given a [`RemoteKey`]
//! can use it at any time, so the two ends must agree on when.

// Nearly every module calls the C library.
#![allow(unsafe_code)]

mod abi;
mod completions;
mod device;
mod exposure;
mod handle;
mod library;
mod memory;
mod port;
mod queue_pair;
mod registration;
#[cfg_attr(target_os = "linux", path = "system/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "system/other.rs")]
mod system;
mod work;

pub use completions::Denied;
pub use device::Device;
pub use exposure::{Exposure, expose};
pub use memory::Memory;
pub use port::Selection;
pub use queue_pair::{Endpoint, QueuePair};
pub use registration::RemoteKey;
pub use work::{Operation, Span};
