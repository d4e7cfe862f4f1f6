//! Making and connecting a reliable queue pair.

use crate::Device;
use crate::abi::{self, AhAttr, Gid, GlobalRoute, Qp, QpAttr, QpCap, QpInitAttr};
use crate::completions::Completions;
use crate::handle::Handle;
use crate::library::check;
use crate::work::{Batch, REQUESTS_MAX};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::ffi::c_int;
use std::net::Ipv6Addr;
use std::sync::Arc;

/// 4.096 µs times 2 to this power is half a second, so with the retries a dead peer is noticed in about four.
const ACK_TIMEOUT_EXPONENT: u8 = 17;
const RETRIES: u8 = 7;
const HOP_LIMIT: u8 = 64;

/// One end of a reliable connection. Dropping it cancels its operations.
pub struct QueuePair {
    /// First, so that the device has stopped before the batch's memory is freed.
    pub(crate) pair: Handle<Qp>,
    pub(crate) completions: Completions,
    pub(crate) batch: Option<Batch>,
    endpoint: Endpoint,
}

/// What the other end needs in order to connect.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Endpoint {
    number: u32,
    /// Random, so that packets from a stranger or from an earlier connection are unlikely to fit.
    first_packet: u32,
    lid: u16,
    gid: Option<Ipv6Addr>,
    mtu_bytes: u32,
    reads_max: u8,
}

impl QueuePair {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let (library, port) = (device.library, &device.port);
        let failure = |error| device.failure("make a queue pair", error);
        let completions = Completions::new(device, REQUESTS_MAX).map_err(failure)?;
        let (queue, max_send_wr) = (completions.queue.pointer(), REQUESTS_MAX as u32);
        let cap = QpCap { max_send_wr, max_recv_wr: 1, max_send_sge: 1, max_recv_sge: 1, max_inline_data: 0 };
        let mut wish = QpInitAttr { send_cq: queue, recv_cq: queue, cap, qp_type: abi::QPT_RC, ..Default::default() };
        // SAFETY: `completions` keeps the queue and the domain alive, and is dropped after the pair.
        let pair = unsafe { Handle::new((library.create_qp)(device.domain.pointer(), &mut wish), library.destroy_qp) };
        let pair = pair.map_err(failure)?;
        let endpoint = Endpoint {
            number: pair.qp_num,
            first_packet: getrandom::u32().expect("the system has random numbers") >> 8,
            lid: port.lid,
            gid: port.gid.map(|gid| gid.address),
            mtu_bytes: port.mtu_bytes,
            reads_max: device.reads_max,
        };
        Ok(Self { pair, completions, batch: None, endpoint })
    }

    pub fn endpoint(&self) -> Endpoint {
        self.endpoint
    }

    /// Both ends must have connected before either starts an operation.
    pub fn connect(&mut self, peer: &Endpoint) -> Result<()> {
        let (own, port) = (&self.endpoint, &self.completions.device.port);
        let mut ah_attr = AhAttr { dlid: peer.lid, port_num: port.number, ..Default::default() };
        if let Some((source, target)) = port.gid.zip(peer.gid) {
            let (dgid, sgid_index) = (Gid(target.octets()), source.index);
            ah_attr.grh = GlobalRoute { dgid, sgid_index, hop_limit: HOP_LIMIT, ..Default::default() };
            ah_attr.is_global = 1;
        }
        let reads_max = own.reads_max.min(peer.reads_max);
        let mut settings = QpAttr {
            port_num: port.number,
            qp_access_flags: abi::ACCESS_REMOTE_READ | abi::ACCESS_REMOTE_WRITE,
            ah_attr,
            path_mtu: (own.mtu_bytes.min(peer.mtu_bytes) / 128).max(2).ilog2(),
            dest_qp_num: peer.number,
            rq_psn: peer.first_packet,
            sq_psn: own.first_packet,
            max_dest_rd_atomic: reads_max,
            max_rd_atomic: reads_max,
            timeout: ACK_TIMEOUT_EXPONENT,
            retry_cnt: RETRIES,
            ..Default::default()
        };
        self.enter(abi::QPS_INIT, abi::INIT_MASK, &mut settings)?;
        self.enter(abi::QPS_RTR, abi::RTR_MASK, &mut settings)?;
        self.enter(abi::QPS_RTS, abi::RTS_MASK, &mut settings)
    }

    /// The mask picks the settings that the step takes.
    fn enter(&self, state: u32, mask: c_int, settings: &mut QpAttr) -> Result<()> {
        let device = &self.completions.device;
        settings.qp_state = state;
        // SAFETY: the pair is alive, and the structure has the header's layout.
        let code = unsafe { (device.library.modify_qp)(self.pair.pointer(), settings, mask) };
        check(code).map_err(|error| device.failure("connect a queue pair", error))
    }
}
