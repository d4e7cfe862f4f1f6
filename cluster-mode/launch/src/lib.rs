//! Finding a cluster allocation, and starting a process on each of its nodes.
//!
//! The head finds its [`Allocation`] and starts this same program on every node. There, [`arrive`] takes what the
//! head sent and says what the node has to offer.

mod allocation;
mod clock;
mod host_list;
mod launched;
mod launchers;
mod node;
mod parcel;
mod placement;
mod process;

pub use allocation::Allocation;
pub use host_list::HostList;
pub use launched::Launched;
pub use launchers::parse_node_file;
pub use node::{Arrival, arrive, check_scratch};
pub use placement::{Placement, SshCommand};

/// An environment variable, unless it is empty or not of this type.
fn variable<T: std::str::FromStr>(name: &str) -> Option<T> {
    std::env::var(name).ok().filter(|value| !value.is_empty())?.parse().ok()
}
