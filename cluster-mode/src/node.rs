//! A node's process. It ends, with all that it has started, when its connection to the head does.

mod errands;
mod lending;
mod work;

use crate::protocol::{CONTROL, Hello, Purpose, Start, Summons, receive, send};
use anyhow::{Context, Result, anyhow};
pub use errands::save;
use gleaner::site::Cores;
use gleaner_core::{Pager, machine};
use gleaner_launch::{Arrival, check_scratch};
use gleaner_memory::{Node, NodeSettings};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream, ToSocketAddrs};
use std::time::Duration;

/// The hidden subcommand that leads to [`serve`].
pub const COMMAND: &str = "cluster-node";
const DIAL_TIME_MAX: Duration = Duration::from_secs(3);

pub fn serve() -> Result<()> {
    let Arrival { message, name, machine, cores, memory_bytes, is_share_own, scratch } = gleaner_launch::arrive()?;
    let summons: Summons = serde_json::from_str(&message)?;
    let head = dial(&summons).with_context(|| format!("{name} cannot reach the process that started it"))?;
    let scratch = summons.scratch.map_or(scratch, |folder| check_scratch(&folder, false).map(|()| folder));
    let (scratch_fault, gpus) = (scratch.as_ref().err().map(|fault| format!("{fault:#}")), machine::gpus());
    send(
        &head,
        &Hello {
            name: name.clone(),
            machine,
            cores,
            memory_bytes,
            machine_bytes: machine::memory_bytes(),
            gpus,
            is_share_own,
            scratch_fault,
        },
    )?;

    // If the head gives up, it says why.
    let (Ok(purpose), Ok(scratch)) = (receive(&head), scratch) else { return Ok(()) };
    let (fabric, bytes_to_lock) = match purpose {
        Purpose::Lend(lending) => return lending::lend(head, lending, name, &scratch),
        Purpose::Work(fabric, bytes_to_lock) => (fabric, bytes_to_lock),
    };
    send(&head, &fabric.probe(bytes_to_lock))?;
    let Ok(start) = receive::<Start>(&head) else { return Ok(()) };
    let bind: IpAddr = match head.local_addr()?.ip() {
        own if start.is_on_loopback => own,
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let (pager, Start { number, transport, .. }) = (Pager::new(start.tier_bytes, scratch.clone()), start);
    let member =
        Node::start(NodeSettings { secret: summons.secret, number, transport, fabric, bind, pager: pager.clone() });
    send(&head, &member.as_ref().map(Node::port).map_err(|error| format!("{error:#}")))?;
    let Ok(member) = member else { return Ok(()) };
    work::work(&head, member, Cores::new(pager.clone(), start.bytes_per_core, scratch, gpus), pager, &start)
}

fn dial(Summons { secret, addresses, port, .. }: &Summons) -> Result<TcpStream> {
    let mut faults = Vec::new();
    // When a crowd arrives at once, the head may turn some away.
    for address in [addresses, addresses]
        .into_iter()
        .flatten()
        .flat_map(|host| (host.as_str(), *port).to_socket_addrs().into_iter().flatten())
    {
        let connect = || {
            let stream = TcpStream::connect_timeout(&address, DIAL_TIME_MAX)?;
            secret.introduce(&stream, CONTROL)?;
            stream.set_nodelay(true)?;
            stream.set_read_timeout(None)?;
            // Heartbeats that no machine acknowledges then end the connection.
            #[cfg(target_os = "linux")]
            socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(3 * crate::protocol::SILENCE_MAX))?;
            anyhow::Ok(stream)
        };
        match connect() {
            Ok(stream) => return Ok(stream),
            Err(error) => faults.push(format!("{address}: {error:#}")),
        }
    }
    Err(anyhow!("it tried {}: {}", addresses.join(", "), faults.join("; ")))
}
