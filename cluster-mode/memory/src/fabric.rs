//! Which network carries the tier's bytes.

use crate::windows::{SPARE_WINDOWS_MAX, WINDOW_BYTES};
use anyhow::Result;
use gleaner_verbs::{Device, Memory, QueuePair, Selection};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What a node locks besides its data: windows, and as much again for queues.
const OVERHEAD_BYTES: u64 = 2 * (SPARE_WINDOWS_MAX * WINDOW_BYTES) as u64;

/// The transport that the user asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "arguments", derive(clap::ValueEnum))]
pub enum Choice {
    /// RDMA if every node can use it, or else TCP
    #[default]
    Auto,
    /// RDMA, or fail
    Rdma,
    /// TCP, even where there is an RDMA device
    Tcp,
}

/// The transport that all the nodes of a run use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Transport {
    Rdma,
    Tcp,
}

// The user's wishes for the network. A doc comment here would replace the description of the command that has them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "arguments", derive(clap::Args))]
pub struct Fabric {
    /// How data moves between nodes
    #[cfg_attr(feature = "arguments", arg(long, value_enum, default_value_t))]
    pub transport: Choice,
    /// The RDMA device, such as mlx5_0 [default: the first with an active port]
    #[cfg_attr(feature = "arguments", arg(long, value_name = "NAME"))]
    pub rdma_device: Option<String>,
    /// The device's port [default: the first active one]
    #[cfg_attr(feature = "arguments", arg(long, value_name = "N"))]
    pub rdma_port: Option<u8>,
    /// The port's GID [default: none on InfiniBand; on RoCE, version 2 with an IPv4 address if there is one]
    #[cfg_attr(feature = "arguments", arg(long, value_name = "N"))]
    pub rdma_gid_index: Option<u8>,
    /// 256, 512, 1024, 2048 or 4096 [default: the smaller active MTU of the two ends]
    #[cfg_attr(feature = "arguments", arg(long, value_name = "BYTES"))]
    pub rdma_mtu: Option<u32>,
}

impl Fabric {
    /// Describes the port that RDMA would use on this machine, or says why it would not work.
    pub fn probe(&self, bytes_to_lock: u64) -> Result<String, String> {
        self.try_out(bytes_to_lock).map_err(|reason| format!("{reason:#}"))
    }

    fn try_out(&self, bytes_to_lock: u64) -> Result<String> {
        let device = self.open()?;
        device.check_lock_limit(bytes_to_lock.saturating_add(OVERHEAD_BYTES))?;
        // Some devices have no reliable connections, and in a container root may be held to the limit after all.
        let mut pair = QueuePair::new(&device)?;
        pair.connect(&pair.endpoint())?;
        Memory::new(WINDOW_BYTES, Some(&device))?;
        Ok(device.to_string())
    }

    pub(crate) fn open(&self) -> Result<Arc<Device>> {
        let (device, port) = (self.rdma_device.clone(), self.rdma_port);
        Device::open(&Selection { device, port, gid_index: self.rdma_gid_index, mtu_bytes: self.rdma_mtu })
    }
}
