//! The parts of `<infiniband/verbs.h>` that Gleaner uses, under the header's own field names.
//!
//! A structure that only the library allocates is declared as far as its last field in use. Fields that start
//! with an underscore stand for others that are not used.

use std::ffi::{c_int, c_void};

pub const PORT_ACTIVE: u32 = 4;
pub const LINK_LAYER_ETHERNET: u8 = 2;
pub const QPT_RC: u32 = 2;

pub const ACCESS_LOCAL_WRITE: u32 = 1;
pub const ACCESS_REMOTE_WRITE: u32 = 2;
pub const ACCESS_REMOTE_READ: u32 = 4;

pub const QPS_INIT: u32 = 1;
pub const QPS_RTR: u32 = 2;
pub const QPS_RTS: u32 = 3;
/// `STATE`, `ACCESS_FLAGS`, `PKEY_INDEX` and `PORT`.
pub const INIT_MASK: c_int = 1 | 1 << 3 | 1 << 4 | 1 << 5;
/// `STATE`, `AV`, `PATH_MTU`, `RQ_PSN`, `MIN_RNR_TIMER`, `MAX_DEST_RD_ATOMIC` and `DEST_QPN`.
pub const RTR_MASK: c_int = 1 | 1 << 7 | 1 << 8 | 1 << 12 | 1 << 15 | 1 << 17 | 1 << 20;
/// `STATE`, `TIMEOUT`, `RETRY_CNT`, `RNR_RETRY`, `MAX_QP_RD_ATOMIC` and `SQ_PSN`.
pub const RTS_MASK: c_int = 1 | 1 << 9 | 1 << 10 | 1 << 11 | 1 << 13 | 1 << 16;

pub const WR_RDMA_WRITE: u32 = 0;
pub const WR_RDMA_READ: u32 = 4;
pub const SEND_SIGNALED: u32 = 2;
pub const WC_SUCCESS: u32 = 0;
pub const WC_REM_ACCESS_ERR: u32 = 10;

#[repr(C)]
pub struct Context {
    /// The device, and the first eleven operations.
    _before: [usize; 12],
    pub poll_cq: unsafe extern "C" fn(*mut c_void, c_int, *mut Wc) -> c_int,
    pub req_notify_cq: unsafe extern "C" fn(*mut c_void, c_int) -> c_int,
    _between: [usize; 12],
    pub post_send: unsafe extern "C" fn(*mut Qp, *mut SendWr, *mut *mut SendWr) -> c_int,
}

#[repr(C)]
pub struct CompChannel {
    _context: usize,
    pub fd: c_int,
}

#[repr(C)]
pub struct Mr {
    _before: [usize; 4],
    _handle: u32,
    pub lkey: u32,
    pub rkey: u32,
}

#[repr(C)]
pub struct Qp {
    _before: [usize; 6],
    _handle: u32,
    pub qp_num: u32,
}

#[repr(C)]
#[derive(Default)]
pub struct DeviceAttr {
    _before: [u64; 18],
    pub max_qp_rd_atom: c_int,
    _between: [c_int; 2],
    pub max_qp_init_rd_atom: c_int,
    _after: [c_int; 16],
    _pkeys_and_delay: [u8; 3],
    pub phys_port_cnt: u8,
}

#[repr(C)]
#[derive(Default)]
pub struct PortAttr {
    pub state: u32,
    _max_mtu: u32,
    pub active_mtu: u32,
    pub gid_tbl_len: c_int,
    _port_cap_flags: u32,
    pub max_msg_sz: u32,
    _counters: [u32; 2],
    _pkey_tbl_len: u16,
    pub lid: u16,
    _between: [u8; 10],
    pub link_layer: u8,
    /// With room for the fields that later versions add.
    _after: [u8; 17],
}

#[repr(C, align(8))]
#[derive(Default)]
pub struct Gid(pub [u8; 16]);

#[repr(C)]
#[derive(Default)]
pub struct GlobalRoute {
    pub dgid: Gid,
    pub flow_label: u32,
    pub sgid_index: u8,
    pub hop_limit: u8,
    pub traffic_class: u8,
}

#[repr(C)]
#[derive(Default)]
pub struct AhAttr {
    pub grh: GlobalRoute,
    pub dlid: u16,
    pub _level_path_and_rate: [u8; 3],
    pub is_global: u8,
    pub port_num: u8,
}

#[repr(C)]
#[derive(Default)]
pub struct QpCap {
    pub max_send_wr: u32,
    pub max_recv_wr: u32,
    pub max_send_sge: u32,
    pub max_recv_sge: u32,
    pub max_inline_data: u32,
}

#[repr(C)]
#[derive(Default)]
pub struct QpInitAttr {
    pub _qp_context: usize,
    pub send_cq: *mut c_void,
    pub recv_cq: *mut c_void,
    pub _srq: usize,
    pub cap: QpCap,
    pub qp_type: u32,
    pub sq_sig_all: c_int,
}

#[repr(C)]
#[derive(Default)]
pub struct QpAttr {
    pub qp_state: u32,
    pub _cur_qp_state: u32,
    pub path_mtu: u32,
    pub _migration_and_qkey: [u32; 2],
    pub rq_psn: u32,
    pub sq_psn: u32,
    pub dest_qp_num: u32,
    pub qp_access_flags: u32,
    pub _cap: QpCap,
    pub ah_attr: AhAttr,
    pub _alt_ah_attr: AhAttr,
    pub _pkeys_and_draining: [u8; 6],
    pub max_rd_atomic: u8,
    pub max_dest_rd_atomic: u8,
    pub min_rnr_timer: u8,
    pub port_num: u8,
    pub timeout: u8,
    pub retry_cnt: u8,
    pub _after: [u32; 2],
}

#[repr(C)]
pub struct Sge {
    pub addr: u64,
    pub length: u32,
    pub lkey: u32,
}

#[repr(C)]
#[derive(Default)]
pub struct SendWr {
    pub wr_id: u64,
    pub next: *mut SendWr,
    pub sg_list: *mut Sge,
    pub num_sge: c_int,
    pub opcode: u32,
    pub send_flags: u32,
    pub _imm_data: u32,
    pub remote_addr: u64,
    pub rkey: u32,
    pub _after: [u32; 19],
}

#[repr(C)]
#[derive(Default)]
pub struct Wc {
    pub wr_id: u64,
    pub status: u32,
    _after: [u32; 9],
}
