//! Choosing a port, its address and its MTU.

use crate::abi::{self, Gid, PortAttr};
use crate::handle::Handle;
use crate::library::{Library, check};
use anyhow::{Context, Result, ensure};
use std::fmt;
use std::net::Ipv6Addr;

/// Whatever is left out is chosen automatically.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub device: Option<String>,
    pub port: Option<u8>,
    pub gid_index: Option<u8>,
    pub mtu_bytes: Option<u32>,
}

pub struct Port {
    pub number: u8,
    pub lid: u16,
    /// None on InfiniBand, where the LID is enough within a subnet.
    pub gid: Option<GidEntry>,
    pub mtu_bytes: u32,
    pub message_bytes_max: u32,
    is_ethernet: bool,
}

#[derive(Clone, Copy)]
pub struct GidEntry {
    pub index: u8,
    pub address: Ipv6Addr,
    is_version_2: bool,
}

impl Selection {
    pub(crate) fn validate(&self) -> Result<()> {
        let is_valid = self.mtu_bytes.is_none_or(|bytes| [256, 512, 1024, 2048, 4096].contains(&bytes));
        ensure!(is_valid, "an RDMA MTU is 256, 512, 1024, 2048 or 4096");
        Ok(())
    }
}

impl Port {
    pub fn choose(
        library: &Library,
        context: &Handle<abi::Context>,
        device_name: &str,
        port_count: u8,
        wish: &Selection,
    ) -> Result<Self> {
        let if_active = |number| {
            let mut port = PortAttr::default();
            // SAFETY: the context is open, and the structure is no smaller than the header's.
            check(unsafe { (library.query_port)(context.pointer(), number, &mut port) }).ok()?;
            (port.state == abi::PORT_ACTIVE).then_some((number, port))
        };
        let (number, port) = match wish.port {
            Some(number) => if_active(number).with_context(|| format!("it has no active port {number}"))?,
            None => (1..=port_count).find_map(if_active).context("it has no active port")?,
        };

        let if_set = |index: u8| {
            let mut gid = Gid::default();
            // SAFETY: the context is open, and the library checks the index.
            check(unsafe { (library.query_gid)(context.pointer(), number, index.into(), &mut gid) }).ok()?;
            let address = Some(Ipv6Addr::from(gid.0)).filter(|address| !address.is_unspecified())?;
            // The function that tells a GID's type is missing from the library on many clusters.
            let path = format!("/sys/class/infiniband/{device_name}/ports/{number}/gid_attrs/types/{index}");
            let is_version_2 = std::fs::read_to_string(path).is_ok_and(|kind| kind.contains("v2"));
            Some(GidEntry { index, address, is_version_2 })
        };
        let is_ethernet = port.link_layer == abi::LINK_LAYER_ETHERNET;
        let gid = match wish.gid_index {
            Some(index) => Some(if_set(index).with_context(|| format!("port {number} has no GID {index}"))?),
            None if is_ethernet => {
                let entries = (0..=u8::MAX).take(port.gid_tbl_len as usize).filter_map(if_set);
                Some(best_gid(entries).with_context(|| format!("port {number} has no GID"))?)
            }
            None => None,
        };

        let active_bytes = 128 << port.active_mtu;
        let mtu_bytes = wish.mtu_bytes.unwrap_or(active_bytes);
        ensure!(mtu_bytes <= active_bytes, "the active MTU of port {number} is only {active_bytes}");
        Ok(Self { number, lid: port.lid, gid, mtu_bytes, message_bytes_max: port.max_msg_sz, is_ethernet })
    }
}

/// Only version 2 crosses routers, and a link-local address does not.
fn best_gid(entries: impl Iterator<Item = GidEntry>) -> Option<GidEntry> {
    entries.min_by_key(|entry| {
        let ipv4 = entry.address.to_ipv4_mapped();
        let is_link_local = ipv4.map_or(entry.address.is_unicast_link_local(), |address| address.is_link_local());
        (!entry.is_version_2, is_link_local, ipv4.is_none())
    })
}

impl fmt::Display for Port {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "port {}, ", self.number)?;
        match self.gid {
            Some(gid) if self.is_ethernet => write!(formatter, "RoCE v{}", if gid.is_version_2 { 2 } else { 1 })?,
            _ => write!(formatter, "InfiniBand, LID {}", self.lid)?,
        }
        if let Some(GidEntry { index, address, .. }) = self.gid {
            write!(formatter, ", GID {index} ({})", address.to_canonical())?;
        }
        write!(formatter, ", MTU {}", self.mtu_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_gid_is_version_2_then_routable_then_ipv4() {
        let addresses = ["fe80::1", "::ffff:169.254.0.1", "2001:db8::1", "::ffff:192.0.2.1"];
        let entry = |index: u8| GidEntry {
            index,
            address: addresses[index as usize / 2].parse().unwrap(),
            is_version_2: index % 2 == 1,
        };
        for (count, best) in [(1, 0), (2, 1), (7, 5), (8, 7)] {
            assert_eq!(best_gid((0..count).map(entry)).unwrap().index, best);
        }
    }
}
